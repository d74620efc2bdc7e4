"""Boundary-seeking GAN. Hjelm, Jacob, Che, Trischler, Cho and Bengio, ICLR 2018, arXiv:1702.08431.

A convolutional generator turns a code z into a distribution for every position at once. M texts are drawn
for each code, and the discriminator's odds, normalised within that group, weight their likelihood:

    w = softmax over m of logit D(y_m)       L_G = -sum_m w_m log G(y_m | z)

There is no pretraining and no rollout. Departures: the networks have no batch norm, and a text stops at
its first end token. `baseline`, off in the `paper` preset, is ours.
"""

from typing import Annotated

import keras
import tensorflow as tf
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt
from pydantic.dataclasses import dataclass

from zoo.decoding.loop import Starts, decode, lanes_for
from zoo.families.game import SMOKE_GAME, Alternating, AlternatingSettings
from zoo.families.schedule import Batch, Logs
from zoo.families.settings import Share
from zoo.families.updates import minimize
from zoo.losses.policy import policy_gradient
from zoo.networks.critic import Body
from zoo.networks.residual import ResidualBody, ResidualGenerator
from zoo.ops.noise import Noise
from zoo.ops.sequences import live_mask


@dataclass(frozen=True, kw_only=True)
class BGANSettings(AlternatingSettings):
    """From the authors' code for One Billion Word, apart from `iterations`, the clip and `baseline`."""

    latent: PositiveInt = 100
    hidden: PositiveInt = 256
    critic_hidden: PositiveInt = 256
    blocks: PositiveInt = 3
    draws: Annotated[int, Field(ge=2)] = 20  # M
    baseline: bool = False  # take 1/M off each weight, which leaves the expected gradient as it is
    generator_rate: PositiveFloat = 1e-3
    critic_rate: PositiveFloat = 1e-3
    beta_1: Share = 0.5
    iterations: NonNegativeInt = 100_000


COMPACT = {
    "latent": 32,
    "hidden": 32,
    "critic_hidden": 32,
    "blocks": 2,
    "draws": 8,
    "baseline": True,
    "batch_size": 32,
    "iterations": 3000,
}
SMOKE = SMOKE_GAME | {"latent": 4, "hidden": 8, "critic_hidden": 8, "blocks": 1, "draws": 2}


@keras.saving.register_keras_serializable("zoo")
class BGAN(Alternating):
    family_name = "bgan"
    defaults = BGANSettings()
    presets = {"paper": {}, "compact": COMPACT, "smoke": SMOKE}
    unfit = {"minibatch": "a draw's weight must not depend on the draws of other codes"}
    logged = (*Alternating.logged, "reward")
    settings: BGANSettings
    generator: ResidualGenerator

    def generator_step(self, batch: Batch) -> Logs:
        learner, count, draws = self.learners["generator"], batch["ids"].shape[0], self.settings.draws
        noise = learner.noise()
        code = noise.fork("code").normal([count, self.generator.latent])

        def objective() -> tuple[tf.Tensor, Logs]:
            planes = self.generator.start(code)
            ids = self.draws_from(tf.stop_gradient(planes), noise)
            verdicts = tf.stop_gradient(tf.reshape(self.discriminator.logits(ids), [count, draws]))
            weights = tf.nn.softmax(verdicts) - self.settings.baseline / draws
            every = tf.nn.log_softmax(self.generator.words.all_logits(planes))  # [count, time, vocabulary]
            by_position = tf.transpose(tf.reshape(ids, [count, draws, -1]), [0, 2, 1])
            log_probs = tf.reshape(
                tf.transpose(tf.gather(every, by_position, batch_dims=2), [0, 2, 1]), ids.shape
            )
            loss = draws * policy_gradient(log_probs, tf.reshape(weights, [-1, 1]), live_mask(ids))
            return loss, {"generator_loss": loss, "reward": tf.reduce_mean(tf.sigmoid(verdicts))}

        return minimize(objective, learner)

    def draws_from(self, planes: tf.Tensor, noise: Noise) -> tf.Tensor:
        """Ids `[codes * M, time]`, with each code's draws together."""
        origin = tf.range(planes.shape[0] * self.settings.draws) // self.settings.draws
        uniform = noise.fork("samples").uniform([origin.shape[0], self.shape.max_length])
        starts = Starts(planes, origin, tf.zeros_like(origin))
        return decode(self.generator, uniform, starts=starts, lanes=lanes_for(origin.shape[0])).ids

    def build_networks(self) -> None:
        self.generator = ResidualGenerator(**self.pick("hidden", "blocks", "latent"), **vars(self.shape))
        super().build_networks()

    def build_body(self) -> Body:
        return ResidualBody(self.shape, self.settings.critic_hidden, self.settings.blocks)
