"""Gradients that may be differentiated again."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from zoo.ops.sequences import Nest


def differentiate(
    objective: Callable[[], tuple[tf.Tensor, Any]], sources: Nest
) -> tuple[tf.Tensor, Any, Nest]:
    """Both results of `objective`, and the dense gradients of the first one's sum, shaped like `sources`.

    A graph uses no tape. Under nested tapes, XLA takes a loop's inputs for constants, and compiles
    the whole step again at every call.
    """
    flat = tf.nest.flatten(sources)
    if tf.executing_eagerly():
        with tf.GradientTape() as tape:
            tape.watch(flat)
            value, rest = objective()
        found = tape.gradient(value, flat, unconnected_gradients="zero")
    else:
        value, rest = objective()
        found = tf.gradients(value, flat, unconnected_gradients="zero")
    return value, rest, tf.nest.pack_sequence_as(sources, list(map(tf.convert_to_tensor, found)))
