"""Small building blocks, in forms that XLA runs fast and that convert to ONNX inside a loop."""

from typing import Any

import keras
import tensorflow as tf

from zoo.data.vocabulary import END, UNKNOWN, TextShape
from zoo.decoding.choice import pick
from zoo.ops.packing import map_live
from zoo.ops.sequences import scan, scored_mask

NEVER = -1e9  # a logit that is never chosen; -inf would give NaN in ONNX Runtime


def normal(stddev: float = 0.1) -> Any:
    """The initializer of SeqGAN and LeakGAN."""
    return keras.initializers.RandomNormal(stddev=stddev)


def affine(inputs: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor) -> tf.Tensor:
    return tf.matmul(inputs, kernel) + bias


def unit(vectors: tf.Tensor) -> tf.Tensor:
    """Scaled to length 1 along the last axis; a zero vector stays zero."""
    return vectors * tf.math.rsqrt(tf.reduce_sum(vectors * vectors, axis=-1, keepdims=True) + 1e-12)


class LSTM(keras.layers.Layer):
    """One LSTM layer. Its state is `(hidden, memory)`, and its gates are in Keras's order."""

    def __init__(self, inputs: int, units: int, name: str) -> None:
        super().__init__(name=name)
        self.units = units
        self.kernel = self.add_weight((inputs, 4 * units), normal(min(0.1, inputs**-0.5)))
        self.recurrent_kernel = self.add_weight((units, 4 * units), normal(min(0.1, units**-0.5)))
        self.bias = self.add_weight((4 * units,), "zeros")
        self.built = True

    def zero_state(self, batch_size: int | tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        return tf.zeros([batch_size, self.units]), tf.zeros([batch_size, self.units])

    def step(self, state: tuple[tf.Tensor, tf.Tensor], inputs: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        return _recur(state, affine(inputs, self.kernel, self.bias), self.recurrent_kernel)

    def unroll(self, inputs: tf.Tensor, live: tf.Tensor) -> tf.Tensor:
        """Hidden states `[batch, time, units]` from the zero state. Only the `live` ones mean anything."""
        recurrent_kernel = tf.convert_to_tensor(self.recurrent_kernel)  # or each step would save a copy

        def step(state: tuple[tf.Tensor, tf.Tensor], gates: tf.Tensor, _: tf.Tensor) -> tuple[Any, tf.Tensor]:
            state = _recur(state, gates, recurrent_kernel)
            return state, state[0]

        gates = map_live(affine, [inputs], live, [self.kernel, self.bias])
        return scan(step, self.zero_state(inputs.shape[0]), gates, live)


def _recur(
    state: tuple[tf.Tensor, tf.Tensor], gates: tf.Tensor, kernel: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor]:
    hidden, memory = state
    admit, keep, candidate, show = tf.split(affine(hidden, kernel, gates), 4, axis=1)
    memory = tf.sigmoid(keep) * memory + tf.sigmoid(admit) * tf.tanh(candidate)
    return tf.sigmoid(show) * tf.tanh(memory), memory


class Words(keras.layers.Layer):
    """A generator's two ends: tokens to vectors, and vectors of width `outputs` to logits.

    If `tied`, both use one matrix. UNKNOWN is never written, nor END before the minimum length.
    """

    def __init__(self, shape: TextShape, embedding: int, outputs: int, tied: bool) -> None:
        super().__init__(name="words")
        self.shape = shape
        self.embedding = self.add_weight((shape.vocabulary_size, embedding), normal())
        self.kernel = None if tied else self.add_weight((shape.vocabulary_size, outputs), normal())
        self.bias = self.add_weight((shape.vocabulary_size,), "zeros")
        self.built = True

    def embed(self, ids: tf.Tensor) -> tf.Tensor:
        return tf.gather(self.embedding, ids)

    def logits(self, outputs: tf.Tensor, position: tf.Tensor) -> tf.Tensor:
        return self._logits(outputs, position, *self._output_weights())

    def log_probs(self, outputs: tf.Tensor, ids: tf.Tensor) -> tf.Tensor:
        """Of `ids` `[batch, time]` given `outputs` `[batch, time, width]`, projecting no padding."""

        def of_rows(
            outputs: tf.Tensor, position: tf.Tensor, ids: tf.Tensor, *weights: tf.Tensor
        ) -> tf.Tensor:
            logits = self._logits(outputs, position, *weights)
            return pick(logits, ids) - tf.reduce_logsumexp(logits, axis=1)

        def slope(
            result: tf.Tensor, outputs: tf.Tensor, position: tf.Tensor, ids: tf.Tensor, *weights: Any
        ) -> Any:
            """The gradient is `one_hot - softmax`, and the result gives the softmax's normaliser."""
            logits = self._logits(outputs, position, *weights)
            softmax = tf.exp(logits - (pick(logits, ids) - result)[:, None])
            return tf.reduce_sum(
                logits * tf.stop_gradient(tf.one_hot(ids, logits.shape[1]) - softmax), axis=1
            )

        positions = tf.broadcast_to(tf.range(ids.shape[1]), ids.shape)
        return map_live(
            of_rows, [outputs, positions, ids], scored_mask(ids), self._output_weights(), slope=slope
        )

    def _output_weights(self) -> list[tf.Tensor]:
        return [self.embedding if self.kernel is None else self.kernel, self.bias]

    def _logits(
        self, outputs: tf.Tensor, position: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor
    ) -> tf.Tensor:
        never, early = (NEVER * tf.one_hot(id_, self.shape.vocabulary_size) for id_ in (UNKNOWN, END))
        too_soon = tf.cast(position < self.shape.min_length, tf.float32)[:, None]
        return tf.matmul(outputs, kernel, transpose_b=True) + (bias + never) + too_soon * early
