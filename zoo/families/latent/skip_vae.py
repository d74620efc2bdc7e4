"""Skip-VAE. Dieng, Kim, Rush and Blei, AISTATS 2019, arXiv:1807.04863.

The loss is the VAE's. Skip connections carry the code to every layer of the decoder, so that the tokens
depend on it directly.

    h_t = LSTM(x_(t-1), z)       logits_t = W (h_t + A z) + b

Departure: the paper has `W [h_t ; z]`. Our form lets W be the embedding.
"""

from typing import Any

import keras
import tensorflow as tf
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt
from pydantic.dataclasses import dataclass

from zoo.families.latent.vae import ANNEALED, SMOKE_VAE, VAE, VariationalSettings
from zoo.families.settings import BatchSize, Share, Weight
from zoo.networks.autoencoder import Sizes, lstm_decoder
from zoo.networks.layers import Dense
from zoo.networks.recurrent import CodedLSTM, State
from zoo.networks.variational import Variational
from zoo.ops.noise import Noise


class SkipLSTM(CodedLSTM):
    def __init__(self, **sizes: Any) -> None:
        super().__init__(**sizes)
        self.skip = Dense(self.latent, sizes["hidden"], gain=0.1)

    def logits(self, state: State, position: tf.Tensor) -> tf.Tensor:
        return self.words.logits(state.recurrent[0] + self.skip.apply(state.code), position)

    def outputs(
        self, code: tf.Tensor, ids: tf.Tensor, live: tf.Tensor, noise: Noise | None = None
    ) -> tf.Tensor:
        return super().outputs(code, ids, live, noise) + self.skip.apply(code)[:, None]


class SkipAutoencoder(Variational):
    kind = "skip-vae"

    def __init__(self, sizes: Sizes, **shape: Any) -> None:
        super().__init__(sizes, **shape)
        self.decoder = lstm_decoder(sizes, self.shape, SkipLSTM)


@dataclass(frozen=True, kw_only=True)
class YahooSettings(VariationalSettings):
    """From the code of Kim et al. 2018, which this paper builds on."""

    batch_size: BatchSize = 32
    embedding: PositiveInt = 512
    hidden: PositiveInt = 1024
    encoder_hidden: PositiveInt = 1024
    dropout: Share = 0.5
    sgd: bool = True
    mle_rate: PositiveFloat = 1.0
    kl_start: Weight = 0.1
    kl_steps: NonNegativeInt = 28_125  # 0.1 an epoch, for 100,000 texts


@keras.saving.register_keras_serializable("zoo")
class SkipVAE(VAE):
    family_name = "skip-vae"
    defaults = YahooSettings()
    presets = {"paper": {}, "compact": ANNEALED, "smoke": SMOKE_VAE}

    def build_generator(self) -> Variational:
        return SkipAutoencoder(self.sizes(), **vars(self.shape))
