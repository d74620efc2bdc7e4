"""Doing work on live rows only, with static shapes.

Most of a padded batch is padding. These functions gather the live rows into chunks of a fixed size
and loop over just as many chunks as there are, so one XLA program serves every mix of lengths.
"""

import contextlib
import contextvars
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import tensorflow as tf

from zoo.ops import pace
from zoo.ops.sequences import rows_of, where_rows

_plain = contextvars.ContextVar("plain", default=False)


@contextlib.contextmanager
def twice_differentiable() -> Iterator[None]:
    """Chunks define first derivatives only. In this context all rows are computed at once, padding too."""
    token = _plain.set(True)
    try:
        yield
    finally:
        _plain.reset(token)


def pack(live: tf.Tensor, size: int) -> tuple[tf.Tensor, tf.Tensor]:
    """The indices of the true entries of `live` `[n]`, padded to `size` with `n`, and their count."""
    rows = rows_of(live)
    ranks = tf.cumsum(tf.cast(live, tf.int32))
    slots = tf.where(live, ranks - 1, size)
    order = tf.tensor_scatter_nd_update(tf.fill([size + 1], rows), slots[:, None], tf.range(rows))
    return order[:-1], ranks[-1]


def map_live(
    function: Callable[..., tf.Tensor],
    inputs: Sequence[tf.Tensor],
    live: tf.Tensor,
    weights: Sequence[tf.Tensor] = (),
    chunk: int | None = None,
    slope: Callable[..., tf.Tensor] | None = None,
) -> tf.Tensor:
    """`function(*inputs, *weights)` at the `live` positions, and zeros elsewhere.

    The inputs' leading axes are those of `live`; `function` sees them flattened and must treat rows
    independently. Gradients reach the inputs and the `weights`, and nothing else that it reads.
    They are computed chunk by chunk too, so no `[rows, vocabulary]` tensor is ever kept. That
    runs `function` again, unless `slope(result, *inputs, *weights)` has the same gradient for less.
    """

    @tf.custom_gradient
    def mapped(*tensors: tf.Tensor) -> tuple[tf.Tensor, Callable[..., Any]]:
        work = _Rows(function, tensors, len(inputs), live, chunk)

        def write(result: tf.Tensor, rows: tf.Tensor, real: tf.Tensor) -> tf.Tensor:
            return tf.tensor_scatter_nd_add(result, rows[:, None], where_rows(real, work.outputs(rows), 0.0))

        def gradient(upstream: tf.Tensor, variables: Sequence[Any] = ()) -> Any:
            def outputs(rows: tf.Tensor, *given: tf.Tensor) -> tf.Tensor:
                return slope(tf.gather(result, rows), *given) if slope else function(*given)

            return work.gradients(outputs, lambda rows: tf.gather(upstream, rows), variables)

        result = work.fold(write, tf.zeros([work.live.shape[0], *work.row_shape]))
        return result, gradient

    tensors = _flatten(inputs, live, weights)
    flat = where_rows(tf.reshape(live, [-1]), function(*tensors), 0.0) if _plain.get() else mapped(*tensors)
    return tf.reshape(flat, [*live.shape, *flat.shape[1:]])


def max_live(
    function: Callable[..., tf.Tensor],
    inputs: Sequence[tf.Tensor],
    live: tf.Tensor,
    weights: Sequence[tf.Tensor] = (),
    chunk: int | None = None,
    shortcut: Callable[..., Sequence[tf.Tensor]] | None = None,
) -> tf.Tensor:
    """The maximum over time of `map_live`'s live outputs, `[batch, width]`, without forming them all.

    Only the position that won each maximum gets a gradient. That runs `function` again, unless the inputs
    need none and `shortcut(positions, upstream, *weights)` gives the weights' from the winners alone.
    """
    batch, length = live.shape
    if _plain.get():
        return tf.reduce_max(
            tf.where(live[..., None], map_live(function, inputs, live, weights), tf.float32.min), 1
        )

    @tf.custom_gradient
    def pooled(*tensors: tf.Tensor) -> tuple[tf.Tensor, Callable[..., Any]]:
        work = _Rows(function, tensors, len(inputs), live, chunk)

        def compete(leaders: tuple[tf.Tensor, tf.Tensor], rows: tf.Tensor, _: tf.Tensor) -> Any:
            outputs, owners = work.outputs(rows), rows // length  # the filling's repeats are harmless
            best = tf.tensor_scatter_nd_max(leaders[0], owners[:, None], outputs)
            claims = tf.where(outputs >= tf.gather(best, owners), rows[:, None], -1)
            return best, tf.tensor_scatter_nd_max(leaders[1], owners[:, None], claims)  # rows only rise

        def gradient(upstream: tf.Tensor, variables: Sequence[Any] = ()) -> Any:
            def share(rows: tf.Tensor) -> tf.Tensor:
                won = tf.equal(tf.gather(winners, rows // length), rows[:, None])
                return tf.where(won, tf.gather(upstream, rows // length), 0.0)

            if shortcut:
                return [None] * len(inputs) + [*shortcut(winners % length, upstream, *tensors[len(inputs) :])]
            return work.gradients(lambda _, *given: function(*given), share, variables)

        shape = [batch, *work.row_shape]
        best, winners = work.fold(compete, (tf.fill(shape, tf.float32.min), tf.fill(shape, -1)))
        return best, gradient

    return pooled(*_flatten(inputs, live, weights))


class _Rows:
    """A function of rows with its arguments: the first `columns` have a row for each position."""

    def __init__(
        self,
        function: Callable[..., tf.Tensor],
        tensors: Sequence[tf.Tensor],
        columns: int,
        live: tf.Tensor,
        chunk: int | None,
    ) -> None:
        self.function, self.tensors, self.columns = function, tensors, columns
        self.chunk = chunk or pace.CHUNK
        self.live = tf.reshape(live, [-1])
        self.row_shape = self.outputs(tf.zeros([1], tf.int32)).shape[1:]  # the compiler drops the work

    def arguments(self, rows: tf.Tensor) -> list[tf.Tensor]:
        return [tf.gather(x, rows) if at < self.columns else x for at, x in enumerate(self.tensors)]

    def outputs(self, rows: tf.Tensor) -> tf.Tensor:
        return self.function(*self.arguments(rows))

    def fold(self, step: Callable[[Any, tf.Tensor, tf.Tensor], Any], carry: Any) -> Any:
        """Runs `carry = step(carry, rows, real)` over chunks of the live rows' indices, in order.

        The last chunk is filled with the first live row, which `real` marks as false.
        """
        total = self.live.shape[0]
        chunk = min(self.chunk, total)
        order, count = pack(self.live, -(-total // chunk) * chunk)
        order = tf.reshape(order, [-1, chunk])

        def body(index: tf.Tensor, carry: Any) -> tuple[tf.Tensor, Any]:
            real = order[index] < total
            return index + 1, step(carry, tf.where(real, order[index], order[0, 0]), real)

        return tf.while_loop(lambda index, _: index * chunk < count, body, (tf.constant(0), carry))[1]

    def gradients(
        self,
        outputs: Callable[..., tf.Tensor],
        upstream: Callable[[tf.Tensor], tf.Tensor],
        variables: Sequence[Any],
    ) -> Any:
        """What `tf.custom_gradient` expects back, given each chunk's outputs and their gradient."""

        def add(sums: dict[int, tf.Tensor], rows: tf.Tensor, real: tf.Tensor) -> dict[int, tf.Tensor]:
            given = self.arguments(rows)
            sources = {at: given[at] for at in sums}
            with tf.GradientTape(watch_accessed_variables=False) as tape:
                tape.watch(sources)
                output = outputs(rows, *given)
            parts = tape.gradient(output, sources, where_rows(real, upstream(rows), 0.0), "zero")
            return {
                at: tf.tensor_scatter_nd_add(sums[at], rows[:, None], part)
                if at < self.columns
                else sums[at] + part
                for at, part in tf.nest.map_structure(tf.convert_to_tensor, parts).items()
            }

        sums = self.fold(
            add, {at: tf.zeros_like(x) for at, x in enumerate(self.tensors) if x.dtype.is_floating}
        )
        found = [sums.get(at) for at in range(len(self.tensors))]
        return (found, [None] * len(variables)) if variables else found


def _flatten(inputs: Sequence[tf.Tensor], live: tf.Tensor, weights: Sequence[tf.Tensor]) -> list[tf.Tensor]:
    columns = [tf.reshape(x, [live.shape.num_elements(), *x.shape[live.shape.rank :]]) for x in inputs]
    return [*columns, *map(tf.convert_to_tensor, weights)]
