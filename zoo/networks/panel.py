"""One critic, or several that join as they are needed: AMAT (Mangalam and Garg 2021, arXiv:2112.14406).

A critic forgets the modes that the generator has left, which shows as uneven scores on a few fixed real
texts. Then another critic joins. All are built at the start, and a count says how many take part.
"""

from collections.abc import Sequence
from typing import NamedTuple

import keras
import tensorflow as tf

from zoo.networks.critic import Critic, Text
from zoo.ops.noise import Noise
from zoo.ops.replicas import Memory

EXEMPLARS = 15
_STRAYS = 0.2  # the share of samples that go to a random critic
_OUT = 1e9  # the logit of a critic that has not joined, so that it is never the harshest


class Contest(NamedTuple):
    real: tf.Tensor  # logits [batch, views]
    fake: tf.Tensor
    routes: tf.Tensor  # one-hot [critics, batch]: who judged each pair
    middles: tf.Tensor  # [critics]: each one's mean logit over both sides


class Panel(keras.layers.Layer):
    """Logits are measured from `levels`, which a game moves if its loss gives them no zero point."""

    def __init__(self, critics: Sequence[Critic]) -> None:
        super().__init__(name="discriminator")
        self.critics = list(critics)
        self.joined = Memory(kind=int, start="ones")
        self.levels = Memory((len(critics),))
        self.built = True

    @property
    def active(self) -> tf.Tensor:
        return tf.range(len(self.critics)) < self.joined.read()

    def logits(self, text: tf.Tensor | Text) -> tf.Tensor:
        """`[batch, views]`, at inference."""
        each = self._each(text)
        return tf.reduce_sum(self._weights(each, None) * each, axis=0)

    def score(self, ids: tf.Tensor) -> tf.Tensor:
        """The probability that each sequence is real."""
        return tf.sigmoid(tf.reduce_mean(self.logits(ids), axis=1))

    def advise(
        self, real: tf.Tensor | Text, fake: tf.Tensor | Text, noise: Noise, blur: tf.Tensor | None = None
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """The logits of both for the generator to train on. A row's two get the same mix of critics."""
        of_real, of_fake = (
            self._each(real, noise.fork("real"), blur),
            self._each(fake, noise.fork("fake"), blur),
        )
        weights = self._weights(of_fake, noise)
        return tf.stop_gradient(tf.reduce_sum(weights * of_real, 0)), tf.reduce_sum(weights * of_fake, 0)

    def contest(
        self, real: tf.Tensor | Text, fake: tf.Tensor | Text, noise: Noise, blur: tf.Tensor | None = None
    ) -> Contest:
        """For the critics to train on. A sample goes to the one that scores it lowest, with its real row."""

        def both(critic: Critic) -> tf.Tensor:
            features = critic.features(critic.embed(real).join(critic.embed(fake)), noise, blur)
            return critic.verdict(features, noise, batches=2)

        each = self._levelled([both(critic) for critic in self.critics])
        of_real, of_fake = tf.split(each, 2, axis=1)
        count, batch, _ = of_fake.shape
        routes = tf.ones([1, batch])
        if count > 1:
            coin, pick = tf.unstack(noise.fork("routes").uniform([2, batch]))
            anyone = tf.cast(pick * tf.cast(self.joined, tf.float32), tf.int32)
            harshest = tf.argmin(self._harshness(of_fake), axis=0, output_type=tf.int32)
            routes = tf.one_hot(tf.where(coin < _STRAYS, anyone, harshest), count, axis=0)
        of_real, of_fake = (tf.reduce_sum(routes[..., None] * side, axis=0) for side in (of_real, of_fake))
        return Contest(of_real, of_fake, routes, tf.reduce_mean(each, axis=[1, 2]))

    def grow(self, exemplars: tf.Tensor | Text, due: tf.Tensor) -> None:
        """Adds a critic if any gives an exemplar over `1 + joined / most` times their mean score."""
        most, scores = len(self.critics), tf.sigmoid(tf.reduce_mean(self._each(exemplars), axis=2))
        limit = (1 + tf.cast(self.joined, tf.float32) / most) * tf.reduce_mean(scores, axis=1)
        uneven = tf.reduce_any(self.active & (tf.reduce_max(scores, axis=1) > limit))
        self.joined.assign(tf.minimum(self.joined.read() + tf.cast(uneven & due, tf.int32), most))

    def _each(
        self, text: tf.Tensor | Text, noise: Noise | None = None, blur: tf.Tensor | None = None
    ) -> tf.Tensor:
        return self._levelled([critic.logits(text, noise, blur) for critic in self.critics])

    def _levelled(self, logits: Sequence[tf.Tensor]) -> tf.Tensor:
        return tf.stack(logits) - tf.reshape(self.levels, [-1, 1, 1])

    def _harshness(self, each: tf.Tensor) -> tf.Tensor:
        return tf.where(self.active[:, None], tf.stop_gradient(tf.reduce_mean(each, axis=2)), _OUT)

    def _weights(self, each: tf.Tensor, noise: Noise | None) -> tf.Tensor:
        """Sorted Dirichlet weights, or with no `noise` their means. The largest goes to a row's harshest."""
        count = len(self.critics)
        if count == 1:
            return tf.constant(1.0)
        if noise is None:
            shares = tf.cumsum(tf.where(self.active, 1 / tf.range(1.0, count + 1), 0.0), reverse=True)
        else:
            draws = -tf.math.log1p(-noise.fork("shares").uniform([count]))
            shares = tf.sort(tf.where(self.active, draws + 1e-9, 0.0), direction="DESCENDING")
        ranks = tf.argsort(tf.argsort(self._harshness(each), axis=0, stable=True), axis=0)
        return tf.gather(shares / tf.reduce_sum(shares), ranks)[..., None]
