"""Games in which the critic reads distributions, so its gradient reaches the generator directly."""

from collections.abc import Callable
from typing import Literal, Self

import pydantic
import tensorflow as tf
from pydantic import NonNegativeFloat, PositiveInt
from pydantic.dataclasses import dataclass

from zoo.families.game import Game, GameSettings, accuracy
from zoo.families.schedule import Batch, Logs, Phase, Turn
from zoo.families.updates import minimize
from zoo.losses.adversarial import LOSSES, gradient_penalty
from zoo.networks.critic import Critic, Text
from zoo.ops.noise import Noise
from zoo.ops.packing import twice_differentiable

LossName = Literal["standard", "logit", "relativistic", "least_squares", "wasserstein"]


@dataclass(frozen=True, kw_only=True)
class DifferentiableSettings(GameSettings):
    critic_steps: PositiveInt = 1  # in each iteration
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


SMOKE_GAME = {"batch_size": 32, "samples": 200, "iterations": 4, "critic_steps": 2, "generator_steps": 1}


def unpadded(tokens: tf.Tensor, label: tf.Tensor | tuple[()] = ()) -> Text:
    """Text in which every position counts: the generator must learn to write the padding too."""
    return Text(tokens, tf.ones(tokens.shape[:2], tf.bool), label)


class DifferentiableGame(Game):
    """A subclass's `fake_text` holds distributions, with gradients."""

    logged = ("generator_loss", "critic_loss", "critic_accuracy")

    def generator_step(self, batch: Batch) -> Logs:
        learner = self.learners["generator"]
        noise = learner.noise()
        return minimize(lambda: self.generator_loss(batch, noise), learner)

    def generator_loss(self, batch: Batch, noise: Noise) -> tuple[tf.Tensor, Logs]:
        real, fake = (
            self.discriminator.logits(text, noise, self.blur())
            for text in (self.real_text(batch, noise), self.fake_text(batch, noise))
        )
        loss = LOSSES[self.settings.loss].generator(tf.stop_gradient(real), fake)
        return loss, {"generator_loss": loss}

    def critic_loss(self, real: Text, fake: Text, noise: Noise) -> tuple[tf.Tensor, Logs]:
        real_logits, fake_logits, routes = self.discriminator.contest(real, fake, noise, self.blur())
        loss = LOSSES[self.settings.loss].critic(real_logits, fake_logits)
        middle = tf.reduce_mean(real_logits + fake_logits) / 2  # most of these losses have no zero point
        logs = {"critic_loss": loss, "critic_accuracy": accuracy(real_logits - middle, fake_logits - middle)}
        logs["critic_level"] = middle
        extra, more = self.constraint(real, fake, routes, noise)
        return loss + extra, logs | more

    def constraint(self, real: Text, fake: Text, routes: tf.Tensor, noise: Noise) -> tuple[tf.Tensor, Logs]:
        """What keeps the critic smooth: here the gradient penalty, at points between real and fake."""
        if not self.settings.penalty:
            return tf.constant(0.0), {}
        slopes = self.squared_slopes(lambda critic: self.between(critic, real, fake, noise), routes, noise)
        penalty = gradient_penalty(slopes)
        return self.settings.penalty * penalty, {"penalty": penalty}

    def squared_slopes(self, points: Callable[[Critic], Text], routes: tf.Tensor, noise: Noise) -> tf.Tensor:
        """Of each row's own critic, at the embedded `points`."""
        with twice_differentiable():
            each = [critic.squared_slopes(points(critic), noise) for critic in self.discriminator.critics]
        return tf.reduce_sum(routes * tf.stack(each), axis=0)

    def between(self, critic: Critic, real: Text, fake: Text, noise: Noise) -> Text:
        """A random point between each real text and its sample. Embedding is linear, so it comes first."""
        start, end = (critic.embed(text) for text in (real, fake))
        ends = [tf.where(text.live[..., None], text.tokens, 0.0) for text in (start, end)]
        share = noise.fork("between").uniform([start.live.shape[0], 1, 1])
        return Text(ends[0] + share * (ends[1] - ends[0]), start.live | end.live, start.label)

    def discriminator_step(self, batch: Batch, role: str = "discriminator") -> Logs:
        logs = super().discriminator_step(batch, role)
        if "critic_level" in logs:
            self.level.assign(logs.pop("critic_level"))
        if limit := self.settings.weight_clip:
            for weight in self.critic_weights():
                weight.assign(tf.clip_by_value(weight, -limit, limit))
        return logs

    def score(self, ids: tf.Tensor) -> tf.Tensor:
        """Measured from midway between the real and generated logits of the critic's last batch."""
        return tf.sigmoid(tf.reduce_mean(self.discriminator.logits(ids), axis=1) - self.level)

    def build_networks(self) -> None:
        super().build_networks()
        self.level = self.state()

    def phases(self, epoch_steps: int) -> list[Phase]:
        settings = self.settings
        critic = Turn(self.discriminator_step, settings.critic_steps)
        return [
            *super().phases(epoch_steps),
            Phase("discriminator", settings.critic_pretraining, [critic], watched=False),
            Phase("adversarial", settings.iterations, self.game_turns(critic), adversarial=True),
        ]

    def game_turns(self, critic: Turn) -> list[Turn]:
        return [Turn(self.generator_step, self.settings.generator_steps), critic]
