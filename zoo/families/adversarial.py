"""The game that SeqGAN set up and many papers keep: a CNN learns to tell samples from real text."""

from collections.abc import Callable
from typing import Self

import pydantic
import tensorflow as tf
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from pydantic.dataclasses import dataclass

from zoo.decoding.loop import sample
from zoo.decoding.rollouts import rollout_values
from zoo.families.base import Family, Roles
from zoo.families.schedule import Batch, Logs, Phase, Turn
from zoo.families.settings import Settings, Share, Sizes
from zoo.families.updates import minimize
from zoo.losses.adversarial import binary_cross_entropy
from zoo.networks.cnn import CNNDiscriminator, CNNFeatures
from zoo.ops.compiling import compiled_per_replica
from zoo.ops.noise import Noise


@dataclass(frozen=True, kw_only=True)
class AdversarialSettings(Settings):
    """All from SeqGAN's code, except `baseline`."""

    critic_embedding: PositiveInt = 64
    critic_widths: Sizes = (1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 15, 20)
    critic_filters: Sizes = (100, 200, 200, 200, 200, 100, 100, 100, 100, 100, 160, 160)
    critic_dropout: Share = 0.25
    critic_l2: NonNegativeFloat = 0.2  # on the output layer
    critic_rate: PositiveFloat = 1e-4

    negatives: PositiveInt = 10_000  # a discriminator round draws this many samples,
    negative_temperature: PositiveFloat = 1.0
    critic_epochs: PositiveInt = 3  # and passes over them this often
    critic_pretraining: NonNegativeInt = 50  # rounds

    iterations: NonNegativeInt = 200  # each is some generator steps, then some discriminator rounds
    generator_steps: PositiveInt = 1
    critic_rounds: NonNegativeInt = 5
    generator_rate: PositiveFloat = 0.01
    rollouts: PositiveInt = 16
    baseline: bool = False  # ours: subtract a baseline from rewards, which lowers variance and adds no bias

    @pydantic.model_validator(mode="after")
    def _filters_match_widths(self) -> Self:
        if len(self.critic_widths) != len(self.critic_filters):
            raise ValueError("critic_widths and critic_filters need the same number of entries")
        return self


COMPACT_CRITIC = {
    "critic_embedding": 32,
    "critic_widths": (1, 2, 3, 4, 5),
    "critic_filters": (32, 64, 64, 48, 48),
    "critic_l2": 0.0,
    "critic_rate": 1e-3,
    "negatives": 128,
    "critic_epochs": 2,
    "critic_rounds": 1,
    "baseline": True,
}
SMOKE_CRITIC = {
    "critic_embedding": 8,
    "critic_widths": (1, 2, 3),
    "critic_filters": (8, 8, 8),
    "negatives": 64,
    "critic_epochs": 1,
    "critic_pretraining": 2,
    "iterations": 4,
    "critic_rounds": 1,
    "rollouts": 2,
}


class AdversarialFamily(Family):
    """A subclass writes `generator_step`; the discriminator's side and the schedule are here."""

    settings: AdversarialSettings
    discriminator: CNNDiscriminator

    def generator_step(self, batch: Batch) -> Logs:
        raise NotImplementedError

    def train_step(self, batch: Batch) -> Logs:
        """One adversarial update: the generator, then the discriminator on fresh samples."""
        return self.report(self.generator_step(batch) | self.discriminator_step(batch))

    def discriminator_step(self, batch: Batch, role: str = "discriminator") -> Logs:
        """One update on as many samples as real sentences: the batch's "negatives", or fresh ones."""
        learner = self.learners[role]
        real, noise = batch["ids"], learner.noise()
        fake = batch["negatives"] if "negatives" in batch else self.draw_negatives(real.shape[0], noise)

        def objective() -> tuple[tf.Tensor, Logs]:
            real_logits, fake_logits = tf.split(
                self.discriminator.logits(tf.concat([real, fake], 0), noise), 2
            )
            loss = binary_cross_entropy(real_logits, fake_logits)
            right = tf.concat([real_logits > 0, fake_logits < 0], axis=0)
            logs = {"critic_loss": loss, "critic_accuracy": tf.reduce_mean(tf.cast(right, tf.float32))}
            # The code's two logits, w/2 and -w/2, hold half the squares of our one.
            squares = sum(map(tf.nn.l2_loss, self.discriminator.head)) / 2
            return loss + self.settings.critic_l2 * squares, logs

        return minimize(objective, learner)

    def draw_negatives(self, count: int, noise: Noise) -> tf.Tensor:
        temperature = self.settings.negative_temperature
        return compiled_per_replica(
            lambda: sample(self.generator, count, noise.fork("negatives"), temperature)
        )()

    def draw_for_training(self, count: int, noise: Noise) -> tf.Tensor:
        """The generator's own distribution, as the policy gradient assumes."""
        return sample(self.generator, count, noise)

    def sample_and_value(self, count: int, noise: Noise, stride: int = 1) -> tuple[tf.Tensor, tf.Tensor]:
        """Fresh samples, and the discriminator's rollout values of every `stride`-th prefix."""

        def explore() -> tuple[tf.Tensor, tf.Tensor]:
            ids = self.draw_for_training(count, noise.fork("samples"))
            score, rollouts = self.discriminator.score, self.settings.rollouts
            return ids, rollout_values(self.generator, ids, score, rollouts, noise.fork("rollouts"), stride)

        return compiled_per_replica(explore)()

    def build_networks(self) -> None:
        super().build_networks()
        features = CNNFeatures(
            self.shape, *self.pick("critic_embedding", "critic_widths", "critic_filters").values()
        )
        self.discriminator = CNNDiscriminator(features, self.settings.critic_dropout)

    def roles(self, epoch_steps: int | None) -> Roles:
        return {
            "generator": (self.generator.trainable_weights, self.adam(self.settings.generator_rate)),
            "discriminator": (
                self.discriminator.trainable_weights,
                self.adam(self.settings.critic_rate, clip=False),
            ),
            **super().roles(epoch_steps),
        }

    def phases(self, epoch_steps: int) -> list[Phase]:
        return [
            *super().phases(epoch_steps),
            Phase("discriminator", self.settings.critic_pretraining, self.critic_turns(1), watched=False),
            Phase("adversarial", self.settings.iterations, self.game_turns(), adversarial=True),
        ]

    def critic_turns(self, rounds: int, step: Callable[[Batch], Logs] | None = None) -> list[Turn]:
        settings = self.settings
        steps = settings.critic_epochs * -(-settings.negatives // settings.batch_size)
        return [Turn(step or self.discriminator_step, steps, settings.negatives)] * rounds

    def game_turns(self) -> list[Turn]:
        own = Turn(self.generator_step, self.settings.generator_steps)
        return [own, *self.critic_turns(self.settings.critic_rounds)]
