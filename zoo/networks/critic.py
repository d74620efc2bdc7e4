"""A critic: a body that turns text into features, and a head that turns those into a logit."""

from typing import Any, NamedTuple, Self

import keras
import tensorflow as tf

from zoo.networks.layers import Dense, embed, normal
from zoo.ops.derivatives import differentiate
from zoo.ops.noise import Noise, dropout
from zoo.ops.sequences import live_mask

_MINIBATCH_WIDTH = 5


class Text(NamedTuple):
    """What a critic reads."""

    tokens: tf.Tensor  # ids [batch, time], distributions [batch, time, vocabulary], or their embeddings
    live: tf.Tensor  # [batch, time]: the positions that count, from the first on
    label: tf.Tensor | tuple[()] = ()  # one-hot [batch, classes], for a conditional critic
    source: Any = ()  # ids [batch, any]

    @classmethod
    def of(cls, text: "tf.Tensor | Text") -> "Text":
        """Bare ids count up to their end."""
        return text if isinstance(text, Text) else Text(text, live_mask(text))

    def join(self, other: Self) -> Self:
        return tf.nest.map_structure(lambda *parts: tf.concat(parts, axis=0), self, other)


class Body(keras.layers.Layer):
    embedding: keras.Variable  # [vocabulary, width]
    size: int  # of its features
    views = 1  # of each text, each with features of its own

    def read(self, embedded: Text) -> tf.Tensor:
        """Features `[batch * views, size]`."""
        raise NotImplementedError


class Critic(keras.layers.Layer):
    """Its logit is high for real text. With a `Noise`, dropout and instance noise of size `blur` are on."""

    def __init__(self, body: Body, dropout: float = 0.0, minibatch: int = 0) -> None:
        super().__init__()
        self.body, self.dropout, size = body, dropout, body.size + minibatch
        self.kernel = self.add_weight((size,), normal(0.1 * size**-0.5))
        self.bias = self.add_weight((), "zeros")
        shape = (body.size, minibatch * _MINIBATCH_WIDTH)
        self.projection = self.add_weight(shape, normal(body.size**-0.5)) if minibatch else None
        self.built = True

    @property
    def head(self) -> list[keras.Variable]:
        """The output layer's weights."""
        return [self.kernel, self.bias]

    def embed(self, text: tf.Tensor | Text) -> Text:
        text = Text.of(text)
        return text._replace(tokens=embed(text.tokens, self.body.embedding))

    def features(
        self, embedded: Text, noise: Noise | None = None, blur: tf.Tensor | None = None
    ) -> tf.Tensor:
        if noise is not None and blur is not None:  # instance noise (Sønderby et al. 2017)
            jitter = blur * noise.fork("instance").normal(embedded.tokens.shape)
            embedded = embedded._replace(tokens=embedded.tokens + jitter)
        return self.body.read(embedded)

    def features_of(
        self, text: tf.Tensor | Text, noise: Noise | None = None, blur: tf.Tensor | None = None
    ) -> tf.Tensor:
        return self.features(self.embed(text), noise, blur)

    def verdict(self, features: tf.Tensor, noise: Noise | None = None, batches: int = 1) -> tf.Tensor:
        """`[batch, views]`. Real and generated rows are separate `batches` to minibatch discrimination."""
        views, kept = self.body.views, dropout(features, self.dropout, noise, "features")
        if self.projection is not None:  # without dropout, which would make equal texts differ
            rows = tf.reshape(features @ self.projection, [batches, -1, views, *self._kernels])
            closeness = tf.reshape(minibatch_closeness(rows), [features.shape[0], -1])
            kept = tf.concat([kept, closeness / rows.shape[1]], axis=1)
        return tf.reshape(tf.linalg.matvec(kept, self.kernel) + self.bias, [-1, views])

    @property
    def _kernels(self) -> tuple[int, int]:
        return self.kernel.shape[0] - self.body.size, _MINIBATCH_WIDTH

    def logits(
        self, text: tf.Tensor | Text, noise: Noise | None = None, blur: tf.Tensor | None = None
    ) -> tf.Tensor:
        return self.verdict(self.features_of(text, noise, blur), noise)

    def squared_slopes(self, embedded: Text, noise: Noise | None = None) -> tf.Tensor:
        """`|grad D|^2` for each text `[batch]`, with respect to the distributions that were embedded.

        That gradient is `g E^T` for the gradient g of the embeddings, so no vocabulary-wide one is formed.
        """
        *_, slopes = differentiate(
            lambda: (tf.reduce_mean(self.verdict(self.features(embedded), noise), axis=1), ()),
            embedded.tokens,
        )
        gram = tf.matmul(self.body.embedding, self.body.embedding, transpose_a=True)
        return tf.maximum(tf.reduce_sum(tf.tensordot(slopes, gram, 1) * slopes, axis=[1, 2]), 0.0)


class Classifier(Critic):
    """A critic with a second head, which names a text's class from the same features."""

    def __init__(self, body: Body, dropout: float, classes: int) -> None:
        super().__init__(body, dropout)
        self.classes = Dense(body.size, classes, gain=0.01)

    def judge(
        self, text: tf.Tensor | Text, noise: Noise | None = None, blur: tf.Tensor | None = None
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """Logits: `[batch, views]` of being real, and `[batch, classes]`, a mean over the views."""
        features = self.features_of(text, noise, blur)
        each = self.classes.apply(dropout(features, self.dropout, noise, "features"))
        by_view = tf.reshape(each, [-1, self.body.views, each.shape[1]])
        return self.verdict(features, noise), tf.reduce_mean(by_view, axis=1)

    def class_or_fake(
        self, text: tf.Tensor | Text, noise: Noise | None = None, blur: tf.Tensor | None = None
    ) -> tf.Tensor:
        """The log of a softmax `[batch, classes + 1]`, whose last class is generated text and has logit 0."""
        real, classes = self.judge(text, noise, blur)
        return tf.nn.log_softmax(tf.pad(classes + real, [[0, 0], [0, 1]]))


def minibatch_closeness(rows: tf.Tensor) -> tf.Tensor:
    """`sum_(j != i) exp(-|M_i - M_j|_1)` (Salimans et al. 2016), for `[batches, n, ..., width]`."""
    distances = tf.reduce_sum(tf.abs(rows[:, :, None] - rows[:, None]), axis=-1)
    return tf.reduce_sum(tf.exp(-distances), axis=2) - 1
