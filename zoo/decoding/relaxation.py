"""Ways to let a gradient through the choice of a token. Each is an argument of `decode`."""

from collections.abc import Callable
from typing import NamedTuple

import tensorflow as tf

from zoo.ops.noise import Noise

_PASSES = 2**20  # more than any loop makes


class Relaxation(NamedTuple):
    """Each choice becomes a row on the simplex, and the token is the row's largest entry."""

    soften: Callable[[tf.Tensor, tf.Tensor], tf.Tensor]  # (logits, the loop's pass) to rows
    fed_back: bool = True  # the next input is the row; otherwise the token
    ends: bool = True  # END stops a sequence; otherwise padding is written like any token


def gumbel_softmax(temperature: tf.Tensor | float, noise: Noise, **options: bool) -> Relaxation:
    """`softmax((logits + g) / temperature)`. At any temperature, the token is a sample of the logits.

    This is `RelaxedOneHotCategorical`, whose own sampler cannot take our noise and is 7 times slower.
    """
    import tensorflow_probability as tfp

    def soften(logits: tf.Tensor, turn: tf.Tensor) -> tf.Tensor:
        uniform = noise.part(turn, _PASSES).uniform(logits.shape) + 1e-20
        return tf.nn.softmax(tfp.distributions.Gumbel(logits, 1.0).quantile(uniform) / temperature)

    return Relaxation(soften, **options)


def soft_argmax(sharpness: float, **options: bool) -> Relaxation:
    """`softmax(sharpness * logits)`. Nothing is sampled, so all variety comes from a latent code."""
    return Relaxation(lambda logits, _: tf.nn.softmax(sharpness * logits), **options)
