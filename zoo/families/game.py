"""A generator against a critic: the critic's side, and the stabilisers that any such game may use."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

import pydantic
import tensorflow as tf
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from pydantic.dataclasses import dataclass

from zoo.data.vocabulary import TextShape
from zoo.families.base import Family, Roles
from zoo.families.schedule import Batch, Logs, Phase, Turn
from zoo.families.settings import Settings, Share, Sizes
from zoo.families.updates import minimize
from zoo.losses.adversarial import binary_cross_entropy
from zoo.networks.cnn import CNNFeatures
from zoo.networks.critic import Body, Critic, Text
from zoo.networks.layers import Dense
from zoo.networks.panel import EXEMPLARS, Panel
from zoo.ops.noise import Noise
from zoo.ops.replicas import Memory, compiled_per_replica, whole_batch
from zoo.ops.schedules import linear


@dataclass(frozen=True, kw_only=True)
class GameSettings(Settings):
    iterations: NonNegativeInt = 200  # each is some generator steps and some of the critic's
    generator_steps: PositiveInt = 1
    generator_rate: PositiveFloat = 1e-4
    critic_rate: PositiveFloat = 1e-4
    critic_dropout: Share = 0.0
    critic_pretraining: NonNegativeInt = 0  # rounds
    beta_1: Share = 0.9  # of the two main players' Adam; further optimizers keep Keras's
    beta_2: Share = 0.999

    # Stabilisers, all off.
    minibatch: NonNegativeInt = 0  # kernels of minibatch discrimination
    instance_noise: NonNegativeFloat = 0.0  # its deviation on the critic's embeddings,
    instance_noise_steps: PositiveInt = 1000  # which falls to 0 over this many of the generator's updates
    critics: PositiveInt = 1  # the most that AMAT may add up to,
    critics_every: PositiveInt = 100  # looking once in this many of their updates


@dataclass(frozen=True, kw_only=True)
class CNNSettings(Settings):
    """From SeqGAN's code."""

    critic_embedding: PositiveInt = 64
    critic_widths: Sizes = (1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 15, 20)
    critic_filters: Sizes = (100, 200, 200, 200, 200, 100, 100, 100, 100, 100, 160, 160)

    @pydantic.model_validator(mode="after")
    def _filters_match_widths(self) -> Self:
        if len(self.critic_widths) != len(self.critic_filters):
            raise ValueError("critic_widths and critic_filters need the same number of entries")
        return self

    def cnn(self, shape: TextShape, views: int = 1) -> CNNFeatures:
        return CNNFeatures(shape, self.critic_embedding, self.critic_widths, self.critic_filters, views)


COMPACT_CNN = {
    "critic_embedding": 32,
    "critic_widths": (1, 2, 3, 4, 5),
    "critic_filters": (32, 64, 64, 48, 48),
}
SMOKE_CNN = {"critic_embedding": 8, "critic_widths": (1, 2, 3), "critic_filters": (8, 8, 8)}


@dataclass(frozen=True, kw_only=True)
class AlternatingSettings(GameSettings):
    critic_steps: PositiveInt = 1  # in each iteration


SMOKE_GAME = {"batch_size": 32, "samples": 200, "iterations": 4, "critic_steps": 2, "generator_steps": 1}
ONE_CRITIC = {"critics": "its critic gives more than a verdict, or reads more than the text"}


class Game(Family):
    """A subclass builds the generator and the critic's body, shows it text, and writes `generator_step`."""

    discriminator: Panel
    clips_critic: ClassVar[bool] = False  # its gradient too, by `clip_norm`

    def build_body(self) -> Body:
        raise NotImplementedError

    def build_critic(self) -> Critic:
        return Critic(self.build_body(), *self.pick("critic_dropout", "minibatch").values())

    @property
    def critic(self) -> Any:
        """The only one, of a family that allows no more."""
        return self.discriminator.critics[0]

    def generator_step(self, batch: Batch) -> Logs:
        raise NotImplementedError

    def fake_text(self, batch: Batch, noise: Noise) -> tf.Tensor | Text:
        return self.draw(batch["ids"].shape[0], noise.fork("negatives"))

    def real_text(self, batch: Batch, noise: Noise) -> tf.Tensor | Text:
        return batch["ids"]

    def train_step(self, batch: Batch) -> Logs:
        """One adversarial update: the generator, then the discriminator on fresh samples."""
        return self.report(self.generator_step(batch) | self.discriminator_step(batch))

    def discriminator_step(self, batch: Batch, role: str = "discriminator") -> Logs:
        """One update on as many samples as real texts."""
        learner = self.learners[role]
        noise = learner.noise()
        real, fake = compiled_per_replica(
            lambda: (self.real_text(batch, noise), self.fake_text(batch, noise))
        )()
        if self.settings.critics > 1:
            self._add_a_critic_if_needed(batch, noise)
        logs = minimize(lambda: self.critic_loss(real, fake, noise), learner)
        return logs | (
            {"critics": tf.cast(self.discriminator.joined, tf.float32)} if self.settings.critics > 1 else {}
        )

    def critic_loss(self, real: Any, fake: Any, noise: Noise) -> tuple[tf.Tensor, Logs]:
        real_logits, fake_logits, *_ = self.discriminator.contest(real, fake, noise, self.blur())
        loss = binary_cross_entropy(real_logits, fake_logits)
        return loss, {"critic_loss": loss, "critic_accuracy": accuracy(real_logits, fake_logits)}

    def blur(self) -> tf.Tensor | None:
        """The present size of instance noise. The first optimizer is the generator's."""
        size, steps = self.pick("instance_noise", "instance_noise_steps").values()
        return linear(tf.convert_to_tensor(self.optimizer.iterations), size, 0, steps) if size else None

    def _add_a_critic_if_needed(self, batch: Batch, noise: Noise) -> None:
        """The exemplars are the first real texts that the critic saw."""
        rows = tf.range(EXEMPLARS) % batch["ids"].shape[0]
        kept = {"ids": self.exemplars, "label": self.exemplar_labels}
        for name in sorted(kept.keys() & batch.keys()):
            first = tf.gather(batch[name], rows)
            kept[name].assign(tf.where(tf.equal(noise.step, 0), first, kept[name].read()))
        exemplars = self.real_text({name: memory.read() for name, memory in kept.items()}, noise)
        self.discriminator.grow(exemplars, due=tf.equal((noise.step + 1) % self.settings.critics_every, 0))

    def score(self, ids: tf.Tensor, **given: tf.Tensor) -> tf.Tensor | None:
        return self.discriminator.score(ids)

    def build_networks(self) -> None:
        super().build_networks()
        self.discriminator = Panel([self.build_critic() for _ in range(self.settings.critics)])
        self.exemplars = Memory((EXEMPLARS, self.shape.max_length), int)
        self.exemplar_labels = Memory((EXEMPLARS,), int)

    def player_adam(self, rate: float, clip: bool = True) -> Any:
        return self.adam(rate, self.settings.beta_1, self.settings.beta_2, clip=clip)

    def roles(self, epoch_steps: int | None) -> Roles:
        settings = self.settings
        return {
            "generator": (self.generator_weights(), self.player_adam(settings.generator_rate)),
            "discriminator": (
                self.critic_weights(),
                self.player_adam(settings.critic_rate, self.clips_critic),
            ),
            **super().roles(epoch_steps),
        }

    def game_phases(self, pretraining: Sequence[Turn], game: Sequence[Turn]) -> list[Phase]:
        return [
            Phase("discriminator", self.settings.critic_pretraining, pretraining, watched=False),
            Phase("adversarial", self.settings.iterations, game, adversarial=True),
        ]

    def generator_weights(self) -> list[Any]:
        return self.generator.trainable_weights

    def critic_weights(self) -> list[Any]:
        return self.discriminator.trainable_weights


class Alternating(Game):
    """A game of a few steps on each side, with fresh samples for every one."""

    logged: ClassVar[Sequence[str]] = ("generator_loss", "critic_loss", "critic_accuracy")

    def phases(self, epoch_steps: int) -> list[Phase]:
        critic = Turn(self.discriminator_step, self.settings.critic_steps)
        return [*super().phases(epoch_steps), *self.game_phases([critic], self.game_turns(critic))]

    def game_turns(self, critic: Turn) -> list[Turn]:
        return [Turn(self.generator_step, self.settings.generator_steps), critic]


class Comparing(Game):
    """Its critic only compares texts, so a `score` needs real ones: those that it saw last."""

    def build_networks(self) -> None:
        super().build_networks()
        self.seen = Memory((self.settings.batch_size, self.shape.max_length), int)

    def discriminator_step(self, batch: Batch, role: str = "discriminator") -> Logs:
        self.seen.assign(whole_batch(batch["ids"], self.seen.shape[0]))
        return super().discriminator_step(batch, role)


class LearnedBaseline(Family):
    """It adds `value`, a linear layer with an optimizer of its own. It comes first among the bases."""

    value_reads: ClassVar[str]  # the setting that is the width of its input

    def build_networks(self) -> None:
        super().build_networks()
        self.value = Dense(getattr(self.settings, self.value_reads), 1, gain=1e-4)

    def roles(self, epoch_steps: int | None) -> Roles:
        own = (self.value.weights, self.adam(self.settings.value_rate))
        return super().roles(epoch_steps) | {"value": own}


def accuracy(real_logits: tf.Tensor, fake_logits: tf.Tensor) -> tf.Tensor:
    return tf.reduce_mean(tf.cast(tf.concat([real_logits > 0, fake_logits < 0], axis=0), tf.float32))
