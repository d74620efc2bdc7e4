"""How functions become graphs."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf


def compiled(function: Callable[..., Any]) -> Any:
    """`function` as one XLA program. Inside another compiled function it is inlined."""
    return tf.function(function, jit_compile=True, autograph=False)


def replicas() -> int:
    return tf.distribute.get_strategy().num_replicas_in_sync


def compiled_per_replica(function: Callable[..., Any]) -> Any:
    """For the heavy parts of a training step.

    On one device the whole step is compiled already. A step that spans replicas cannot be, since
    XLA does not sum gradients across them, so there each part is compiled on its own.
    """
    return compiled(function) if replicas() > 1 else function
