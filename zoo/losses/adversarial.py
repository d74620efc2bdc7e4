"""Discriminator losses. Everywhere in the zoo, a high logit means real."""

import tensorflow as tf


def binary_cross_entropy(real_logits: tf.Tensor, fake_logits: tf.Tensor) -> tf.Tensor:
    """`-(mean log D(real) + mean log(1 - D(fake))) / 2`, which is log 2 for a discriminator that guesses."""
    return (tf.reduce_mean(tf.nn.softplus(-real_logits)) + tf.reduce_mean(tf.nn.softplus(fake_logits))) / 2
