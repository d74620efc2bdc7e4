"""The semi-amortised VAE. Kim, Wiseman, Miller, Sontag and Rush, ICML 2018, arXiv:1802.02550.

The encoder only starts each sentence's posterior. K steps of gradient descent on that sentence's own loss
refine it, and training differentiates through those steps.

    l_0 = encoder(x) = (mean, log variance)       v_0 = 0
    v_(k+1) = 0.5 v_k - clip(grad L(l_k))         l_(k+1) = l_k + rate v_(k+1)       train on L(l_K)

Departures: second derivatives are exact, where the authors use finite differences, and each sentence's
gradient is clipped on its own. The likelihood, the KL and the active units are refined too, but `encode`
gives l_0's mean, since an export holds no gradients.
"""

import functools
from typing import Any

import keras
import tensorflow as tf
from pydantic import NonNegativeInt, PositiveFloat
from pydantic.dataclasses import dataclass

from zoo.families.latent.skip_vae import SkipLSTM, YahooSettings
from zoo.families.latent.vae import ANNEALED, SMOKE_VAE, VAE
from zoo.families.schedule import Logs
from zoo.networks.autoencoder import Sizes, lstm_decoder
from zoo.networks.recurrent import CodedLSTM
from zoo.networks.variational import Variational
from zoo.ops.derivatives import differentiate
from zoo.ops.noise import Noise
from zoo.ops.packing import twice_differentiable

_MOMENTUM, _CLIP = 0.5, 5.0


class RefiningAutoencoder(Variational):
    kind = "sa-vae"

    def __init__(
        self, sizes: Sizes, refinements: int, refinement_rate: float, skip: bool, **shape: Any
    ) -> None:
        super().__init__(sizes, **shape)
        self.refinements, self.rate = refinements, refinement_rate
        self.decoder = lstm_decoder(sizes, self.shape, SkipLSTM if skip else CodedLSTM)

    def infer(self, ids: tf.Tensor) -> tf.Tensor:
        return self.refine(self.summary(ids), ids, 1.0, Noise(0, purpose="refinement"))

    def refine(
        self, parameters: tf.Tensor, ids: tf.Tensor, beta: tf.Tensor | float, noise: Noise
    ) -> tf.Tensor:
        """Each step draws its own code, and runs the decoder without dropout."""
        velocity = tf.zeros_like(parameters)
        for step in range(self.refinements):
            losses = functools.partial(self.losses, parameters, ids, beta, noise.fork(str(step)))
            *_, slopes = differentiate(losses, parameters)
            velocity = _MOMENTUM * velocity - tf.clip_by_norm(slopes, _CLIP, axes=1)
            parameters += self.rate * velocity
        return parameters

    def losses(
        self, parameters: tf.Tensor, ids: tf.Tensor, beta: tf.Tensor | float, noise: Noise
    ) -> tuple[tf.Tensor, Logs]:
        """L for each sentence."""
        log_probs = self.log_probs_given(self.posterior.draw(parameters, noise), ids)
        return -tf.reduce_sum(log_probs, axis=1) + beta * self.posterior.kl(parameters), {}


@dataclass(frozen=True, kw_only=True)
class SAVAESettings(YahooSettings):
    refinements: NonNegativeInt = 20  # K
    refinement_rate: PositiveFloat = 1 / 32  # theirs is 1, on the mean loss of 32 sentences
    skip: bool = False  # Skip-VAE's decoder


@keras.saving.register_keras_serializable("zoo")
class SAVAE(VAE):
    family_name = "sa-vae"
    defaults = SAVAESettings()
    presets = {
        "paper": {},
        "compact": ANNEALED | {"refinements": 2, "refinement_rate": 0.1},
        "smoke": SMOKE_VAE | {"refinements": 1, "refinement_rate": 0.1},
    }

    def infer(self, ids: tf.Tensor, beta: tf.Tensor, noise: Noise) -> tf.Tensor:
        start = super().infer(ids, beta, noise)
        with twice_differentiable():
            return self.generator.refine(start, ids, beta, noise.fork("refinement"))

    def build_generator(self) -> Variational:
        own = self.pick("refinements", "refinement_rate", "skip")
        return RefiningAutoencoder(self.sizes(), **own, **vars(self.shape))
