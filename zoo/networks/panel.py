"""One critic, or several that join as they are needed: AMAT (Mangalam and Garg 2021, arXiv:2112.14406).

A critic forgets the modes that the generator has left, which shows as uneven scores on a few fixed real
texts. Then another critic joins. All are built at the start, and a count says how many take part.
"""

from collections.abc import Sequence

import keras
import tensorflow as tf

from zoo.networks.critic import Critic, Text
from zoo.ops.noise import Noise

EXEMPLARS = 15
_STRAYS = 0.2  # the share of samples that go to a random critic
_OUT = 1e9  # the logit of a critic that has not joined, so that it is never the harshest


class Panel(keras.layers.Layer):
    def __init__(self, critics: Sequence[Critic]) -> None:
        super().__init__(name="discriminator")
        self.critics = list(critics)
        self.joined = self.add_weight((), "ones", "int32", trainable=False)
        self.built = True

    @property
    def active(self) -> tf.Tensor:
        return tf.range(len(self.critics)) < self.joined

    def logits(
        self, text: tf.Tensor | Text, noise: Noise | None = None, blur: tf.Tensor | None = None
    ) -> tf.Tensor:
        """`[batch, views]` for the generator: sorted Dirichlet weights, the largest to the harshest critic.

        With no `noise` the weights are their means.
        """
        each = tf.stack([critic.logits(text, noise, blur) for critic in self.critics])
        count = len(self.critics)
        if count == 1:
            return each[0]
        if noise is None:
            shares = tf.cumsum(tf.where(self.active, 1 / tf.range(1.0, count + 1), 0.0), reverse=True)
        else:
            draws = -tf.math.log1p(-noise.fork("shares").uniform([count]))
            shares = tf.sort(tf.where(self.active, draws + 1e-9, 0.0), direction="DESCENDING")
        ranks = tf.argsort(tf.argsort(self._harshness(each), axis=0, stable=True), axis=0)
        return tf.reduce_sum(tf.gather(shares / tf.reduce_sum(shares), ranks)[..., None] * each, axis=0)

    def score(self, ids: tf.Tensor) -> tf.Tensor:
        """The probability that each sequence is real."""
        return tf.sigmoid(tf.reduce_mean(self.logits(ids), axis=1))

    def contest(
        self, real: tf.Tensor | Text, fake: tf.Tensor | Text, noise: Noise, blur: tf.Tensor | None = None
    ) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        """The logits of both to train on, and the one-hot `[critics, batch]` of who judged each pair.

        A sample goes to the critic that scores it lowest, and takes the real text of its row along.
        """

        def both(critic: Critic) -> tf.Tensor:
            features = critic.features(critic.embed(real).join(critic.embed(fake)), noise, blur)
            return critic.verdict(features, noise, batches=2)

        real_logits, fake_logits = tf.split(tf.stack([both(critic) for critic in self.critics]), 2, axis=1)
        count, batch, _ = fake_logits.shape
        if count == 1:
            return real_logits[0], fake_logits[0], tf.ones([1, batch])
        coin, pick = tf.unstack(noise.fork("routes").uniform([2, batch]))
        anyone = tf.cast(pick * tf.cast(self.joined, tf.float32), tf.int32)
        harshest = tf.argmin(self._harshness(fake_logits), axis=0, output_type=tf.int32)
        routes = tf.one_hot(tf.where(coin < _STRAYS, anyone, harshest), count, axis=0)
        real_logits, fake_logits = (
            tf.reduce_sum(routes[..., None] * x, 0) for x in (real_logits, fake_logits)
        )
        return real_logits, fake_logits, routes

    def _harshness(self, each: tf.Tensor) -> tf.Tensor:
        return tf.where(self.active[:, None], tf.stop_gradient(tf.reduce_mean(each, axis=2)), _OUT)

    def grow(self, exemplars: tf.Tensor | Text, due: tf.Tensor) -> None:
        """Adds a critic if any gives an exemplar over `1 + joined / most` times their mean score."""
        most = len(self.critics)
        scores = tf.sigmoid(
            tf.stack([tf.reduce_mean(critic.logits(exemplars), 1) for critic in self.critics])
        )
        limit = (1 + tf.cast(self.joined, tf.float32) / most) * tf.reduce_mean(scores, axis=1)
        uneven = tf.reduce_any(self.active & (tf.reduce_max(scores, axis=1) > limit))
        self.joined.assign(tf.minimum(self.joined + tf.cast(uneven & due, tf.int32), most))
