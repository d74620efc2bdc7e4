"""The von Mises-Fisher VAE. Xu and Durrett, EMNLP 2018, arXiv:1808.10805.

Codes lie on a sphere. The posterior has a mean direction and a fixed concentration k, and the prior is
uniform. The KL is then a constant, which no optimizer can drive to 0.

    z = w mu + sqrt(1 - w^2) v,   v a random direction at right angles to mu,   density of w ~ exp(k w)

w depends on no weight, so we draw it from a table of its quantiles, and the step holds no rejection loop.
The KL is the exact one; the authors' code has that of two more dimensions.
"""

import functools
from typing import Annotated

import keras
import numpy as np
import tensorflow as tf
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from pydantic.dataclasses import dataclass

from zoo.families.autoencoding import SMOKE_AUTOENCODER
from zoo.families.latent.vae import COMPACT_VAE, VAE, VariationalSettings
from zoo.families.settings import BatchSize, Share
from zoo.networks.autoencoder import Sizes, lstm_decoder
from zoo.networks.layers import unit
from zoo.networks.variational import Posterior, Variational
from zoo.ops.noise import Noise

_QUANTILES = 4096


class VonMisesFisher(Posterior):
    parts = 1

    def __init__(self, width: int, concentration: float) -> None:
        self.width, self.concentration, self.prior_variance = width, concentration, 1 / width

    @functools.cached_property
    def cosines(self) -> np.ndarray:
        """Quantiles of w. Its angle has the density `exp(k cos) sin^(d - 2)`."""
        angles = (np.arange(2**17) + 0.5) * np.pi / 2**17
        density = self.concentration * np.cos(angles) + (self.width - 2) * np.log(np.sin(angles))
        passed = np.cumsum(np.exp(density - density.max()))
        shares = (np.arange(_QUANTILES) + 0.5) / _QUANTILES
        return np.cos(np.interp(shares * passed[-1], passed, angles)).astype(np.float32)

    @functools.cached_property
    def constants(self) -> tuple[float, float]:
        """The KL, and the log of q over the prior at the mean direction."""
        import tensorflow_probability as tfp

        with tf.init_scope():
            pole = np.eye(self.width)[0]
            q = tfp.distributions.VonMisesFisher(pole, np.float64(self.concentration))
            prior = tfp.distributions.SphericalUniform(self.width, dtype=tf.float64)
            return float(q.kl_divergence(prior)), float(q.log_prob(pole) - prior.log_prob(pole))

    def mean(self, parameters: tf.Tensor) -> tf.Tensor:
        return unit(parameters)

    def draw(self, parameters: tf.Tensor, noise: Noise) -> tf.Tensor:
        mean, other = unit(parameters), noise.fork("direction").normal(parameters.shape)
        across = unit(other - mean * tf.reduce_sum(mean * other, axis=1, keepdims=True))
        place = noise.fork("cosine").uniform([parameters.shape[0], 1]) * _QUANTILES
        cosine = tf.gather(self.cosines, tf.cast(place, tf.int32))
        return cosine * mean + tf.sqrt(1 - cosine**2) * across

    def kl(self, parameters: tf.Tensor) -> tf.Tensor:
        return tf.fill(parameters.shape[:1], self.constants[0])

    def log_ratio(self, parameters: tf.Tensor, code: tf.Tensor) -> tf.Tensor:
        return self.constants[1] + self.concentration * (tf.reduce_sum(unit(parameters) * code, axis=1) - 1)


class SphericalVAE(Variational):
    kind = "vmf-vae"
    spherical = True

    def __init__(self, sizes: Sizes, concentration: float, **shape: int) -> None:
        super().__init__(sizes, VonMisesFisher(sizes["latent"], concentration), **shape)
        self.decoder = lstm_decoder(sizes, self.shape)

    def code(self, uniform: tf.Tensor) -> tf.Tensor:
        return unit(super().code(uniform))

    def fed(self, code: tf.Tensor) -> tf.Tensor:
        """The decoder knows only the sphere, so a code between two others is moved onto it."""
        return super().fed(unit(code))


@dataclass(frozen=True, kw_only=True)
class VMFSettings(VariationalSettings):
    """From the authors' code for the Penn Treebank."""

    batch_size: BatchSize = 20
    embedding: PositiveInt = 100
    hidden: PositiveInt = 400
    encoder_hidden: PositiveInt = 400
    latent: Annotated[int, Field(ge=2)] = 50
    concentration: Annotated[float, Field(gt=0, le=1e5)] = 80.0  # k
    dropout: Share = 0.5
    sgd: bool = True
    mle_rate: PositiveFloat = 10.0
    clip_norm: NonNegativeFloat = 0.25


@keras.saving.register_keras_serializable("zoo")
class VMFVAE(VAE):
    family_name = "vmf-vae"
    defaults = VMFSettings()
    presets = {"paper": {}, "compact": COMPACT_VAE | {"concentration": 30.0}, "smoke": SMOKE_AUTOENCODER}
    unfit = dict.fromkeys(
        ["annealing", "kl_start", "kl_delay", "kl_steps", "free_bits"], "its KL is constant"
    )

    def build_generator(self) -> Variational:
        return SphericalVAE(self.sizes(), self.settings.concentration, **vars(self.shape))
