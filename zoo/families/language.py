"""Families whose generator is trained by maximum likelihood, at least at first."""

from typing import Any, ClassVar, Self

import keras
import pydantic
import tensorflow as tf
from pydantic import PositiveInt
from pydantic.dataclasses import dataclass

from zoo.data.vocabulary import TextShape
from zoo.decoding.cell import StepCell
from zoo.families.base import Family, Roles
from zoo.families.schedule import Batch, Logs, Phase, Turn
from zoo.families.settings import LanguageSettings
from zoo.families.updates import minimize
from zoo.losses.likelihood import negative_log_likelihood
from zoo.networks.conditioning import ConditionalGenerator
from zoo.networks.lstm import LSTMGenerator
from zoo.networks.transformer import TransformerGenerator
from zoo.ops.noise import Noise
from zoo.ops.sequences import scored_mask


@dataclass(frozen=True, kw_only=True)
class TransformerSettings(LanguageSettings):
    layers: PositiveInt = 12  # GPT-2's, as are the next two
    heads: PositiveInt = 12
    tied: bool = True

    @pydantic.model_validator(mode="after")
    def _heads_share_the_width(self) -> Self:
        if self.hidden % self.heads:
            raise ValueError("hidden must be a multiple of heads")
        return self

    def transformer(self, shape: TextShape) -> TransformerGenerator:
        return TransformerGenerator(self.hidden, self.layers, self.heads, self.dropout, **vars(shape))


class LanguageFamily(Family):
    """Its settings include `LanguageSettings`."""

    mle_by_token: ClassVar[bool] = True  # `mle_loss` is a mean over tokens, and not over rows

    def build_generator(self) -> StepCell:
        return LSTMGenerator(**vars(self.shape), **self.sizes())

    def sizes(self) -> dict[str, Any]:
        return self.pick("embedding", "hidden", "tied", "dropout")

    def conditional(
        self, core: str, label: bool = False, source: str = "", attention: bool = True
    ) -> StepCell:
        self.require(*["label"] * label, *["source"] * (source == "answer"))
        return ConditionalGenerator(core, self.sizes(), label, source, attention, **vars(self.shape))

    def build_networks(self) -> None:
        self.generator = self.build_generator()

    def roles(self, epoch_steps: int | None) -> Roles:
        return {"mle": (self.mle_weights(), self.mle_optimizer(epoch_steps))}

    def mle_weights(self) -> list[Any]:
        return self.generator.trainable_weights

    def phases(self, epoch_steps: int) -> list[Phase]:
        turns = [Turn(self.mle_step, epoch_steps)]
        return [Phase("mle", self.settings.mle_epochs, turns, keep_best=self.settings.keep_best)]

    def mle_step(self, batch: Batch, role: str = "mle") -> Logs:
        learner = self.learners[role]
        noise = learner.noise()
        terms = tf.reduce_sum(tf.cast(scored_mask(batch["ids"]), tf.float32)) if self.mle_by_token else 1.0
        return minimize(lambda: self.mle_loss(batch, noise), learner, terms=terms)

    def mle_loss(self, batch: Batch, noise: Noise) -> tuple[tf.Tensor, Logs]:
        ids, writer = batch["ids"], self.generator.given(self.conditions(batch, noise), noise)
        nll = negative_log_likelihood(writer.log_probs(ids, noise), scored_mask(ids))
        return nll, {"nll": nll}

    def mle_optimizer(self, epoch_steps: int | None) -> keras.optimizers.Optimizer:
        return self.adam(self.mle_schedule(epoch_steps), weight_decay=self.settings.weight_decay)

    def mle_updates(self, epoch_steps: int | None) -> int:
        return self.settings.mle_epochs * (epoch_steps or 0)

    def mle_schedule(self, epoch_steps: int | None) -> Any:
        rate = self.settings.mle_rate
        if self.settings.one_cycle and (steps := self.mle_updates(epoch_steps)):
            warmup = max(1, steps // 10)
            rate = keras.optimizers.schedules.CosineDecay(
                rate / 25, max(1, steps - warmup), alpha=0.01, warmup_target=rate, warmup_steps=warmup
            )
        return rate


class Interleaving(LanguageFamily):
    """A game in which maximum likelihood follows each adversarial update. It comes first among the bases."""

    def interleaved_step(self, batch: Batch) -> Logs:
        return self.mle_step(batch, "interleaved")

    def train_step(self, batch: Batch) -> Logs:
        return super().train_step(batch) | self.report(self.interleaved_step(batch))

    def roles(self, epoch_steps: int | None) -> Roles:
        own = (self.generator.trainable_weights, self.adam(self.settings.generator_rate))
        return super().roles(epoch_steps) | {"interleaved": own}

    def game_turns(self) -> list[Turn]:
        own, *critics = super().game_turns()
        return [*[Turn(own.step), Turn(self.interleaved_step)] * own.steps, *critics]
