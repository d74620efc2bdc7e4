"""Randomness as a function of (seed, purpose, step, replica): it repeats exactly and has no state."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

import tensorflow as tf

from zoo.ops.replicas import replica_id


@dataclass(frozen=True)
class Noise:
    """One stream of random numbers. Drawing twice gives the same numbers; `fork` gives others."""

    seed: int
    step: tf.Tensor | int = 0
    purpose: str = ""

    def fork(self, purpose: str) -> "Noise":
        return replace(self, purpose=f"{self.purpose}/{purpose}")

    def part(self, index: tf.Tensor, parts: int) -> "Noise":
        """A stream for pass `index` of a loop with `parts` passes."""
        return replace(self, step=tf.cast(self.step, tf.int64) * parts + tf.cast(index, tf.int64))

    def uniform(self, shape: Sequence[int]) -> tf.Tensor:
        """Float32 on [0, 1). It repeats within one runtime: XLA draws other numbers than eager mode."""
        return tf.random.stateless_uniform(shape, self._seed(), alg="philox")

    def normal(self, shape: Sequence[int]) -> tf.Tensor:
        return tf.random.stateless_normal(shape, self._seed(), alg="philox")

    def _seed(self) -> tf.Tensor:
        digest = hashlib.sha256(f"{self.seed}{self.purpose}".encode()).digest()
        return tf.stack([int.from_bytes(digest[:7]) + replica_id(), tf.cast(self.step, tf.int64)])


def dropout(values: tf.Tensor, rate: float, noise: Noise | None, purpose: str) -> tf.Tensor:
    """Drops the same units at every position of `[batch, ..., units]`. No noise means inference."""
    if noise is None or rate == 0:
        return values
    shape = [values.shape[0], *[1] * (values.shape.rank - 2), values.shape[-1]]
    return values * (tf.cast(noise.fork(purpose).uniform(shape) >= rate, values.dtype) / (1 - rate))
