"""A decoder that expands its code into a feature for each position, and an autoencoder built on one.

On a small corpus an LSTM autoencoder memorises sentences, and brings back under half of a new one. The keyed
pair, which is ours, binds each token to its position by multiplying with a learned key (Plate 1995):

    code = sum_t key_t * W e(x_t)          feature_t = V (key'_t * code)
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from zoo.data.vocabulary import END, TextShape
from zoo.decoding.cell import LatentCell
from zoo.decoding.choice import pick
from zoo.networks.layers import LSTM, Dense, Words, unit
from zoo.ops.noise import Noise, dropout
from zoo.ops.sequences import Nest, live_mask, rows_of, shift_right

_BRISK = 3  # keys are stored this much smaller, so that they learn as fast as the layers do


class State(NamedTuple):
    lstm: Nest
    features: tf.Tensor


class PositionalLSTM(LatentCell):
    """It reads each position's feature, of this `width`, beside the token before it."""

    def __init__(self, sizes: Mapping[str, Any], width: int, **shape: int) -> None:
        super().__init__(sizes["latent"], conditional=False, **shape)
        self.dropout = sizes["dropout"]
        self.words = Words(self.shape, sizes["embedding"], sizes["hidden"], sizes["tied"])
        self.lstm = LSTM(sizes["embedding"] + width, sizes["hidden"], "lstm")

    def features(self, code: tf.Tensor) -> tf.Tensor:
        """`[batch, max_length, width]`."""
        raise NotImplementedError

    def output_of(self, hidden: tf.Tensor, features: tf.Tensor) -> tf.Tensor:
        return hidden

    def start(self, code: tf.Tensor) -> State:
        blank, rows = State(self.lstm.zero_state(rows_of(code)), self.features(code)), [rows_of(code)]
        return self.advance(blank, tf.fill(rows, END), tf.fill(rows, -1))

    def logits(self, state: State, position: tf.Tensor) -> tf.Tensor:
        return self.words.logits(self.output_of(state.lstm[0], pick(state.features, position)), position)

    def advance(self, state: State, token: tf.Tensor, position: tf.Tensor) -> State:
        ahead = pick(state.features, tf.minimum(position + 1, self.shape.max_length - 1))
        return state._replace(lstm=self.lstm.step(state.lstm, tf.concat([self.words.embed(token), ahead], 1)))

    def outputs(
        self, code: tf.Tensor, ids: tf.Tensor, live: tf.Tensor, noise: Noise | None = None
    ) -> tf.Tensor:
        words, features = (
            dropout(self.words.embed(shift_right(ids)), self.dropout, noise, "inputs"),
            self.features(code),
        )
        hidden = self.lstm.unroll(tf.concat([words, features], axis=2), live)
        return dropout(self.output_of(hidden, features), self.dropout, noise, "outputs")


def _keys(layer: keras.layers.Layer, length: int, width: int) -> keras.Variable:
    """The encoder's and the decoder's start alike."""
    keys = layer.add_weight((length, width), "zeros")
    keys.assign(np.random.RandomState(0).choice([-1, 1], (length, width)) / _BRISK)
    return keys


class KeyedEncoder(keras.layers.Layer):
    def __init__(self, sizes: Mapping[str, Any], shape: TextShape) -> None:
        super().__init__()
        self.widen, self.keys = (
            Dense(sizes["embedding"], sizes["latent"]),
            _keys(self, shape.max_length, sizes["latent"]),
        )
        self.built = True

    def read(self, embedded: tf.Tensor, ids: tf.Tensor) -> tf.Tensor:
        bound = self.widen.apply(_BRISK * unit(embedded)) * self.keys
        return tf.reduce_sum(bound * tf.cast(live_mask(ids), tf.float32)[..., None], axis=1)


class KeyedDecoder(PositionalLSTM):
    """A gate lets the feature through to the output, so with tied words it can name a rare word."""

    def __init__(self, sizes: Mapping[str, Any], shape: TextShape) -> None:
        super().__init__(sizes, hidden := sizes["hidden"], **vars(shape))
        self.keys = _keys(self, shape.max_length, self.latent)
        self.narrow, self.gate = Dense(self.latent, hidden, gain=0.1), Dense(hidden, hidden, gain=0.1)

    def features(self, code: tf.Tensor) -> tf.Tensor:
        return self.narrow.apply(code[:, None] * (_BRISK * self.keys))

    def output_of(self, hidden: tf.Tensor, features: tf.Tensor) -> tf.Tensor:
        return hidden + 2 * tf.sigmoid(self.gate.apply(hidden)) * features
