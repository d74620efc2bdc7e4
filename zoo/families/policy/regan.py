"""ReGAN. Balagopalan, Gorti, Ravaut and Saqur, 2018, arXiv:1805.02788.

One GAN under three unbiased estimators of its gradient. Every token earns f = D(y). REBAR and RELAX lower
the variance with a control variate c, a smooth function of the Gumbel draw z that chose the token:

    REINFORCE: c = 0       REBAR: c = eta D(y_<t, softmax(z / tau))       RELAX: c = D(the same) + net(z)

eta and the net learn to make the estimate small. Departures: each step has its own c, which reads only the
tokens before it, since one c over the whole relaxed text is biased when hard tokens are fed back. So the net
has two dense layers, on z and the discriminator's state, where the released code has a CNN. It shrinks the
gradient of the logits, and not that of the weights.
"""

from collections.abc import Callable
from typing import Literal

import keras
import tensorflow as tf
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt
from pydantic.dataclasses import dataclass

from zoo.families.base import Roles
from zoo.families.game import ONE_CRITIC, Alternating, AlternatingSettings
from zoo.families.language import LanguageFamily
from zoo.families.schedule import Batch, Logs
from zoo.families.settings import COMPACT_SMALL, SMOKE_LSTM, BatchSize, LanguageSettings
from zoo.families.updates import minimize
from zoo.losses.estimators import controlled_gradient
from zoo.networks.critic import Body
from zoo.networks.layers import NEVER, Dense, embed
from zoo.networks.recurrent import RecurrentBody
from zoo.ops.sequences import Nest, live_mask, scan


@dataclass(frozen=True, kw_only=True)
class ReGANSettings(AlternatingSettings, LanguageSettings):
    """From the authors' code, apart from the lengths of the phases and the clip. That code keeps eta at 1."""

    estimator: Literal["reinforce", "rebar", "relax"] = "relax"
    tau: PositiveFloat = 1.0
    batch_size: BatchSize = 128
    mle_epochs: NonNegativeInt = 5
    mle_rate: PositiveFloat = 1e-3
    critic_hidden: PositiveInt = 32
    critic_pretraining: NonNegativeInt = 200
    generator_rate: PositiveFloat = 1e-3
    critic_rate: PositiveFloat = 1e-3
    control_rate: PositiveFloat = 1e-3
    iterations: NonNegativeInt = 1000


COMPACT = COMPACT_SMALL | {"batch_size": 64, "critic_rate": 3e-3, "generator_rate": 1e-4, "iterations": 300}
SMOKE = SMOKE_LSTM | {"mle_rate": 0.01, "critic_hidden": 8, "critic_pretraining": 2, "iterations": 4}
_FLOOR = -10.0  # the net reads no z as lower


class Control(keras.layers.Layer):
    """REBAR's eta, or RELAX's net."""

    def __init__(self, words: int, hidden: int, learned: bool) -> None:
        super().__init__()
        self.eta = None if learned else self.add_weight((), "ones")
        self.net = [Dense(words + hidden, hidden), Dense(hidden, 1, gain=0.01)] if learned else []
        self.built = True

    def apply(self, verdict: tf.Tensor, draw: tf.Tensor, state: tf.Tensor) -> tf.Tensor:
        if not self.net:
            return self.eta * verdict
        inputs = tf.concat([tf.maximum(draw, _FLOOR) / -_FLOOR, state], axis=1)
        return verdict + self.net[1].apply(tf.tanh(self.net[0].apply(inputs)))[:, 0]


@keras.saving.register_keras_serializable("zoo")
class ReGAN(Alternating, LanguageFamily):
    family_name = "regan"
    defaults = ReGANSettings()
    presets = {"paper": {}, "compact": COMPACT, "smoke": SMOKE}
    unfit = {**ONE_CRITIC, "minibatch": "a token's control must not depend on the rest of its batch"}
    logged = (*Alternating.logged, "reward", "second_moment")
    settings: ReGANSettings

    def generator_step(self, batch: Batch) -> Logs:
        learners = [self.learners[role] for role in ("generator", "control") if role in self.learners]
        noise = learners[0].noise()
        ids = self.draw(batch["ids"].shape[0], noise.fork("samples"))
        rewards, control = tf.stop_gradient(self.score(ids)), self.control_along(ids)
        live, count = tf.reshape(live_mask(ids), [-1, 1]), ids.shape[0]

        def objective() -> tuple[tf.Tensor, Logs]:
            logits = self.generator.words.all_logits(self.generator.outputs(ids))
            logits = tf.reshape(logits, [-1, self.shape.vocabulary_size])
            chosen = tf.one_hot(tf.reshape(ids, [-1]), logits.shape[1])
            uniform = noise.fork("gumbel").uniform([2, *logits.shape])
            each = tf.repeat(rewards, ids.shape[1])
            gradient = tf.where(
                live, controlled_gradient(tf.stop_gradient(logits), chosen, each, control, uniform), 0.0
            )
            loss = (
                -tf.reduce_sum(tf.stop_gradient(gradient) * tf.where(logits > NEVER / 2, logits, 0.0)) / count
            )
            moment = tf.reduce_sum(gradient**2) / count
            return loss + moment, {
                "generator_loss": loss,
                "second_moment": moment,
                "reward": tf.reduce_mean(rewards),
            }

        return minimize(objective, *learners)

    def control_along(self, ids: tf.Tensor) -> Callable[[tf.Tensor], tf.Tensor] | None:
        """c for every position of every row, flattened. It starts from the discriminator's state there."""
        if self.settings.estimator == "reinforce":
            return None
        body = self.critic.body

        def step(state: Nest, word: tf.Tensor, _: tf.Tensor) -> tuple[Nest, Nest]:
            return body.rnn.step(state, word), state

        states = scan(step, body.rnn.zero_state(ids.shape[0]), embed(ids, body.embedding), live_mask(ids))
        before = tuple(tf.stop_gradient(tf.reshape(part, [-1, body.size])) for part in states)

        def control(draw: tf.Tensor) -> tf.Tensor:
            after = body.rnn.step(before, embed(tf.nn.softmax(draw / self.settings.tau), body.embedding))
            return self.control.apply(tf.sigmoid(self.critic.verdict(after[0])[:, 0]), draw, before[0])

        return control

    def build_body(self) -> Body:
        return RecurrentBody(self.shape, self.settings.critic_hidden, self.settings.critic_hidden, "lstm")

    def build_networks(self) -> None:
        super().build_networks()
        hidden, estimator = self.pick("critic_hidden", "estimator").values()
        if estimator != "reinforce":
            self.control = Control(self.shape.vocabulary_size, hidden, learned=estimator == "relax")

    def roles(self, epoch_steps: int | None) -> Roles:
        roles = super().roles(epoch_steps)
        if self.settings.estimator != "reinforce":
            roles["control"] = (self.control.weights, self.adam(self.settings.control_rate))
        return roles
