"""WGAN-GP for text. Gulrajani, Ahmed, Arjovsky, Dumoulin and Courville, NeurIPS 2017, arXiv:1704.00028.

A convolutional generator turns a code into a softmax row for every position at once, and the critic
compares those rows with real one-hots. Nothing is sampled, and text is the rows' argmax.

    L_D = D(fake) - D(real) + 10 (|grad D(between)| - 1)^2      L_G = -D(fake)
"""

import keras
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveInt
from pydantic.dataclasses import dataclass

from zoo.families.differentiable import DifferentiableGame, DifferentiableSettings, LossName, unpadded
from zoo.families.game import SMOKE_GAME
from zoo.families.schedule import Batch
from zoo.families.settings import Share, Temperature
from zoo.networks.critic import Body, Text
from zoo.networks.residual import ResidualBody, ResidualGenerator
from zoo.ops.noise import Noise


@dataclass(frozen=True, kw_only=True)
class WassersteinSettings(DifferentiableSettings):
    """From the authors' code for text."""

    hidden: PositiveInt = 512
    critic_hidden: PositiveInt = 512
    loss: LossName = "wasserstein"
    penalty: NonNegativeFloat = 10.0
    critic_steps: PositiveInt = 10
    iterations: NonNegativeInt = 200_000
    beta_1: Share = 0.5
    beta_2: Share = 0.9
    temperature: Temperature = 0.0


@dataclass(frozen=True, kw_only=True)
class WGANGPSettings(WassersteinSettings):
    latent: PositiveInt = 128
    blocks: PositiveInt = 5


COMPACT = {
    "hidden": 32,
    "critic_hidden": 32,
    "latent": 32,
    "blocks": 2,
    "critic_steps": 3,
    "iterations": 2000,
    "generator_rate": 1e-3,
    "critic_rate": 1e-3,
}
SMOKE = SMOKE_GAME | {"hidden": 8, "critic_hidden": 8, "latent": 4, "blocks": 1}


@keras.saving.register_keras_serializable("zoo")
class WGANGP(DifferentiableGame):
    family_name = "wgan-gp"
    defaults = WGANGPSettings()
    presets = {"paper": {}, "compact": COMPACT, "smoke": SMOKE}
    logged = (*DifferentiableGame.logged, "penalty")
    generator: ResidualGenerator

    def fake_text(self, batch: Batch, noise: Noise) -> Text:
        code = noise.fork("code").normal([batch["ids"].shape[0], self.generator.latent])
        return unpadded(self.generator.distributions(code))

    def real_text(self, batch: Batch, noise: Noise) -> Text:
        return unpadded(batch["ids"])

    def build_networks(self) -> None:
        self.generator = ResidualGenerator(**self.pick("hidden", "blocks", "latent"), **vars(self.shape))
        super().build_networks()

    def build_body(self) -> Body:
        return ResidualBody(self.shape, self.settings.critic_hidden, self.settings.blocks)
