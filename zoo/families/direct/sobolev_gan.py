"""Sobolev GAN. Mroueh, Li, Sercu, Raj and Cheng, ICLR 2018, arXiv:1711.04894.

WGAN-GP's networks, with another constraint: only the mean squared gradient under a measure mu is held
at 1, by an augmented Lagrangian.

    c = E_mu |grad D|^2 - 1      L_D = D(fake) - D(real) + lambda c + (rho / 2) c^2      lambda += rho c
"""

from typing import Literal

import keras
import tensorflow as tf
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from pydantic.dataclasses import dataclass

from zoo.families.direct.wgan_gp import COMPACT, SMOKE, WGANGP, WGANGPSettings
from zoo.families.schedule import Batch, Logs
from zoo.losses.adversarial import sobolev_constraint
from zoo.networks.critic import Critic, Text
from zoo.ops.noise import Noise
from zoo.ops.replicas import Memory
from zoo.ops.schedules import linear


@dataclass(frozen=True, kw_only=True)
class SobolevSettings(WGANGPSettings):
    """The paper's for text, as we recall them."""

    penalty: NonNegativeFloat = 0.0
    rho: PositiveFloat = 1e-5
    measure: Literal["between", "mixture"] = "between"  # WGAN-GP's points, or real and fake in equal parts
    real_blur: NonNegativeFloat = 0.0  # for the mixture: noise on the real one-hots, from about 1.5,
    real_blur_steps: PositiveInt = 100_000  # falling to 0 over this many of the critic's updates


@keras.saving.register_keras_serializable("zoo")
class SobolevGAN(WGANGP):
    family_name = "sobolev-gan"
    defaults = SobolevSettings()
    presets = {"paper": {}, "compact": COMPACT | {"rho": 0.01}, "smoke": SMOKE}
    unfit = {
        "penalty": "the Sobolev constraint takes its place",
        "minibatch": "the constraint needs each sample's own gradient",
        "critics": "the multiplier belongs to one critic",
    }
    logged = ("generator_loss", "critic_loss", "critic_accuracy", "constraint")
    settings: SobolevSettings

    def constraint(self, real: Text, fake: Text, routes: tf.Tensor, noise: Noise) -> tuple[tf.Tensor, Logs]:
        excess = sobolev_constraint(self.squared_slopes(real, fake, tf.ones([1, 1]), noise))
        return self.multiplier * excess + self.settings.rho / 2 * excess**2, {"constraint": excess}

    def points(self, critic: Critic, real: Text, fake: Text, noise: Noise) -> Text:
        """A draw from mu."""
        if self.settings.measure == "between":
            return super().points(critic, real, fake, noise)
        return critic.embed(self.blurred(real, noise)).join(critic.embed(fake))

    def blurred(self, real: Text, noise: Noise) -> Text:
        if not self.settings.real_blur:
            return real
        rows = tf.one_hot(real.tokens, self.shape.vocabulary_size)
        size = linear(noise.step, self.settings.real_blur, 0, self.settings.real_blur_steps)
        return real._replace(tokens=rows + size * noise.fork("blur").normal(rows.shape))

    def discriminator_step(self, batch: Batch, role: str = "discriminator") -> Logs:
        logs = super().discriminator_step(batch, role)
        self.multiplier.assign_add(self.settings.rho * logs["constraint"])
        return logs

    def build_networks(self) -> None:
        super().build_networks()
        self.multiplier = Memory()
