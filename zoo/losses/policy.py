"""The policy gradient, and ways to shape its rewards. Everywhere in the zoo, a high reward is good."""

import tensorflow as tf


def policy_gradient(log_probs: tf.Tensor, advantages: tf.Tensor, mask: tf.Tensor) -> tf.Tensor:
    """REINFORCE: `-mean_batch sum_t mask_t * A_t * log G(y_t | y_<t)`, all `[batch, time]`."""
    terms = tf.where(mask, tf.stop_gradient(advantages) * log_probs, 0.0)
    return -tf.reduce_mean(tf.reduce_sum(terms, axis=1))


def mean_of_others(rewards: tf.Tensor, mask: tf.Tensor) -> tf.Tensor:
    """For each entry of `[batch, time]`, the mean reward of the other live rows at its position.

    It is a baseline with no bias, since it does not depend on the row's own tokens.
    """
    live = tf.cast(mask, rewards.dtype)
    kept = tf.where(mask, rewards, 0.0)
    return (tf.reduce_sum(kept, axis=0) - kept) / tf.maximum(tf.reduce_sum(live, axis=0) - live, 1.0)


def value_gains(values: tf.Tensor) -> tf.Tensor:
    """`Q_t - Q_(t-1)` for prefix values `[batch, time]`: what each token added.

    `Q_(t-1)` is a baseline with no bias, since it was estimated without token t. The empty prefix
    is valued by the other rows.
    """
    first = values[:, :1]
    return values - tf.concat([mean_of_others(first, tf.ones_like(first, tf.bool)), values[:, :-1]], axis=1)


def discounted_returns(rewards: tf.Tensor, discount: float) -> tf.Tensor:
    """`R_t = sum_(s>=t) discount^(s-t) r_s`, for `[batch, time]`."""
    time = tf.range(rewards.shape[1], dtype=tf.float32)
    ahead = time[:, None] - time
    return rewards @ tf.where(ahead >= 0, discount ** tf.abs(ahead), 0.0)


def clipped_surrogate(log_ratios: tf.Tensor, advantages: tf.Tensor, reach: float) -> tf.Tensor:
    """PPO (Schulman et al. 2017): `-mean min(rho A, clip(rho, 1 - reach, 1 + reach) A)`, rho = new / old."""
    ratios, advantages = tf.exp(tf.minimum(log_ratios, 20.0)), tf.stop_gradient(advantages)
    return -tf.reduce_mean(
        tf.minimum(ratios * advantages, tf.clip_by_value(ratios, 1 - reach, 1 + reach) * advantages)
    )


def rank_rescale(values: tf.Tensor, slope: float) -> tf.Tensor:
    """`sigmoid(slope * (0.5 - rank / batch))` within each column of `[batch, n]` (Guo et al. 2018).

    Rank 1 is the highest value, and ties share the mean of their ranks.
    """
    batch = values.shape[0]
    lead = tf.sign(values[None] - values[:, None])  # [row, other row, n]: 1 where the other is higher
    rank = (batch + 1 + tf.reduce_sum(lead, axis=1)) / 2
    return tf.sigmoid(slope * (0.5 - rank / batch))
