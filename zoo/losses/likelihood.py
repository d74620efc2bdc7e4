"""Maximum likelihood, and divergences between next-token distributions."""

import tensorflow as tf


def masked_mean(values: tf.Tensor, mask: tf.Tensor, axis: int | None = None) -> tf.Tensor:
    """The mean of `values` where `mask` is true; 0 if it never is."""
    total = tf.reduce_sum(tf.where(mask, values, 0.0), axis)
    return total / tf.maximum(tf.reduce_sum(tf.cast(mask, values.dtype), axis), 1.0)


def sentence_means(values: tf.Tensor, mask: tf.Tensor) -> tf.Tensor:
    """The same for each row of `[batch, time]`."""
    return masked_mean(values, mask, axis=1)


def negative_log_likelihood(log_probs: tf.Tensor, mask: tf.Tensor) -> tf.Tensor:
    """`-mean log G(y_t | y_<t)` over the masked tokens of `[batch, time]`, in nats per token."""
    return -masked_mean(log_probs, mask)


def cross_entropy(logits: tf.Tensor, classes: tf.Tensor) -> tf.Tensor:
    """`-mean log softmax(logits)_class`, over the rows of one-hot `classes` that have one."""
    return -tf.reduce_sum(classes * tf.nn.log_softmax(logits)) / tf.maximum(tf.reduce_sum(classes), 1.0)


def kl_divergence(logits: tf.Tensor, other_logits: tf.Tensor) -> tf.Tensor:
    """`KL(softmax(logits) || softmax(other_logits))` over the last axis."""
    own, other = tf.nn.log_softmax(logits), tf.nn.log_softmax(other_logits)
    return tf.reduce_sum(tf.exp(own) * (own - other), axis=-1)
