"""The game that SeqGAN set up and many papers keep: a CNN learns to tell samples from real text."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from pydantic.dataclasses import dataclass

from zoo.decoding.cell import Given, StepCell, Writer
from zoo.decoding.loop import sample
from zoo.decoding.rollouts import rollout_values
from zoo.families.game import COMPACT_CNN, SMOKE_CNN, CNNSettings, Game, GameSettings
from zoo.families.language import LanguageFamily
from zoo.families.schedule import Batch, Logs, Phase, Turn
from zoo.families.settings import COMPACT_SMALL, SMOKE_LSTM, LanguageSettings, Share
from zoo.networks.critic import Body
from zoo.ops.noise import Noise
from zoo.ops.replicas import compiled_per_replica


@dataclass(frozen=True, kw_only=True)
class AdversarialSettings(CNNSettings, GameSettings, LanguageSettings):
    """All from SeqGAN's code, except `baseline`."""

    critic_dropout: Share = 0.25
    critic_l2: NonNegativeFloat = 0.2  # on the output layer

    negatives: PositiveInt = 10_000  # a discriminator round draws this many samples,
    negative_temperature: PositiveFloat = 1.0
    critic_epochs: PositiveInt = 3  # and passes over them this often
    critic_pretraining: NonNegativeInt = 50
    critic_rounds: NonNegativeInt = 5  # in each iteration

    generator_rate: PositiveFloat = 0.01
    rollouts: PositiveInt = 16
    baseline: bool = False  # ours: subtract a baseline from rewards, which lowers variance and adds no bias


COMPACT_CRITIC = COMPACT_CNN | {
    "critic_l2": 0.0,
    "critic_rate": 1e-3,
    "negatives": 128,
    "critic_epochs": 2,
    "critic_rounds": 1,
    "baseline": True,
}
# For the many papers that change SeqGAN in one place. It was checked on the validation captions of COCO.
COMPACT_GAME = (
    COMPACT_SMALL
    | COMPACT_CRITIC
    | {"critic_pretraining": 200, "iterations": 200, "rollouts": 2, "generator_rate": 2e-4}
)
SMOKE_CRITIC = SMOKE_CNN | {
    "negatives": 64,
    "critic_epochs": 1,
    "critic_pretraining": 2,
    "iterations": 4,
    "critic_rounds": 1,
    "rollouts": 2,
}

PRESETS = {"paper": {}, "compact": COMPACT_GAME, "smoke": SMOKE_LSTM | SMOKE_CRITIC}
NO_CNN = {name: getattr(CNNSettings, name) for name in ("critic_widths", "critic_filters")}  # for presets


def presets_with(compact: dict[str, Any], smoke: dict[str, Any] | None = None) -> dict[str, Any]:
    return PRESETS | {"compact": PRESETS["compact"] | compact, "smoke": PRESETS["smoke"] | (smoke or {})}


class AdversarialFamily(Game, LanguageFamily):
    """A subclass writes `generator_step`, which gets only the discriminator's verdicts on whole samples."""

    settings: AdversarialSettings

    def build_body(self) -> Body:
        return self.settings.cnn(self.shape)

    def fake_text(self, batch: Batch, noise: Noise) -> tf.Tensor:
        """The batch's "negatives", or fresh ones."""
        return (
            batch["negatives"] if "negatives" in batch else self.draw_negatives(batch["ids"].shape[0], noise)
        )

    def reward(self, ids: tf.Tensor, **given: tf.Tensor) -> tf.Tensor:
        """Of finished samples, `[batch]`."""
        return self.score(ids, **given)

    def verdict_loss(self, real: Any, fake: Any, noise: Noise) -> tuple[tf.Tensor, Logs]:
        return super().critic_loss(real, fake, noise)

    def critic_loss(self, real: Any, fake: Any, noise: Noise) -> tuple[tf.Tensor, Logs]:
        loss, logs = self.verdict_loss(real, fake, noise)
        # The code's two logits, w/2 and -w/2, hold half the squares of our one.
        panel = self.discriminator
        squares = tf.stack([sum(map(tf.nn.l2_loss, critic.head)) / 2 for critic in panel.critics])
        return loss + self.settings.critic_l2 * tf.reduce_sum(tf.where(panel.active, squares, 0.0)), logs

    def draw_negatives(self, count: int, noise: Noise) -> tf.Tensor:
        return self.draw(count, noise.fork("negatives"), temperature=self.settings.negative_temperature)

    def draw_for_training(self, writer: Writer, count: int, noise: Noise) -> tf.Tensor:
        """The generator's own distribution, as the policy gradient assumes."""
        return sample(writer, count, noise)

    def sample_and_value(
        self,
        count: int,
        noise: Noise,
        stride: int = 1,
        given: Given | None = None,
        cell: StepCell | None = None,
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """Fresh samples, and the mean `reward` of rollouts from every `stride`-th prefix."""
        writer = (cell or self.generator).given(given or {})
        ids = compiled_per_replica(lambda: self.draw_for_training(writer, count, noise.fork("samples")))()
        return ids, self.roll_out(ids, self.reward, noise, stride, given, cell)

    def roll_out(
        self,
        ids: tf.Tensor,
        reward: Callable[..., tf.Tensor],
        noise: Noise,
        stride: int = 1,
        given: Given | None = None,
        cell: StepCell | None = None,
    ) -> tf.Tensor:
        """The mean `reward` of rollouts from every `stride`-th prefix. It gets their rows of `given`."""

        def values() -> tf.Tensor:
            writer, rollouts = (cell or self.generator).given(given or {}), self.settings.rollouts
            return rollout_values(writer, ids, reward, rollouts, noise.fork("rollouts"), stride, given)

        return tf.stop_gradient(compiled_per_replica(values)())

    def phases(self, epoch_steps: int) -> list[Phase]:
        return [*super().phases(epoch_steps), *self.game_phases(self.critic_turns(1), self.game_turns())]

    def critic_turns(self, rounds: int, step: Callable[[Batch], Logs] | None = None) -> list[Turn]:
        settings = self.settings
        steps = settings.critic_epochs * -(-settings.negatives // settings.batch_size)
        return [Turn(step or self.discriminator_step, steps, settings.negatives)] * rounds

    def game_turns(self) -> list[Turn]:
        own = Turn(self.generator_step, self.settings.generator_steps)
        return [own, *self.critic_turns(self.settings.critic_rounds)]
