"""Reading a layer with weights other than its own, and copying weights inside a compiled step."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf


def reading(weights: Sequence[keras.Variable], values: Sequence[tf.Tensor] | None = None) -> Any:
    """A context in which `weights` read as `values`, with gradients through them.

    With no values, each is read once, here. A loop that reads a variable itself keeps a copy of it
    from every pass, for the gradient.
    """
    values = values or [tf.convert_to_tensor(weight) for weight in weights]
    return keras.StatelessScope(list(zip(weights, values, strict=True)))


def blend_weights(source: keras.Layer, target: keras.Layer, share: float | tf.Tensor) -> None:
    """Moves each of the target's weights that `share` of the way to the source's."""
    for new, old in zip(source.weights, target.weights, strict=True):
        old.assign(share * new + (1 - share) * old)


def copy_weights(source: keras.Layer, target: keras.Layer, when: tf.Tensor) -> None:
    for new, old in zip(source.weights, target.weights, strict=True):
        old.assign(tf.where(when, new, old))
