"""CoT. Lu, Yu, Feng, Zhu, Zhang and Yu, ICML 2019, arXiv:1804.03782.

A mediator M learns the even mixture of real text and samples. Along its own samples, the generator moves
toward M over the whole vocabulary, which descends the Jensen-Shannon divergence with no REINFORCE.

    L_M = -(log M(real) + log M(generated)) / 2      L_G = sum_t KL(G(. | s_t) || M(. | s_t))
"""

import keras
import tensorflow as tf
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt
from pydantic.dataclasses import dataclass

from zoo.families.base import Roles
from zoo.families.mediation import divergence, train_mediator
from zoo.families.schedule import Batch, Logs, Turn
from zoo.families.settings import Share
from zoo.families.solitary import COMPACT_SOLITARY, SMOKE_SOLITARY, SolitaryFamily, SolitarySettings
from zoo.families.updates import minimize
from zoo.losses.likelihood import kl_divergence
from zoo.networks.lstm import LSTMGenerator


@dataclass(frozen=True, kw_only=True)
class CoTSettings(SolitarySettings):
    """From the authors' code for the oracle task."""

    iterations: NonNegativeInt = 200_000
    mediator_hidden: PositiveInt = 64
    mediator_dropout: Share = 0.5
    mediator_rate: PositiveFloat = 3e-3


@keras.saving.register_keras_serializable("zoo")
class CoT(SolitaryFamily):
    family_name = "cot"
    defaults = CoTSettings()
    presets = {
        "paper": {},
        "compact": COMPACT_SOLITARY
        | {"mediator_dropout": 0.2, "mediator_rate": 0.01, "generator_rate": 0.01},
        "smoke": SMOKE_SOLITARY | {"mediator_hidden": 16},
    }
    logged = ("generator_loss", "mediator_nll")
    settings: CoTSettings
    generator: LSTMGenerator

    def generator_step(self, batch: Batch) -> Logs:
        learner = self.learners["generator"]
        noise = learner.noise()
        ids = self.draw(batch["ids"].shape[0], noise)

        def objective() -> tuple[tf.Tensor, Logs]:
            loss = divergence(kl_divergence, self.generator, self.mediator, ids)
            return loss, {"generator_loss": loss}

        return minimize(objective, learner)

    def mediator_step(self, batch: Batch) -> Logs:
        return train_mediator(self.mediator, self.generator, batch["ids"], self.learners["mediator"])

    def game_turns(self) -> list[Turn]:
        return [Turn(self.mediator_step), Turn(self.generator_step)]

    def build_networks(self) -> None:
        super().build_networks()
        width, tied, dropout = self.pick("mediator_hidden", "tied", "mediator_dropout").values()
        self.mediator = LSTMGenerator(width, width, tied, dropout, **vars(self.shape))

    def roles(self, epoch_steps: int | None) -> Roles:
        own = (self.mediator.trainable_weights, self.adam(self.settings.mediator_rate, 0.9, 0.95))
        return super().roles(epoch_steps) | {"mediator": own}
