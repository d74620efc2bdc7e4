"""What a step needs when `tf.distribute` runs a copy of it on each device. On one, all of it is plain."""

from collections.abc import Callable, Sequence
from typing import Any

import keras
import tensorflow as tf

from zoo.ops.compiling import compiled


def replicas() -> int:
    return tf.distribute.get_strategy().num_replicas_in_sync


def across_workers() -> bool:
    return isinstance(tf.distribute.get_strategy(), tf.distribute.MultiWorkerMirroredStrategy)


def replica_id() -> tf.Tensor:
    context = tf.distribute.get_replica_context()
    return tf.cast(context.replica_id_in_sync_group if context else 0, tf.int64)


def summed(values: Any) -> Any:
    """A nest of tensors, each added up over the replicas."""
    context = tf.distribute.get_replica_context()
    return context.all_reduce("SUM", values) if context and replicas() > 1 else values


def whole_batch(ids: tf.Tensor, size: int) -> tf.Tensor:
    """Every replica's rows of `ids` in order, cut or repeated to `size`."""
    rows = tf.range(size) % (ids.shape[0] * replicas())
    if replicas() > 1:  # GPUs gather no int32
        ids = tf.cast(tf.distribute.get_replica_context().all_gather(tf.cast(ids, tf.int64), 0), tf.int32)
    return tf.gather(ids, rows)


def compiled_per_replica(function: Callable[..., Any]) -> Any:
    """For the heavy parts of a training step.

    On one device the whole step is compiled already. A step that spans replicas cannot be, since
    XLA does not sum gradients across them, so there each part is compiled on its own.
    """
    return compiled(function) if replicas() > 1 else function


def agreed(value: tf.Tensor) -> tf.Tensor:
    """One value for all replicas: the mean of their floats, or else the first one's."""
    if replicas() == 1 or tf.distribute.in_cross_replica_context():
        return value
    return summed(value / replicas() if value.dtype.is_floating else on_first_replica(value))


def on_first_replica(value: tf.Tensor) -> tf.Tensor:
    """It is zero on the others."""
    return value * tf.cast(tf.equal(replica_id(), 0), value.dtype)


def repeat(update: Callable[..., Sequence[tf.Tensor]], times: int, *carried: Any) -> Sequence[tf.Tensor]:
    """`carried = update(turn, *carried)`, in order. Replicas cannot meet inside a graph's loop, so
    for them it is written out."""
    if replicas() == 1:
        return tf.while_loop(
            lambda turn, *_: turn < times,
            lambda turn, *rest: (turn + 1, *update(turn, *rest)),
            (0, *carried),
            parallel_iterations=1,
        )[1:]
    for turn in range(times):
        carried = tuple(update(tf.constant(turn), *carried))
    return carried


class Memory(keras.Variable):
    """What steps keep by assignment. It is saved and resumed with the weights, and `agreed` on.

    Whole numbers are stored in 64 bits: TensorFlow leaves an int32 variable on the host, where a
    program that XLA has compiled for a GPU cannot reach it.
    """

    def __init__(self, shape: Sequence[int] = (), kind: type = float, start: str = "zeros") -> None:
        super().__init__(start, shape, "float32" if kind is float else "int64", trainable=False)

    def read(self) -> tf.Tensor:
        return tf.cast(self, tf.float32 if self.dtype == "float32" else tf.int32)

    def assign(self, value: Any) -> Any:
        return super().assign(agreed(keras.ops.cast(value, self.dtype)))
