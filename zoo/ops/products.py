"""The networks' large matrix products, and the precision of their factors."""

import contextlib
import contextvars
from collections.abc import Iterator

import tensorflow as tf

_factors = contextvars.ContextVar("factors", default="float32")


@contextlib.contextmanager
def precision(dtype: str) -> Iterator[None]:
    """Products that are traced in this context, and their gradients, are computed in `dtype`."""
    token = _factors.set(dtype)
    try:
        yield
    finally:
        _factors.reset(token)


@contextlib.contextmanager
def full_float32() -> Iterator[None]:
    """A GPU rounds float32 factors to 10 bits by default. What is first compiled in this context does not."""
    before = tf.config.experimental.tensor_float_32_execution_enabled()
    tf.config.experimental.enable_tensor_float_32_execution(False)
    try:
        yield
    finally:
        tf.config.experimental.enable_tensor_float_32_execution(before)


def product(rows: tf.Tensor, kernel: tf.Tensor, transposed: bool = False) -> tf.Tensor:
    """Float32 in and out, so that weights, states, softmaxes and losses keep their precision."""
    rows, kernel = (tf.cast(factor, _factors.get()) for factor in (rows, kernel))
    return tf.cast(tf.matmul(rows, kernel, transpose_b=transposed), tf.float32)
