"""Doing work on live rows only, with static shapes.

Most of a padded batch is padding. These functions gather the live rows into chunks of a fixed size
and loop over just as many chunks as there are, so one XLA program serves every mix of lengths.
"""

from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf

CHUNK = 192


def pack(live: tf.Tensor, size: int) -> tuple[tf.Tensor, tf.Tensor]:
    """The indices of the true entries of `live` `[n]`, padded to `size` with `n`, and their count."""
    rows = live.shape[0]
    ranks = tf.cumsum(tf.cast(live, tf.int32))
    slots = tf.where(live, ranks - 1, size)
    return tf.tensor_scatter_nd_update(tf.fill([size + 1], rows), slots[:, None], tf.range(rows))[:-1], ranks[-1]


def fold_live(step: Callable[[Any, tf.Tensor, tf.Tensor], Any], carry: Any, live: tf.Tensor, chunk: int) -> Any:
    """Runs `carry = step(carry, rows, real)` over chunks of the live rows' indices.

    The last chunk is filled with the first live row, which `real` marks as false.
    """
    total = live.shape[0]
    chunk = min(chunk, total)
    order, count = pack(live, -(-total // chunk) * chunk)
    order = tf.reshape(order, [-1, chunk])

    def body(index: tf.Tensor, carry: Any) -> tuple[tf.Tensor, Any]:
        real = order[index] < total
        return index + 1, step(carry, tf.where(real, order[index], order[0, 0]), real)

    return tf.while_loop(lambda index, _: index * chunk < count, body, (tf.constant(0), carry))[1]


def map_live(
    function: Callable[..., tf.Tensor],
    inputs: Sequence[tf.Tensor],
    live: tf.Tensor,
    weights: Sequence[tf.Tensor] = (),
    chunk: int = CHUNK,
    slope: Callable[..., tf.Tensor] | None = None,
) -> tf.Tensor:
    """`function(*inputs, *weights)` at the `live` positions, and zeros elsewhere.

    The inputs' leading axes are those of `live`; `function` sees them flattened and must treat rows
    independently. Gradients reach the inputs and the `weights`, and nothing else that it reads.
    They are computed chunk by chunk too, so no `[rows, vocabulary]` tensor is ever kept. That
    runs `function` again, unless `slope(result, *inputs, *weights)` has the same gradient for less.
    """
    outer, flags = live.shape, tf.reshape(live, [-1])
    flat = [tf.reshape(x, [flags.shape[0], *x.shape[outer.rank :]]) for x in inputs]

    @tf.custom_gradient
    def mapped(*tensors: tf.Tensor) -> tuple[tf.Tensor, Callable[..., Any]]:
        columns, shared = tensors[: len(flat)], tensors[len(flat) :]
        floats = [at for at, tensor in enumerate(tensors) if tensor.dtype.is_floating]

        def arguments(rows: tf.Tensor) -> list[tf.Tensor]:
            return [*(tf.gather(column, rows) for column in columns), *shared]

        def forward(result: tf.Tensor, rows: tf.Tensor, real: tf.Tensor) -> tf.Tensor:
            return tf.tensor_scatter_nd_add(result, rows[:, None], _keep(function(*arguments(rows)), real))

        def gradient(upstream: tf.Tensor, variables: Sequence[Any] = ()) -> Any:
            def backward(sums: list[tf.Tensor], rows: tf.Tensor, real: tf.Tensor) -> list[tf.Tensor]:
                given = arguments(rows)
                sources = [given[at] for at in floats]
                with tf.GradientTape(watch_accessed_variables=False) as tape:
                    tape.watch(sources)
                    output = slope(tf.gather(result, rows), *given) if slope else function(*given)
                parts = tape.gradient(output, sources, _keep(tf.gather(upstream, rows), real), "zero")
                return [
                    tf.tensor_scatter_nd_add(total, rows[:, None], part) if at < len(flat) else total + part
                    for at, total, part in zip(floats, sums, map(tf.convert_to_tensor, parts), strict=True)
                ]

            sums = fold_live(backward, [tf.zeros_like(tensors[at]) for at in floats], flags, chunk)
            gradients = [dict(zip(floats, sums, strict=True)).get(at) for at in range(len(tensors))]
            return (gradients, [None] * len(variables)) if variables else gradients

        example = function(*arguments(tf.zeros([1], tf.int32)))  # for its shape; the compiler drops the work
        empty = tf.zeros([flags.shape[0], *example.shape[1:]], example.dtype)
        result = fold_live(forward, empty, flags, chunk)
        return result, gradient

    rows = mapped(*flat, *map(tf.convert_to_tensor, weights))
    return tf.reshape(rows, [*outer, *rows.shape[1:]])


def _keep(values: tf.Tensor, real: tf.Tensor) -> tf.Tensor:
    return tf.where(tf.reshape(real, [-1] + [1] * (values.shape.rank - 1)), values, 0.0)
