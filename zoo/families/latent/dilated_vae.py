"""The dilated-CNN VAE. Yang, Hu, Salakhutdinov and Berg-Kirkpatrick, ICML 2017, arXiv:1702.08139.

The decoder is a stack of causal dilated convolutions, and the code joins every input. It sees only
`1 + 2 sum(dilations)` tokens, so what lies further back must come through the code.

    block: x + conv_1(relu(conv_3,dilated(relu(conv_1(relu(x))))))

The paper also starts the encoder from a language model, which we leave out.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import keras
import tensorflow as tf
from pydantic import NonNegativeInt, PositiveInt
from pydantic.dataclasses import dataclass

from zoo.data.vocabulary import END
from zoo.decoding.cell import LatentCell
from zoo.families import settings
from zoo.families.latent.vae import ANNEALED, SMOKE_VAE, VAE, VariationalSettings
from zoo.networks.autoencoder import Sizes
from zoo.networks.layers import Dense, Words
from zoo.networks.recurrent import at_every_position
from zoo.networks.variational import Variational
from zoo.ops.noise import Noise, dropout
from zoo.ops.sequences import rows_of, shift_right


class Block(keras.layers.Layer):
    def __init__(self, outer: int, inner: int, dilation: int, gain: float) -> None:
        super().__init__()
        self.inner, self.dilation = inner, dilation
        self.narrow, self.mix = Dense(outer, inner, gain=2), Dense(3 * inner, inner, gain=2)
        self.widen = Dense(inner, outer, gain)
        self.built = True

    def _narrowed(self, values: tf.Tensor) -> tf.Tensor:
        return tf.nn.relu(self.narrow.apply(tf.nn.relu(values)))

    def _mixed(self, taps: list[tf.Tensor]) -> tf.Tensor:
        return self.widen.apply(tf.nn.relu(self.mix.apply(tf.concat(taps, axis=-1))))

    def apply(self, values: tf.Tensor) -> tf.Tensor:
        """At every position of `[batch, time, outer]`."""
        inner = self._narrowed(values)
        return values + self._mixed([shift_right(inner, back * self.dilation) for back in (2, 1, 0)])

    def step(self, past: tf.Tensor, values: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """At one. `past` `[batch, 2 dilation, inner]` holds the narrowed inputs before it."""
        inner = self._narrowed(values)
        values += self._mixed([past[:, 0], past[:, self.dilation], inner])
        return tf.concat([past[:, 1:], inner[:, None]], axis=1), values


class State(NamedTuple):
    output: tf.Tensor
    pasts: tuple[tf.Tensor, ...]
    code: tf.Tensor


class DilatedDecoder(LatentCell):
    def __init__(self, sizes: Sizes, dilations: Sequence[int], **shape: Any) -> None:
        super().__init__(sizes["latent"], conditional=False, **shape)
        outer, self.dropout = sizes["hidden"], sizes["dropout"]
        self.words = Words(self.shape, sizes["embedding"], outer, sizes["tied"])
        self.first = Dense(sizes["embedding"] + self.latent, outer)
        self.blocks = [Block(outer, -(-outer // 2), dilation, 1 / len(dilations)) for dilation in dilations]

    def start(self, code: tf.Tensor) -> State:
        pasts = tuple(tf.zeros([rows_of(code), 2 * block.dilation, block.inner]) for block in self.blocks)
        return self._read(pasts, code, tf.fill([rows_of(code)], END))

    def logits(self, state: State, position: tf.Tensor) -> tf.Tensor:
        return self.words.logits(state.output, position)

    def advance(self, state: State, token: tf.Tensor, position: tf.Tensor) -> State:
        return self._read(state.pasts, state.code, token)

    def _read(self, pasts: Sequence[tf.Tensor], code: tf.Tensor, token: tf.Tensor) -> State:
        values, kept = self.first.apply(tf.concat([self.words.embed(token), code], axis=1)), []
        for block, past in zip(self.blocks, pasts, strict=True):
            past, values = block.step(past, values)
            kept.append(past)
        return State(values, tuple(kept), code)

    def outputs(
        self, code: tf.Tensor, ids: tf.Tensor, live: tf.Tensor, noise: Noise | None = None
    ) -> tf.Tensor:
        words = dropout(self.words.embed(shift_right(ids)), self.dropout, noise, "inputs")
        values = self.first.apply(at_every_position(words, code))
        for block in self.blocks:
            values = block.apply(values)
        return dropout(values, self.dropout, noise, "outputs")


class DilatedAutoencoder(Variational):
    kind = "dilated-vae"

    def __init__(self, sizes: Sizes, dilations: Sequence[int], **shape: Any) -> None:
        super().__init__(sizes, **shape)
        self.decoder = DilatedDecoder(sizes, dilations, **shape)


@dataclass(frozen=True, kw_only=True)
class DilatedSettings(VariationalSettings):
    """The paper's LCNN, as we recall it."""

    embedding: PositiveInt = 512
    hidden: PositiveInt = 1024  # outside the blocks; inside they have half
    encoder_hidden: PositiveInt = 1024
    dilations: settings.Sizes = (1, 2, 4, 8, 16, 1, 2, 4, 8, 16)
    kl_start: settings.Weight = 0.01
    kl_steps: NonNegativeInt = 40_000  # ours


@keras.saving.register_keras_serializable("zoo")
class DilatedVAE(VAE):
    family_name = "dilated-vae"
    defaults = DilatedSettings()
    presets = {  # on short sentences only a very small field limits the decoder
        "paper": {},
        "compact": ANNEALED | {"dilations": (1, 2), "mle_rate": 0.006},
        "smoke": SMOKE_VAE | {"dilations": (1, 2)},
    }

    def build_generator(self) -> Variational:
        return DilatedAutoencoder(self.sizes(), self.settings.dilations, **vars(self.shape))
