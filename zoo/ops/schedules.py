"""Values that change with an optimizer's count. They are tensors, so they move inside a compiled step."""

import tensorflow as tf


def linear(step: tf.Tensor, start: float, end: float, steps: int) -> tf.Tensor:
    """From `start` to `end` over `steps`, and `end` from then on."""
    return start + (end - start) * tf.minimum(tf.cast(step, tf.float32) / steps, 1.0)


def staircase(step: tf.Tensor, start: int, end: int, steps_each: int) -> tf.Tensor:
    """Whole numbers from `start` up or down to `end`, each held for `steps_each`."""
    climbed = tf.minimum(tf.cast(step // steps_each, tf.int32), abs(end - start))
    return start + (climbed if end > start else -climbed)
