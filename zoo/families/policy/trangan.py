"""TranGAN. Zhang, Xiong and Wang, ICCSE 2019.

A Transformer writes, and is trained as an actor: a causal discriminator rewards each token, and a critic
on the same features gives the baseline. `ValuedTokenGame` has the update.

Only a survey's account was at hand, so every size and rate is our guess. It describes an encoder and a
decoder. Plain lines give an encoder nothing to read, so ours is the decoder alone.
"""

import keras
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt
from pydantic.dataclasses import dataclass

from zoo.decoding.cell import StepCell
from zoo.families.language import TransformerSettings
from zoo.families.schedule import Batch, Logs
from zoo.families.settings import COMPACT_SMALL, SMOKE_LSTM, Share
from zoo.families.tokenwise import TokenSettings, ValuedTokenGame
from zoo.networks.critic import Text


@dataclass(frozen=True, kw_only=True)
class TranGANSettings(TransformerSettings, TokenSettings):
    hidden: PositiveInt = 512
    layers: PositiveInt = 6
    heads: PositiveInt = 8
    dropout: Share = 0.1
    mle_epochs: NonNegativeInt = 30
    mle_rate: PositiveFloat = 5e-4
    one_cycle: bool = True
    critic_rate: PositiveFloat = 5e-4
    critic_pretraining: NonNegativeInt = 1000
    value_rate: PositiveFloat = 1e-3
    generator_rate: PositiveFloat = 1e-5
    iterations: NonNegativeInt = 10_000
    advantage_clip: PositiveFloat = 5.0


COMPACT = COMPACT_SMALL | {
    "hidden": 96,
    "layers": 2,
    "heads": 4,
    "dropout": 0.1,
    "mle_rate": 5e-3,
    "mle_epochs": 8,
    "critic_hidden": 64,
    "critic_rate": 3e-3,
    "critic_pretraining": 100,
    "generator_rate": 5e-5,
    "iterations": 150,
}
SMOKE = SMOKE_LSTM | {"layers": 1, "heads": 2, "critic_hidden": 8, "critic_pretraining": 2, "iterations": 4}


@keras.saving.register_keras_serializable("zoo")
class TranGAN(ValuedTokenGame):
    family_name = "trangan"
    defaults = TranGANSettings()
    presets = {"paper": {}, "compact": COMPACT, "smoke": SMOKE}
    unfit = {**ValuedTokenGame.unfit, "tied": "a Transformer's embeddings are tied here"}
    settings: TranGANSettings

    def generator_step(self, batch: Batch) -> Logs:
        ids = self.draw(batch["ids"].shape[0], self.learners["generator"].noise().fork("samples"))
        return self.improve(Text.of(ids), {})

    def build_generator(self) -> StepCell:
        return self.settings.transformer(self.shape)
