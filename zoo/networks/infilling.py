"""Encoder-decoders over a text with blanks: one that fills them, and one that judges each token."""

from typing import Any

import tensorflow as tf

from zoo.data.vocabulary import END, FREE, TextShape
from zoo.decoding.cell import Given
from zoo.decoding.choice import Controls
from zoo.decoding.loop import Decoded
from zoo.networks.conditioning import ConditionalGenerator, Conditioned, Conditioner
from zoo.networks.critic import Body, Text
from zoo.networks.layers import BARRED, LSTM, Dense, embed, normal
from zoo.ops.noise import Noise
from zoo.ops.sequences import Nest


def worth_reading(source: tf.Tensor) -> tf.Tensor:
    """A source with nothing given after its first blank tells a decoder nothing, so it is read as empty."""
    time = tf.range(source.shape[1])
    first_blank = tf.reduce_min(tf.where(source > FREE, source.shape[1], time), axis=1, keepdims=True)
    return tf.where(_last_given(source) > first_blank, source, END)


def _last_given(source: tf.Tensor) -> tf.Tensor:
    return tf.reduce_max(tf.where(source > FREE, tf.range(source.shape[1]), -1), axis=1, keepdims=True)


class Infiller(ConditionalGenerator):
    """Its source is the sample itself, with FREE at the blanks. If all are, its length is free."""

    kind = "infiller"

    def __init__(self, sizes: dict[str, Any], **shape: Any) -> None:
        super().__init__("lstm", sizes, source="blanks", **shape)

    def given(self, given: Given, noise: Noise | None = None) -> Conditioned:
        return _Filling(self, given, noise)


class _Filling(Conditioned):
    def __init__(self, cell: Infiller, given: Given, noise: Noise | None) -> None:
        super().__init__(cell, {"source": worth_reading(given["source"])}, noise)
        self.source = given["source"]
        self.may_end = tf.equal(self.source, END) | (_last_given(self.source) < 0)

    def logits(self, state: Nest, position: tf.Tensor) -> tf.Tensor:
        places = tf.reshape(tf.where(self.may_end, tf.range(self.shape.max_length), BARRED), [-1])
        return self.words.logits(
            self.output_of(state, position), tf.gather(places, state[1] * self.shape.max_length + position)
        )

    def log_probs(self, ids: tf.Tensor, noise: Noise | None = None) -> tf.Tensor:
        """Of the tokens at blanks. The given ones are certain."""
        return self.words.log_probs(self.outputs(ids, noise), ids, self.may_end, tf.equal(self.source, FREE))

    def write(self, uniform: tf.Tensor, controls: Controls, forced: tf.Tensor | None, **pace: Any) -> Decoded:
        kept = self.source if forced is None else tf.where(self.source > FREE, self.source, forced)
        return super().write(uniform, controls, kept, **pace)


class TokenBody(Body):
    """Each position is a view: its features are of the tokens up to it, and of the text with its blanks."""

    def __init__(self, shape: TextShape, hidden: int) -> None:
        super().__init__()
        self.size, self.views = hidden, shape.max_length
        self.embedding = self.add_weight((shape.vocabulary_size, hidden), normal(0.3))
        self.conditioner = Conditioner(hidden, hidden, classes=0, source=True, attention=True)
        self.lstm, self.mix = LSTM(hidden, hidden, "lstm"), Dense(2 * hidden, hidden, gain=2)
        self.built = True

    def read(self, embedded: Text) -> tf.Tensor:
        context = self.conditioner.read(
            {"source": worth_reading(embedded.source)}, lambda ids: embed(ids, self.embedding)
        )
        states = self.lstm.unroll(embedded.tokens + context.inputs[:, None], embedded.live)
        states = self.conditioner.finish(states, tf.range(self.views)[None], context)
        features = tf.nn.relu(self.mix.apply(tf.concat([states, states * embedded.tokens], axis=2)))
        return tf.reshape(features, [-1, self.size])
