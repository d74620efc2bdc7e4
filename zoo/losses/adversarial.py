"""The losses of two-player games. Everywhere in the zoo, a high logit means real.

Each takes the logits of real and of generated text, of one shape, and is a mean over all of them.
"""

from collections.abc import Callable
from typing import NamedTuple

import tensorflow as tf

Loss = Callable[[tf.Tensor, tf.Tensor], tf.Tensor]


def binary_cross_entropy(real: tf.Tensor, fake: tf.Tensor) -> tf.Tensor:
    """`-(mean log D(real) + mean log(1 - D(fake))) / 2`, which is log 2 for a discriminator that guesses."""
    return (tf.reduce_mean(tf.nn.softplus(-real)) + tf.reduce_mean(tf.nn.softplus(fake))) / 2


def relativistic(real: tf.Tensor, fake: tf.Tensor) -> tf.Tensor:
    """`-log sigmoid(real - fake)` (Jolicoeur-Martineau 2019). The generator swaps the two."""
    return tf.reduce_mean(tf.nn.softplus(fake - real))


def least_squares(real: tf.Tensor, fake: tf.Tensor) -> tf.Tensor:
    """`((real - 1)^2 + fake^2) / 2` (Mao et al. 2017)."""
    return tf.reduce_mean(tf.square(real - 1) + tf.square(fake)) / 2


def wasserstein(real: tf.Tensor, fake: tf.Tensor) -> tf.Tensor:
    """`fake - real`: minus the critic's estimate of the distance (Arjovsky et al. 2017)."""
    return tf.reduce_mean(fake - real)


def class_means(values: tf.Tensor, classes: tf.Tensor) -> tf.Tensor:
    """`[classes]` from `values` `[batch, views]` and one-hot `classes`; 0 for a class with no row."""
    sums = tf.linalg.matvec(classes, tf.reduce_mean(values, axis=1), transpose_a=True)
    return sums / tf.maximum(tf.reduce_sum(classes, axis=0), 1.0)


def centred_by_class(logits: tf.Tensor, others: tf.Tensor, classes: tf.Tensor) -> tf.Tensor:
    """Each logit less the mean of the `others` of its row's class."""
    return logits - tf.linalg.matvec(classes, class_means(others, classes))[:, None]


def relativistic_average(real: tf.Tensor, fake: tf.Tensor, classes: tf.Tensor) -> tf.Tensor:
    """`softplus(mean fake - real) + softplus(fake - mean real)`: a mean within each class, summed."""
    lead, lag = centred_by_class(real, fake, classes), centred_by_class(fake, real, classes)
    return tf.reduce_sum(class_means(tf.nn.softplus(-lead) + tf.nn.softplus(lag), classes))


class Losses(NamedTuple):
    critic: Loss
    generator: Loss  # the compiler drops the real logits of those that do not read them


LOSSES = {
    "standard": Losses(binary_cross_entropy, lambda _, fake: tf.reduce_mean(tf.nn.softplus(-fake))),
    "logit": Losses(binary_cross_entropy, lambda _, fake: -tf.reduce_mean(fake)),  # -log(D / (1 - D))
    "relativistic": Losses(relativistic, lambda real, fake: relativistic(fake, real)),
    "least_squares": Losses(least_squares, lambda _, fake: tf.reduce_mean(tf.square(fake - 1)) / 2),
    "wasserstein": Losses(wasserstein, lambda _, fake: -tf.reduce_mean(fake)),
}


def gradient_penalty(squared_slopes: tf.Tensor) -> tf.Tensor:
    """`mean (|grad D| - 1)^2` (Gulrajani et al. 2017). The epsilon keeps a flat critic's gradient finite."""
    return tf.reduce_mean(tf.square(tf.sqrt(squared_slopes + 1e-12) - 1))


def sobolev_constraint(squared_slopes: tf.Tensor) -> tf.Tensor:
    """`mean |grad D|^2 - 1` (Mroueh et al. 2018): it binds the mean, and no single sample."""
    return tf.reduce_mean(squared_slopes) - 1
