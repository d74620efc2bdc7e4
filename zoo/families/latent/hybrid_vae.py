"""The hybrid VAE. Semeniuta, Severyn and Barth, EMNLP 2017, arXiv:1702.02390.

Convolutions encode the text, and deconvolutions expand the code into a feature for every position. An LSTM
reads those beside the tokens. An auxiliary loss makes the features predict the text with no history, which
they can only do through the code.

    L = L_rec + beta KL + alpha L_aux       L_aux = -sum_t log p_aux(x_t | z)

Departures: layer norm stands for batch norm, the LSTM has no norm, and texts are padded, not cut to windows.
"""

import itertools
from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveInt
from pydantic.dataclasses import dataclass

from zoo.families import settings
from zoo.families.latent.vae import ANNEALED, SMOKE_VAE, VAE, VariationalSettings
from zoo.families.schedule import Logs
from zoo.networks.autoencoder import Sizes
from zoo.networks.layers import Dense, LayerNorm, Words
from zoo.networks.positional import PositionalLSTM
from zoo.networks.variational import Variational
from zoo.ops.sequences import live_mask, shift_right


class Convolutions(keras.layers.Layer):
    """Each has width 3 and stride 2. They end on `cells` positions."""

    def __init__(self, widths: Sequence[int], cells: int, outputs: int) -> None:
        super().__init__()
        self.length = cells * 2 ** (len(widths) - 1)
        self.dense = [Dense(3 * wide, wider, gain=2) for wide, wider in itertools.pairwise(widths)]
        self.norms, self.head = list(map(LayerNorm, widths[1:])), Dense(cells * widths[-1], outputs, gain=0.1)
        self.built = True

    def read(self, embedded: tf.Tensor, ids: tf.Tensor) -> tf.Tensor:
        values = embedded * tf.cast(live_mask(ids), tf.float32)[..., None]
        values = tf.pad(values, [[0, 0], [0, self.length - ids.shape[1]], [0, 0]])
        for dense, norm in zip(self.dense, self.norms, strict=True):
            even, odd = values[:, ::2], values[:, 1::2]
            values = tf.nn.relu(norm.apply(dense.apply(tf.concat([shift_right(odd), even, odd], axis=2))))
        return self.head.apply(tf.reshape(values, [-1, self.head.kernel.shape[0]]))


class Deconvolutions(keras.layers.Layer):
    """The mirror image: each position writes to three of the next layer, two apart."""

    def __init__(self, latent: int, widths: Sequence[int], cells: int) -> None:
        super().__init__()
        self.cells, self.first = cells, Dense(latent, cells * widths[0], gain=2)
        self.dense = [Dense(wider, 3 * wide, gain=2) for wider, wide in itertools.pairwise(widths)]
        self.norms = list(map(LayerNorm, widths[1:]))
        self.built = True

    def apply(self, code: tf.Tensor) -> tf.Tensor:
        values = tf.nn.relu(self.first.apply(code))
        values = tf.reshape(values, [-1, self.cells, values.shape[1] // self.cells])
        for dense, norm in zip(self.dense, self.norms, strict=True):
            even, odd, following = tf.split(dense.apply(values), 3, axis=2)
            pairs = tf.concat([even + shift_right(following), odd], axis=2)
            values = tf.nn.relu(norm.apply(tf.reshape(pairs, [-1, 2 * odd.shape[1], odd.shape[2]])))
        return values


class HybridDecoder(PositionalLSTM):
    def __init__(
        self, sizes: Sizes, channels: Sequence[int], features: int, cells: int, **shape: Any
    ) -> None:
        super().__init__(sizes, features, **shape)
        self.expand = Deconvolutions(self.latent, [*channels[::-1], features], cells)

    def features(self, code: tf.Tensor) -> tf.Tensor:
        return self.expand.apply(code)[:, : self.shape.max_length]


class HybridAutoencoder(Variational):
    kind = "hybrid-vae"

    def __init__(self, sizes: Sizes, channels: Sequence[int], features: int, **shape: Any) -> None:
        cells = -(-shape["max_length"] // 2 ** len(channels))
        encoder = Convolutions([sizes["embedding"], *channels], cells, 2 * sizes["latent"])
        super().__init__(sizes, encoder=encoder, **shape)
        self.decoder = HybridDecoder(sizes, channels, features, cells, **shape)


@dataclass(frozen=True, kw_only=True)
class HybridSettings(VariationalSettings):
    """The convolutions and the schedule are from the authors' code; the other sizes are ours."""

    embedding: PositiveInt = 64
    hidden: PositiveInt = 1000
    latent: PositiveInt = 100
    channels: settings.Sizes = (128, 256, 512)
    features: PositiveInt = 200
    auxiliary_weight: NonNegativeFloat = 0.2  # alpha; the authors try 0.1 to 1
    kl_start: settings.Weight = 0.001
    kl_delay: NonNegativeInt = 1000
    kl_steps: NonNegativeInt = 7000


@keras.saving.register_keras_serializable("zoo")
class HybridVAE(VAE):
    family_name = "hybrid-vae"
    defaults = HybridSettings()
    presets = {
        "paper": {},
        "compact": ANNEALED | {"encoder_hidden": 32, "channels": (64, 96), "features": 48, "mle_rate": 0.008},
        "smoke": SMOKE_VAE | {"encoder_hidden": 32, "channels": (8, 8), "features": 8},
    }
    unfit = {"encoder_hidden": "its encoder's widths are `channels`"}
    logged = (*VAE.logged, "auxiliary_loss")

    def auxiliary_loss(self, code: tf.Tensor, ids: tf.Tensor) -> tuple[tf.Tensor, Logs]:
        log_probs = self.auxiliary.log_probs(self.generator.decoder.features(code), ids)
        loss = -tf.reduce_mean(tf.reduce_sum(log_probs, axis=1))
        return self.settings.auxiliary_weight * loss, {"auxiliary_loss": loss}

    def build_generator(self) -> Variational:
        return HybridAutoencoder(self.sizes(), **self.pick("channels", "features"), **vars(self.shape))

    def build_networks(self) -> None:
        super().build_networks()
        self.auxiliary = Words(self.shape, 0, self.settings.features, tied=False)

    def mle_weights(self) -> list[keras.Variable]:
        return [*super().mle_weights(), *self.auxiliary.weights]
