"""How functions become graphs."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf


def compiled(function: Callable[..., Any]) -> Any:
    """`function` as one XLA program. Inside another compiled function it is inlined."""
    return tf.function(function, jit_compile=True, autograph=False)
