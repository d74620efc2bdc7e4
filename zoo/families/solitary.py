"""Families with no discriminator of the usual kind: a language model, and at most a helper beside it."""

from collections.abc import Sequence
from typing import ClassVar

from pydantic import NonNegativeInt, PositiveFloat
from pydantic.dataclasses import dataclass

from zoo.families.base import Roles
from zoo.families.language import LanguageFamily
from zoo.families.schedule import Batch, Logs, Phase, Turn
from zoo.families.settings import SMOKE_LSTM, LanguageSettings


@dataclass(frozen=True, kw_only=True)
class SolitarySettings(LanguageSettings):
    mle_epochs: NonNegativeInt = 0  # these papers need no pretraining
    iterations: NonNegativeInt = 80_000  # each is one batch
    generator_rate: PositiveFloat = 1e-3


COMPACT_SOLITARY = {"hidden": 64, "tied": True, "batch_size": 64, "iterations": 3000, "generator_rate": 5e-3}
SMOKE_SOLITARY = SMOKE_LSTM | {"mle_epochs": 0, "iterations": 4}


class SolitaryFamily(LanguageFamily):
    """A subclass writes `generator_step`."""

    logged: ClassVar[Sequence[str]] = ("generator_loss",)

    def generator_step(self, batch: Batch) -> Logs:
        raise NotImplementedError

    def warm_up(self) -> list[Phase]:
        """What a helper does alone before the game."""
        return []

    def game_turns(self) -> list[Turn]:
        return [Turn(self.generator_step)]

    def train_step(self, batch: Batch) -> Logs:
        return self.play_once(self.game_turns(), batch)

    def roles(self, epoch_steps: int | None) -> Roles:
        optimizer = self.adam(self.settings.generator_rate, weight_decay=self.settings.weight_decay)
        return {"generator": (self.generator.trainable_weights, optimizer), **super().roles(epoch_steps)}

    def phases(self, epoch_steps: int) -> list[Phase]:
        game = Phase("adversarial", self.settings.iterations, self.game_turns(), adversarial=True)
        return [*super().phases(epoch_steps), *self.warm_up(), game]
