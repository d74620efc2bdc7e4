"""Distances between two batches of features, each `[batch, width]`."""

from collections.abc import Sequence

import tensorflow as tf


def squared_mmd(real: tf.Tensor, fake: tf.Tensor, bandwidths: Sequence[float]) -> tf.Tensor:
    """`mean k(r, r') + mean k(f, f') - 2 mean k(r, f)`, with `k = sum_s exp(-|a - b|^2 / (2 s^2))`."""

    def kernel(a: tf.Tensor, b: tf.Tensor) -> tf.Tensor:
        squares = (
            tf.reduce_sum(a * a, 1)[:, None] + tf.reduce_sum(b * b, 1) - 2 * tf.matmul(a, b, transpose_b=True)
        )
        return tf.add_n([tf.reduce_mean(tf.exp(-squares / (2 * width**2))) for width in bandwidths])

    return kernel(real, real) + kernel(fake, fake) - 2 * kernel(real, fake)


def moments(features: tf.Tensor) -> tf.Tensor:
    """`mean (1, f)(1, f)^T`, `[width + 1, width + 1]`. Unlike covariances, these can be averaged."""
    rows = tf.pad(features, [[0, 0], [1, 0]], constant_values=1.0)
    return tf.matmul(rows, rows, transpose_a=True) / features.shape[0]


def gaussian_divergence(real: tf.Tensor, fake: tf.Tensor, ridge: float) -> tf.Tensor:
    """`tr(Sf^-1 Sr + Sr^-1 Sf) + (mf - mr)^T (Sf^-1 + Sr^-1) (mf - mr)` (Zhang et al. 2016), from `moments`.

    It is twice the width for equal statistics. `ridge` is added to each covariance's diagonal.
    """
    means = [each[0, 1:, None] for each in (real, fake)]
    real_spread, fake_spread = (
        each[1:, 1:] - mean @ tf.transpose(mean) + ridge * tf.eye(mean.shape[0])
        for each, mean in zip((real, fake), means, strict=True)
    )
    shift = (means[1] - means[0]) @ tf.transpose(means[1] - means[0])
    pairs = [(fake_spread, real_spread), (real_spread, fake_spread)]
    return tf.add_n(
        [tf.linalg.trace(tf.linalg.cholesky_solve(tf.linalg.cholesky(a), b + shift)) for a, b in pairs]
    )


def transport_plan(costs: tf.Tensor, step_size: float, iterations: int) -> tf.Tensor:
    """IPOT (Xie et al. 2018): proximal steps toward the cheapest `[n, n]` plan whose margins are all 1/n."""
    count, kernel = costs.shape[0], tf.exp(-costs / step_size)

    def step(done: tf.Tensor, plan: tf.Tensor, columns: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        scaled = kernel * plan
        rows = 1 / (count * tf.linalg.matvec(scaled, columns))
        columns = 1 / (count * tf.linalg.matvec(scaled, rows, transpose_a=True))
        return done + 1, rows[:, None] * scaled * columns, columns

    start = (tf.constant(0), tf.ones_like(costs), tf.fill([count], 1 / count))
    return tf.while_loop(lambda done, *_: done < iterations, step, start)[1]


def feature_movers_distance(real: tf.Tensor, fake: tf.Tensor, step_size: float, iterations: int) -> tf.Tensor:
    """`sum P * C` with `C = 1 - cos` (Chen et al. 2018). No gradient passes through the plan P."""
    costs = 1 - tf.matmul(tf.math.l2_normalize(fake, 1), tf.math.l2_normalize(real, 1), transpose_b=True)
    return tf.reduce_sum(
        tf.stop_gradient(transport_plan(tf.stop_gradient(costs), step_size, iterations)) * costs
    )
