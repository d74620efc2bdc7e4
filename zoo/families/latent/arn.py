"""ARN. Hossam, Le, Papasimeon, Huynh and Phung 2021, arXiv:2104.13488.

A VAE writes the first token, and an LSTM the rest. The generator raises its bound on the likelihood while
it plays against a discriminator, whose gradient passes through Gumbel-softmax samples.

    ELBO = E_q(z | x_1) log p(x_1 | z) - KL(q || N(0, I)) + sum_(t>1) log p(x_t | x_<t)
    L_G = -ELBO + lambda softplus(-D(y))

Only the abstract and a review were at hand: the rest is as we recall it, and the discriminator is our guess.
A code holds the first token alone, so `encode` and `interpolate` can do little here.
"""

from typing import Any, NamedTuple

import keras
import tensorflow as tf
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from pydantic.dataclasses import dataclass

from zoo.decoding.cell import LatentCell
from zoo.decoding.loop import relax
from zoo.decoding.relaxation import gumbel_softmax
from zoo.families.differentiable import DifferentiableGame, DifferentiableSettings
from zoo.families.game import SMOKE_GAME
from zoo.families.latent.vae import ANNEALED, SMOKE_VAE, VAE, VariationalSettings
from zoo.families.schedule import Batch, Logs
from zoo.networks.autoencoder import Sizes
from zoo.networks.critic import Body, Text
from zoo.networks.layers import LSTM, Dense, Words
from zoo.networks.recurrent import RecurrentBody
from zoo.networks.variational import Variational
from zoo.ops.noise import Noise, dropout
from zoo.ops.sequences import Nest, live_mask, rows_of


class FirstToken(keras.layers.Layer):
    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.inner = Dense(sizes["embedding"], sizes["encoder_hidden"], gain=2)
        self.head = Dense(sizes["encoder_hidden"], 2 * sizes["latent"])
        self.built = True

    def read(self, embedded: tf.Tensor, ids: tf.Tensor) -> tf.Tensor:
        return self.head.apply(tf.nn.relu(self.inner.apply(embedded[:, 0])))


class State(NamedTuple):
    output: tf.Tensor
    lstm: Nest


class OpeningLSTM(LatentCell):
    """The code gives the first output, and the LSTM never sees it."""

    def __init__(self, sizes: Sizes, **shape: Any) -> None:
        super().__init__(sizes["latent"], conditional=False, **shape)
        hidden, self.dropout = sizes["hidden"], sizes["dropout"]
        self.words = Words(self.shape, sizes["embedding"], hidden, sizes["tied"])
        self.opening, self.lstm = Dense(self.latent, hidden), LSTM(sizes["embedding"], hidden, "lstm")

    def start(self, code: tf.Tensor) -> State:
        return State(tf.tanh(self.opening.apply(code)), self.lstm.zero_state(rows_of(code)))

    def logits(self, state: State, position: tf.Tensor) -> tf.Tensor:
        return self.words.logits(state.output, position)

    def advance(self, state: State, token: tf.Tensor, position: tf.Tensor) -> State:
        lstm = self.lstm.step(state.lstm, self.words.embed(token))
        return State(lstm[0], lstm)

    def outputs(
        self, code: tf.Tensor, ids: tf.Tensor, live: tf.Tensor, noise: Noise | None = None
    ) -> tf.Tensor:
        later = self.lstm.unroll(dropout(self.words.embed(ids), self.dropout, noise, "inputs"), live)
        outputs = tf.concat([self.start(code).output[:, None], later[:, :-1]], axis=1)
        return dropout(outputs, self.dropout, noise, "outputs")


class FirstTokenVAE(Variational):
    kind = "first-token"

    def __init__(self, sizes: Sizes, **shape: Any) -> None:
        super().__init__(sizes, encoder=FirstToken(sizes), **shape)
        self.decoder = OpeningLSTM(sizes, **shape)


@dataclass(frozen=True, kw_only=True)
class ARNSettings(DifferentiableSettings, VariationalSettings):
    """The LSTM's width is as we recall the paper; the rest is ours."""

    embedding: PositiveInt = 300
    hidden: PositiveInt = 500
    encoder_hidden: PositiveInt = 500
    critic_hidden: PositiveInt = 500
    adversarial_weight: NonNegativeFloat = 1.0  # lambda
    tau: PositiveFloat = 0.5
    mle_epochs: NonNegativeInt = 0  # of the bound alone, before the game
    generator_rate: PositiveFloat = 1e-3
    iterations: NonNegativeInt = 20_000


COMPACT = ANNEALED | {
    "batch_size": 32,
    "latent": 8,
    "kl_steps": 500,
    "mle_epochs": 6,
    "critic_hidden": 32,
    "critic_rate": 1e-3,
    "generator_rate": 2e-4,
    "iterations": 100,
}


@keras.saving.register_keras_serializable("zoo")
class ARN(DifferentiableGame, VAE):
    family_name = "arn"
    defaults = ARNSettings()
    presets = {"paper": {}, "compact": COMPACT, "smoke": SMOKE_VAE | SMOKE_GAME | {"critic_hidden": 8}}
    logged = (*DifferentiableGame.logged, "nll", "kl")

    def generator_loss(self, batch: Batch, noise: Noise) -> tuple[tf.Tensor, Logs]:
        bound, logs = self.mle_loss(batch, noise.fork("bound"))
        loss, more = super().generator_loss(batch, noise)
        return bound + self.settings.adversarial_weight * loss, logs | more

    def beta(self, step: Any) -> tf.Tensor:
        """Annealing goes on through the game."""
        return super().beta(self.count("mle") + self.count("generator"))

    def annealed_updates(self, epoch_steps: int | None) -> int:
        return (
            super().annealed_updates(epoch_steps) + self.settings.iterations * self.settings.generator_steps
        )

    def fake_text(self, batch: Batch, noise: Noise) -> Text:
        uniform = noise.fork("code").uniform([batch["ids"].shape[0], self.generator.noise_size])
        written = relax(
            self.generator, uniform, gumbel_softmax(self.settings.tau, noise.fork("gumbel"), fed_back=False)
        )
        return Text(written.rows, live_mask(written.ids))

    def build_generator(self) -> Variational:
        return FirstTokenVAE(self.sizes(), **vars(self.shape))

    def build_body(self) -> Body:
        return RecurrentBody(self.shape, self.settings.critic_hidden, self.settings.critic_hidden, "lstm")
