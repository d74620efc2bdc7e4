"""The one mask for tokens after the end, and a loop over time that stops at the longest row."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from zoo.data.vocabulary import END, UNKNOWN

Nest = Any  # a tensor, or tuples of them, with the batch as first axis


def live_mask(ids: tf.Tensor) -> tf.Tensor:
    """Booleans `[batch, time]`: true up to and including each row's first END."""
    positions = tf.range(ids.shape[1])
    first_end = tf.reduce_min(tf.where(tf.equal(ids, END), positions, ids.shape[1]), axis=1)
    return positions <= first_end[:, None]


def scored_mask(ids: tf.Tensor) -> tf.Tensor:
    """The live tokens that have a likelihood: all but those outside the vocabulary."""
    return live_mask(ids) & tf.not_equal(ids, UNKNOWN)


def lengths_of(ids: tf.Tensor) -> tf.Tensor:
    """`[batch]`: the tokens before each row's first END."""
    return tf.reduce_sum(tf.cast(live_mask(ids) & tf.not_equal(ids, END), tf.int32), axis=1)


def rows_of(values: tf.Tensor) -> int | tf.Tensor:
    """The size of the batch. In an export it is a tensor."""
    return values.shape[0] or tf.shape(values)[0]


def reverse(values: tf.Tensor, lengths: tf.Tensor) -> tf.Tensor:
    """The first `lengths` `[batch]` entries of each row of `[batch, time, ...]` backwards, then the rest."""
    time = tf.range(values.shape[1])
    places = tf.where(time < lengths[:, None], lengths[:, None] - 1 - time, time)
    flat = tf.reshape(values, [-1, *values.shape[2:]])
    return tf.gather(flat, places + values.shape[1] * tf.range(rows_of(values))[:, None])


def shift_right(values: tf.Tensor, steps: int = 1) -> tf.Tensor:
    """Delays `[batch, time, ...]` along time, filling with zeros (END, for ids)."""
    padding = [[0, 0], [steps, 0]] + [[0, 0]] * (values.shape.rank - 2)
    return tf.pad(values, padding)[:, : values.shape[1]]


def where_rows(rows: tf.Tensor, chosen: Nest, others: Nest) -> Nest:
    """Each row from `chosen` where `rows` `[batch]` is true, and from `others` where it is not."""
    return tf.nest.map_structure(
        lambda a, b: tf.where(tf.reshape(rows, [-1] + [1] * (a.shape.rank - 1)), a, b), chosen, others
    )


def scan(
    step: Callable[[Nest, tf.Tensor, tf.Tensor], tuple[Nest, Nest]],
    state: Nest,
    inputs: tf.Tensor,
    live: tf.Tensor,
    stride: int = 1,
) -> Nest:
    """Runs `state, output = step(state, inputs[:, t], t)` for as long as any row is `live`.

    Returns the outputs `[batch, time, ...]`, zero past the last step. With a `stride`, it keeps
    only the last output of each run of that many steps.
    """
    length = inputs.shape[1]
    steps = tf.reduce_sum(tf.cast(tf.reduce_any(live, axis=0), tf.int32))
    if inputs.shape[0] is None:  # in ONNX, a loop that stops early returns fewer outputs
        steps = length
    columns = tf.TensorArray(inputs.dtype, length).unstack(_swap_batch_and_time(inputs))
    _, example = step(state, inputs[:, 0], tf.constant(0))  # for its shapes; the compiler drops the work

    slots = -(-length // stride)
    # The gradient of a TensorArray's write copies the whole array at every step, and that of a sum does not.
    adding = stride == 1 and inputs.shape[0] is not None

    def blank(x: tf.Tensor) -> Any:
        if adding:
            return tf.zeros([slots, *x.shape], x.dtype)
        return tf.TensorArray(x.dtype, slots, element_shape=x.shape)

    def body(time: tf.Tensor, state: Nest, outputs: Nest) -> tuple[tf.Tensor, Nest, Nest]:
        def write(kept: Any, x: tf.Tensor) -> Any:
            return (
                tf.tensor_scatter_nd_add(kept, [[time]], x[None]) if adding else kept.write(time // stride, x)
            )

        state, output = step(state, columns.read(time), time)
        return time + 1, state, tf.nest.map_structure(write, outputs, output)

    def by_row(kept: Any, x: tf.Tensor) -> tf.Tensor:
        stacked = kept if adding else kept.stack()
        return _swap_batch_and_time(tf.reshape(stacked, [slots, x.shape[0] or -1, *x.shape[1:]]))

    start = (tf.constant(0), state, tf.nest.map_structure(blank, example))
    *_, outputs = tf.while_loop(lambda time, *_: time < steps, body, start, maximum_iterations=length)
    return tf.nest.map_structure(by_row, outputs, example)


def _swap_batch_and_time(values: tf.Tensor) -> tf.Tensor:
    return tf.transpose(values, [1, 0, *range(2, values.shape.rank)])
