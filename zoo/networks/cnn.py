"""The body of SeqGAN's discriminator: valid convolutions, ReLU, a maximum over time and a highway layer.

Tokens after the end are zero vectors. The features come in two equal forms: a whole batch at once,
and one token at a time for generators that read them as they write.
"""

import functools
from collections.abc import Sequence

import keras
import numpy as np
import tensorflow as tf

from zoo.data.vocabulary import TextShape
from zoo.networks.critic import Body, Text
from zoo.networks.layers import NEVER, affine, normal
from zoo.ops import pace
from zoo.ops.packing import map_live, max_live
from zoo.ops.products import product
from zoo.ops.sequences import live_mask, scan
from zoo.ops.windows import winners_gradients

Windows = tuple[tf.Tensor, ...]


class CNNFeatures(Body):
    """`filters[i]` filters of width `widths[i]`. One wider than the text sees it padded with zeros.

    With several `views`, the embedding is cut into that many, and the filters read each on its own.
    """

    def __init__(
        self, shape: TextShape, embedding: int, widths: Sequence[int], filters: Sequence[int], views: int = 1
    ) -> None:
        super().__init__(name="features")
        self.groups = tuple(zip(widths, filters, strict=True))
        self.size, self.views, depth = sum(filters), views, embedding // views
        self.last_starts = np.repeat([max(shape.max_length - width, 0) for width in widths], filters)
        self.embedding = self.add_weight(
            (shape.vocabulary_size, embedding), keras.initializers.RandomUniform(-1, 1)
        )
        self.kernels = [
            self.add_weight((depth, width * count), normal((width * depth) ** -0.5))
            for width, count in self.groups
        ]
        self.bias = self.add_weight((self.size,), keras.initializers.Constant(0.1))
        self.highway_kernel = self.add_weight((self.size, 2 * self.size), "glorot_uniform")
        self.highway_bias = self.add_weight((2 * self.size,), "zeros")
        self.built = True

    def read(self, embedded: Text) -> tf.Tensor:
        return self._highway(self._pool(embedded.tokens, embedded.live))

    def _pool(self, embedded: tf.Tensor, live: tf.Tensor) -> tf.Tensor:
        """Each filter's best window. Only windows that start on a token are computed."""
        (batch, length, _), views, depth = embedded.shape, self.views, self.kernels[0].shape[0]
        reach = max(width for width, _ in self.groups)
        table = tf.pad(tf.where(live[..., None], embedded, 0.0), [[0, 0], [0, reach], [0, 0]])
        firsts = tf.range(batch)[:, None] * (length + reach) + tf.range(length)
        kernels = [  # each [width * depth, count], to multiply a window laid flat
            tf.reshape(tf.transpose(tf.reshape(kernel, [depth, width, count]), [1, 0, 2]), [-1, count])
            for kernel, (width, count) in zip(self.kernels, self.groups, strict=True)
        ]

        def convolve(first: tf.Tensor, table: tf.Tensor, *kernels: tf.Tensor) -> tf.Tensor:
            windows = tf.transpose(tf.gather(table, first[:, None] + tf.range(reach)), [0, 2, 1, 3])
            windows = tf.reshape(windows, [-1, reach * depth])
            scores = tf.concat([product(windows[:, : kernel.shape[0]], kernel) for kernel in kernels], axis=1)
            overhang = self._past_last_start(first % (length + reach))[:, None]
            return tf.reshape(tf.reshape(scores, [-1, views, self.size]) + overhang, [-1, views * self.size])

        weights = [tf.reshape(table, [-1, views, depth]), *kernels]
        shortcut = winners_gradients if views == 1 else None  # views are too narrow to gain by it
        best = max_live(convolve, [firsts], live, weights, -(-pace.CHUNK // views), shortcut)
        lengths = tf.repeat(tf.reduce_sum(tf.cast(live, tf.int32), axis=1), views)
        return self._or_padding(tf.reshape(best, [-1, self.size]), lengths)

    def _or_padding(self, best: tf.Tensor, length: tf.Tensor) -> tf.Tensor:
        """A window of padding alone scores 0, wherever one fits after `length` `[batch]` tokens."""
        return tf.maximum(best, self._past_last_start(length))

    def _past_last_start(self, start: tf.Tensor) -> tf.Tensor:
        """`[n, size]`: NEVER for the windows at `start` `[n]` that would overhang the maximum length."""
        return NEVER * tf.cast(start[:, None] > self.last_starts.astype(np.int32), tf.float32)

    def _highway(self, pooled: tf.Tensor) -> tf.Tensor:
        plain = tf.nn.relu(pooled + self.bias)
        gate, changed = tf.split(affine(plain, self.highway_kernel, self.highway_bias), 2, axis=1)
        return plain + tf.sigmoid(gate) * (tf.nn.relu(changed) - plain)

    # The incremental form keeps, for each width, `[batch, width * count]`. Slot k holds the sum so far
    # of the window that began k tokens ago, except the last slot: the best of the complete windows.

    def no_windows(self, batch_size: int | tf.Tensor) -> Windows:
        return tuple(tf.fill([batch_size, width * count], NEVER) for width, count in self.groups)

    def extend(self, windows: Windows, token: tf.Tensor, position: tf.Tensor) -> Windows:
        """Adds `token` `[batch]`, at `position`, to the windows that cover it."""
        embedded = tf.gather(self.embedding, token)
        fresh = tf.split(self._past_last_start(position), [count for _, count in self.groups], axis=1)
        extended = []
        for old, kernel, new, (_, count) in zip(windows, self.kernels, fresh, self.groups, strict=True):
            sums = affine(embedded, kernel, tf.concat([new, old[:, :-count]], axis=1))
            best = tf.maximum(sums[:, -count:], old[:, -count:])
            extended.append(tf.concat([sums[:, :-count], best], axis=1))
        return tuple(extended)

    def of_windows(self, windows: Windows, length: tf.Tensor) -> tf.Tensor:
        """The features of prefixes of `length` `[batch]` tokens."""
        return self._highway(self._best(windows, length))

    def _best(self, windows: Windows, length: tf.Tensor) -> tf.Tensor:
        best = [
            functools.reduce(tf.maximum, tf.split(sums, width, axis=1))
            for sums, (width, _) in zip(windows, self.groups, strict=True)
        ]
        return self._or_padding(tf.concat(best, axis=1), length)

    def of_prefixes(self, ids: tf.Tensor) -> tf.Tensor:
        """Features `[batch, time + 1, size]` of the first 0, 1, ... tokens; constant after the end."""
        batch, length = ids.shape
        live = live_mask(ids)

        def step(windows: Windows, token: tf.Tensor, time: tf.Tensor) -> tuple[Windows, tf.Tensor]:
            position = tf.fill([batch], time)
            windows = self.extend(windows, token, position)
            return windows, self._best(windows, position + 1)

        features = map_live(self._highway, [scan(step, self.no_windows(batch), ids, live)], live)
        last = tf.reduce_sum(tf.cast(live, tf.int32), axis=1, keepdims=True) - 1
        features = tf.gather(features, tf.minimum(tf.range(length), last), batch_dims=1)
        empty = self.of_windows(self.no_windows(1), tf.zeros([1], tf.int32))
        return tf.concat([tf.tile(empty[None], [batch, 1, 1]), features], axis=1)
