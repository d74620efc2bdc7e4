"""Small building blocks, in forms that XLA runs fast and that convert to ONNX inside a loop."""

from collections.abc import Callable
from typing import Any, ClassVar, Self

import keras
import tensorflow as tf

from zoo.data.vocabulary import END, UNKNOWN, TextShape
from zoo.decoding.choice import pick
from zoo.ops.packing import map_live
from zoo.ops.products import product
from zoo.ops.sequences import rows_of, scan, scored_mask

NEVER = -1e9  # a logit that is never chosen; -inf would give NaN in ONNX Runtime
BARRED = -1  # as a position, it keeps a generator from ending there


def normal(stddev: float = 0.1) -> Any:
    """The initializer of SeqGAN and LeakGAN."""
    return keras.initializers.RandomNormal(stddev=stddev)


def affine(inputs: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor) -> tf.Tensor:
    return product(inputs, kernel) + bias


def unit(vectors: tf.Tensor) -> tf.Tensor:
    """Scaled to length 1 along the last axis; a zero vector stays zero."""
    return vectors * tf.math.rsqrt(tf.reduce_sum(vectors * vectors, axis=-1, keepdims=True) + 1e-12)


def embed(tokens: tf.Tensor, table: tf.Tensor) -> tf.Tensor:
    """Ids are looked up, and distributions over the vocabulary give their mean row."""
    return tf.gather(table, tokens) if tf.as_dtype(tokens.dtype).is_integer else _project(tokens, table)


def _project(values: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
    """Along the last axis, as one matrix product. Only the batch's size may be unknown."""
    flat = product(tf.reshape(values, [-1, values.shape[-1]]), kernel)
    return tf.reshape(flat, [-1, *values.shape[1:-1], kernel.shape[1]])


class Dense(keras.layers.Layer):
    """Its weights have a variance of `gain` over the number of inputs."""

    def __init__(self, inputs: int, outputs: int, gain: float = 1.0) -> None:
        super().__init__()
        self.kernel = self.add_weight((inputs, outputs), normal((gain / inputs) ** 0.5))
        self.bias = self.add_weight((outputs,), "zeros")
        self.built = True

    def apply(self, values: tf.Tensor) -> tf.Tensor:
        return _project(values, self.kernel) + self.bias


def standardize(values: tf.Tensor, axis: int, epsilon: float = 1e-6) -> tf.Tensor:
    centred = values - tf.reduce_mean(values, axis, keepdims=True)
    return centred * tf.math.rsqrt(tf.reduce_mean(centred * centred, axis, keepdims=True) + epsilon)


class LayerNorm(keras.layers.Layer):
    def __init__(self, width: int, epsilon: float = 1e-6) -> None:
        super().__init__()
        self.epsilon = epsilon
        self.scale, self.shift = self.add_weight((width,), "ones"), self.add_weight((width,), "zeros")
        self.built = True

    def apply(self, values: tf.Tensor) -> tf.Tensor:
        return standardize(values, -1, self.epsilon) * self.scale + self.shift


State = tuple[tf.Tensor, ...]


class Recurrent(keras.layers.Layer):
    """One recurrent layer. Its state has `parts`, of which the first is its output."""

    gates: ClassVar[int]
    parts: ClassVar[int]

    def __init__(self, inputs: int, units: int, name: str) -> None:
        super().__init__(name=name)
        self.units, width = units, self.gates * units
        self.kernel = self.add_weight((inputs, width), normal(min(0.1, inputs**-0.5)))
        self.recurrent_kernel = self.add_weight((units, width), normal(min(0.1, units**-0.5)))
        self.bias = self.add_weight((width,), "zeros")
        self.built = True

    def recur(self, state: State, gates: tf.Tensor, kernel: tf.Tensor) -> State:
        """`gates` holds the input's share of each."""
        raise NotImplementedError

    def zero_state(self, batch_size: int | tf.Tensor) -> State:
        return tuple(tf.zeros([batch_size, self.units]) for _ in range(self.parts))

    def step(self, state: State, inputs: tf.Tensor) -> State:
        return self.recur(state, affine(inputs, self.kernel, self.bias), self.recurrent_kernel)

    def unroll(self, inputs: tf.Tensor, live: tf.Tensor, first: State | None = None) -> tf.Tensor:
        """Outputs `[batch, time, units]`, from the `first` state or zeros. Only `live` ones count."""
        recurrent_kernel = tf.convert_to_tensor(self.recurrent_kernel)  # or each step would save a copy

        def step(state: State, gates: tf.Tensor, _: tf.Tensor) -> tuple[Any, tf.Tensor]:
            state = self.recur(state, gates, recurrent_kernel)
            return state, state[0]

        if inputs.shape[0] is None:  # in an export
            gates = _project(inputs, self.kernel) + self.bias
        else:
            gates = map_live(affine, [inputs], live, [self.kernel, self.bias])
        return scan(step, first or self.zero_state(rows_of(inputs)), gates, live)


class LSTM(Recurrent):
    """Its gates are in Keras's order, as are the GRU's."""

    gates, parts = 4, 2

    def recur(self, state: State, gates: tf.Tensor, kernel: tf.Tensor) -> State:
        hidden, memory = state
        admit, keep, candidate, show = tf.split(affine(hidden, kernel, gates), 4, axis=1)
        memory = tf.sigmoid(keep) * memory + tf.sigmoid(admit) * tf.tanh(candidate)
        return tf.sigmoid(show) * tf.tanh(memory), memory


class GRU(Recurrent):
    gates, parts = 3, 1

    def recur(self, state: State, gates: tf.Tensor, kernel: tf.Tensor) -> State:
        new, old = tf.split(gates, 3, axis=1), tf.split(product(state[0], kernel), 3, axis=1)
        keep, reset = tf.sigmoid(new[0] + old[0]), tf.sigmoid(new[1] + old[1])
        return (keep * state[0] + (1 - keep) * tf.tanh(new[2] + reset * old[2]),)


UNITS: dict[str, type[Recurrent]] = {"lstm": LSTM, "gru": GRU}


class Words(keras.layers.Layer):
    """A generator's two ends: tokens to vectors, and vectors of width `outputs` to logits.

    If `tied`, both use one matrix. UNKNOWN is never written, nor END before the minimum length.
    """

    def __init__(self, shape: TextShape, embedding: int, outputs: int, tied: bool) -> None:
        super().__init__(name="words")
        self.shape = shape
        self.embedding: Any = (
            self.add_weight((shape.vocabulary_size, embedding), normal()) if embedding else None
        )
        self.kernel = None if tied else self.add_weight((shape.vocabulary_size, outputs), normal())
        self.bias = self.add_weight((shape.vocabulary_size,), "zeros")
        self.built = True

    def embed(self, tokens: tf.Tensor) -> tf.Tensor:
        return embed(tokens, self.embedding)

    def logits(self, outputs: tf.Tensor, position: tf.Tensor) -> tf.Tensor:
        return self._logits(outputs, position, *self._output_weights())

    def all_logits(self, outputs: tf.Tensor) -> tf.Tensor:
        """At every position of `outputs` `[batch, time, width]`."""
        batch, length, width = outputs.shape
        logits = self.logits(tf.reshape(outputs, [-1, width]), tf.tile(tf.range(length), [batch]))
        return tf.reshape(logits, [batch, length, -1])

    def reduce(
        self, function: Callable[..., tf.Tensor], outputs: tf.Tensor, live: tf.Tensor, *columns: tf.Tensor
    ) -> tf.Tensor:
        """`function(logits, *columns)` at each `live` position. Each column is `[batch, time]`."""

        def of_rows(outputs: tf.Tensor, position: tf.Tensor, *rest: tf.Tensor) -> tf.Tensor:
            return function(self._logits(outputs, position, *rest[-2:]), *rest[:-2])

        positions = tf.broadcast_to(tf.range(live.shape[1]), live.shape)
        return map_live(of_rows, [outputs, positions, *columns], live, self._output_weights())

    def compare(
        self,
        function: Callable[..., tf.Tensor],
        outputs: tf.Tensor,
        other: Self,
        theirs: tf.Tensor,
        live: tf.Tensor,
    ) -> tf.Tensor:
        """`function(logits, the other's logits)` at each `live` position. No gradient reaches the other."""

        def of_rows(logits: tf.Tensor, row: tf.Tensor) -> tf.Tensor:
            return function(logits, tf.stop_gradient(other.logits(tf.gather(flat, row), row % live.shape[1])))

        flat = tf.stop_gradient(tf.reshape(theirs, [-1, theirs.shape[2]]))
        return self.reduce(of_rows, outputs, live, tf.reshape(tf.range(flat.shape[0]), live.shape))

    def log_probs(
        self, outputs: tf.Tensor, ids: tf.Tensor, may_end: Any = True, wanted: Any = True
    ) -> tf.Tensor:
        """Of `ids` `[batch, time]` given `outputs` `[batch, time, width]`, projecting no padding.

        END is barred where `may_end` is false, and only the `wanted` tokens are scored.
        """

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

        positions = tf.broadcast_to(tf.where(may_end, tf.range(ids.shape[1]), BARRED), ids.shape)
        return map_live(
            of_rows, [outputs, positions, ids], scored_mask(ids) & wanted, self._output_weights(), slope=slope
        )

    def _output_weights(self) -> list[tf.Tensor]:
        return [self.embedding if self.kernel is None else self.kernel, self.bias]

    def _logits(
        self, outputs: tf.Tensor, position: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor
    ) -> tf.Tensor:
        never, early = (NEVER * tf.one_hot(id_, self.shape.vocabulary_size) for id_ in (UNKNOWN, END))
        too_soon = tf.cast(position < self.shape.min_length, tf.float32)
        logits = product(outputs, kernel, transposed=True) + (bias + never)
        if outputs.shape[0] is None:  # an export fuses nothing, so it changes the one column alone
            rows = tf.range(tf.shape(position)[0])
            return tf.tensor_scatter_nd_add(
                logits, tf.stack([rows, 0 * rows + END], axis=1), NEVER * too_soon
            )
        return logits + too_soon[:, None] * early
