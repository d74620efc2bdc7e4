"""Games in which the critic reads distributions, so its gradient reaches the generator directly."""

from typing import Any, Literal, Self

import pydantic
import tensorflow as tf
from pydantic import NonNegativeFloat
from pydantic.dataclasses import dataclass

from zoo.families.game import Alternating, AlternatingSettings, accuracy
from zoo.families.schedule import Batch, Logs
from zoo.families.updates import minimize
from zoo.losses.adversarial import LOSSES, gradient_penalty
from zoo.networks.critic import Critic, Text
from zoo.ops.noise import Noise
from zoo.ops.packing import twice_differentiable
from zoo.ops.schedules import staircase

LossName = Literal["standard", "logit", "relativistic", "least_squares", "wasserstein"]


@dataclass(frozen=True, kw_only=True)
class DifferentiableSettings(AlternatingSettings):
    loss: LossName = "standard"
    penalty: NonNegativeFloat = 0.0  # the weight of the gradient penalty
    weight_clip: NonNegativeFloat = 0.0  # if not 0, the critic's weights are held within ± this

    @pydantic.model_validator(mode="after")
    def _slopes_are_per_sample(self) -> Self:
        if self.minibatch and self.penalty:
            raise ValueError(
                "minibatch ties a batch's scores together, so it cannot go with a penalty on each"
            )
        return self


def unpadded(tokens: tf.Tensor) -> Text:
    """Text in which every position counts: the generator must learn to write the padding too."""
    return Text(tokens, tf.ones(tokens.shape[:2], tf.bool))


class DifferentiableGame(Alternating):
    """A subclass's `fake_text` holds distributions, with gradients."""

    def generator_step(self, batch: Batch) -> Logs:
        learner = self.learners["generator"]
        noise = learner.noise()
        return minimize(lambda: self.generator_loss(batch, noise), learner)

    def generator_loss(self, batch: Batch, noise: Noise) -> tuple[tf.Tensor, Logs]:
        texts = self.real_text(batch, noise), self.fake_text(batch, noise)
        loss = LOSSES[self.settings.loss].generator(*self.discriminator.advise(*texts, noise, self.blur()))
        return loss, {"generator_loss": loss}

    def critic_loss(self, real: Any, fake: Any, noise: Noise) -> tuple[tf.Tensor, Logs]:
        contest = self.discriminator.contest(real, fake, noise, self.blur())
        loss = LOSSES[self.settings.loss].critic(contest.real, contest.fake)
        middle = tf.linalg.matvec(contest.routes, contest.middles, transpose_a=True)[:, None]
        logs = {
            "critic_loss": loss,
            "critic_accuracy": accuracy(contest.real - middle, contest.fake - middle),
        }
        if self.settings.loss in ("relativistic", "wasserstein"):  # they read only differences
            logs["drift"] = contest.middles
        extra, more = self.constraint(real, fake, contest.routes, noise)
        return loss + extra, logs | more

    def constraint(self, real: Text, fake: Text, routes: tf.Tensor, noise: Noise) -> tuple[tf.Tensor, Logs]:
        """What keeps the critic smooth: here the gradient penalty."""
        if not self.settings.penalty:
            return tf.constant(0.0), {}
        penalty = gradient_penalty(self.squared_slopes(real, fake, routes, noise))
        return self.settings.penalty * penalty, {"penalty": penalty}

    def squared_slopes(self, real: Text, fake: Text, routes: tf.Tensor, noise: Noise) -> tf.Tensor:
        """Of each row's own critic, at its `points`."""
        with twice_differentiable():
            each = [
                critic.squared_slopes(self.points(critic, real, fake, noise), noise)
                for critic in self.discriminator.critics
            ]
        return tf.reduce_sum(routes * tf.stack(each), axis=0)

    def points(self, critic: Critic, real: Text, fake: Text, noise: Noise) -> Text:
        """A random point between each real text and its sample. Embedding is linear, so it comes first."""
        start, end = (critic.embed(text) for text in (real, fake))
        ends = [tf.where(text.live[..., None], text.tokens, 0.0) for text in (start, end)]
        share = noise.fork("between").uniform([start.live.shape[0], 1, 1])
        return Text(ends[0] + share * (ends[1] - ends[0]), start.live | end.live, start.label)

    def discriminator_step(self, batch: Batch, role: str = "discriminator") -> Logs:
        logs = super().discriminator_step(batch, role)
        if "drift" in logs:
            self.discriminator.levels.assign_add(logs.pop("drift"))
        if limit := self.settings.weight_clip:
            for weight in self.critic_weights():
                weight.assign(tf.clip_by_value(weight, -limit, limit))
        return logs

    def curriculum(self, stage_iterations: int) -> tf.Tensor:
        """How many positions count: one more every `stage_iterations`, or sooner to reach them all."""
        settings, longest = self.settings, self.shape.max_length
        if not stage_iterations:
            return tf.constant(longest)
        stage = min(stage_iterations, max(1, settings.iterations // longest))
        return staircase(self.count("generator"), 1, longest, stage * settings.generator_steps)

    def score(self, ids: tf.Tensor, **given: tf.Tensor) -> tf.Tensor | None:
        """Most of these critics do not read bare ids as they were trained to."""
        return None
