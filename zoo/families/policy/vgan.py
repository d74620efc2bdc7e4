"""VGAN. Wang, Qin and Wan, PAKDD 2018, arXiv:1712.00170.

The generator is a variational recurrent network: before each token it draws a latent vector, which shapes
that token and all that follows. It is pretrained on its bound, and then plays SeqGAN's game.

    z_t ~ p(z | h_(t-1))       y_t ~ softmax(O (h_(t-1) + W z_t))       h_t = LSTM(y_t, z_t)
    pretraining: sum_t -log G(y_t | h_(t-1), z_t) + KL(q(z | h_(t-1), y_t) || p),   z_t drawn from q

Only the abstract was at hand, so this form (Chung et al. 2015) and all sizes are our guesses. A sample's
rollouts and its gradient use the noise that it was drawn with. The game leaves q as it was, which may loosen
the bound.
"""

from typing import Any, NamedTuple

import keras
import tensorflow as tf
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt
from pydantic.dataclasses import dataclass

from zoo.decoding.cell import Given, LatentCell, StepCell
from zoo.decoding.choice import pick
from zoo.families.adversarial import AdversarialSettings, presets_with
from zoo.families.policy.seqgan import SeqGAN
from zoo.families.schedule import Batch, Logs
from zoo.losses.likelihood import masked_mean, negative_log_likelihood
from zoo.networks.layers import LSTM, Dense, Words
from zoo.ops.noise import Noise, dropout
from zoo.ops.schedules import linear
from zoo.ops.sequences import Nest, live_mask, rows_of, scan, scored_mask
from zoo.ops.weights import reading


class State(NamedTuple):
    lstm: Nest
    noise: tf.Tensor  # standard normal, [batch, time, latent]


class VariationalLSTM(LatentCell):
    """Its code is the noise of every step."""

    kind = "variational"
    abilities = frozenset({"prompt", "likelihood", "bound"})

    def __init__(
        self, embedding: int, hidden: int, tied: bool, dropout: float, width: int, **shape: Any
    ) -> None:
        super().__init__(shape["max_length"] * width, conditional=False, **shape)
        self.dropout, self.width = dropout, width
        self.words = Words(self.shape, embedding, hidden, tied)
        self.prior, self.posterior = Dense(hidden, 2 * width, 0.1), Dense(hidden + embedding, 2 * width, 0.1)
        self.effect, self.lstm = Dense(width, hidden, 0.01), LSTM(embedding + width, hidden, "lstm")

    def start(self, code: tf.Tensor) -> State:
        noise = tf.reshape(code, [-1, self.shape.max_length, self.width])
        return State(self.lstm.zero_state(rows_of(code)), noise)

    def logits(self, state: State, position: tf.Tensor) -> tf.Tensor:
        return self.words.logits(state.lstm[0] + self.effect.apply(self._drawn(state, position)), position)

    def advance(self, state: State, token: tf.Tensor, position: tf.Tensor) -> State:
        inputs = tf.concat([self.words.embed(token), self._drawn(state, position)], axis=1)
        return state._replace(lstm=self.lstm.step(state.lstm, inputs))

    def _drawn(self, state: State, position: tf.Tensor) -> tf.Tensor:
        mean, spread = gaussian(self.prior.apply(state.lstm[0]))
        return mean + spread * pick(state.noise, position)

    def log_probs_given(self, code: tf.Tensor, ids: tf.Tensor, noise: Noise | None = None) -> tf.Tensor:
        return self.force(ids, code, infer=False, noise=noise)[0]

    def force(
        self, ids: tf.Tensor, code: tf.Tensor, infer: bool, noise: Noise | None = None
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """`log G(y_t | h, z_t)` and the KL, `[batch, time]`. z_t is from q if `infer`, or else from p."""
        import tensorflow_probability as tfp

        def step(state: Nest, inputs: tf.Tensor, _: tf.Tensor) -> tuple[Nest, Nest]:
            word, draw = inputs[:, : -self.width], inputs[:, -self.width :]
            prior = gaussian(self.prior.apply(state[0]))
            used = gaussian(self.posterior.apply(tf.concat([state[0], word], axis=1))) if infer else prior
            latent = used[0] + used[1] * draw
            return self.lstm.step(state, tf.concat([word, latent], axis=1)), (state[0], latent, used, prior)

        first, live = self.start(code), live_mask(ids)
        inputs = tf.concat(
            [dropout(self.words.embed(ids), self.dropout, noise, "inputs"), first.noise], axis=2
        )
        with reading(self.weights):
            hidden, latent, *both = scan(step, first.lstm, inputs, live)
        outputs = dropout(hidden + self.effect.apply(latent), self.dropout, noise, "outputs")
        used, prior = (
            tfp.distributions.Normal(mean, tf.where(live[..., None], spread, 1.0)) for mean, spread in both
        )
        return self.words.log_probs(outputs, ids), tf.where(
            live, tf.reduce_sum(used.kl_divergence(prior), 2), 0.0
        )

    def log_probs(self, ids: tf.Tensor, noise: Noise | None = None) -> tf.Tensor:
        """One draw's estimate of the lower bound."""
        log_probs, divergence = self.force(
            ids, (noise or Noise(0)).normal([ids.shape[0], self.latent]), True, noise
        )
        return log_probs - divergence


def gaussian(values: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    mean, spread = tf.split(values, 2, axis=1)
    return mean, 2 * tf.sigmoid(spread) + 1e-3


@dataclass(frozen=True, kw_only=True)
class VGANSettings(AdversarialSettings):
    embedding: PositiveInt = 300
    hidden: PositiveInt = 300
    latent: PositiveInt = 60  # at each step
    kl_steps: PositiveInt = 2000  # the KL's weight rises from 0 to 1 over this many updates
    mle_epochs: NonNegativeInt = 30
    mle_rate: PositiveFloat = 1e-3
    generator_rate: PositiveFloat = 1e-4


@keras.saving.register_keras_serializable("zoo")
class VGAN(SeqGAN):
    family_name = "vgan"
    defaults = VGANSettings()
    presets = presets_with(
        {"latent": 8, "kl_steps": 200, "iterations": 150}, {"latent": 2, "kl_steps": 10, "mle_rate": 0.01}
    )
    settings: VGANSettings
    generator: VariationalLSTM

    def mle_loss(self, batch: Batch, noise: Noise) -> tuple[tf.Tensor, Logs]:
        ids = batch["ids"]
        log_probs, divergence = self.generator.force(ids, self.requests(batch, noise)["code"], True, noise)
        nll, kl = (
            negative_log_likelihood(log_probs, scored_mask(ids)),
            masked_mean(divergence, live_mask(ids)),
        )
        return nll + linear(noise.step + 1, 0.0, 1.0, self.settings.kl_steps) * kl, {
            "nll": nll + kl,
            "kl": kl,
        }

    def requests(self, batch: Batch, noise: Noise) -> Given:
        return {"code": noise.fork("code").normal([batch["ids"].shape[0], self.generator.latent])}

    def build_generator(self) -> StepCell:
        return VariationalLSTM(**vars(self.shape), **self.sizes(), width=self.settings.latent)

    def generator_weights(self) -> list[keras.Variable]:
        """The game has no use for the posterior."""
        posterior = set(map(id, self.generator.posterior.weights))
        return [weight for weight in super().generator_weights() if id(weight) not in posterior]
