"""Critics' bodies that judge a text together with its label or its source."""

import tensorflow as tf

from zoo.data.vocabulary import TextShape
from zoo.networks.critic import Body, Text
from zoo.networks.layers import LSTM, embed, normal
from zoo.networks.recurrent import RecurrentBody, last_live


class PairedBody(Body):
    """Another body's features, and beside them their product with a label's vector or the source's features.

    This is the projection critic of Miyato and Koyama 2018.
    """

    def __init__(self, body: Body, classes: int = 0) -> None:
        super().__init__()
        self.body, self.size = body, 2 * body.size
        self.labels = self.add_weight((classes, body.size), normal(1.0)) if classes else None
        self.built = True

    @property
    def embedding(self) -> tf.Tensor:
        return self.body.embedding

    def read(self, embedded: Text) -> tf.Tensor:
        features = self.body.read(embedded)
        other = (
            _source_features(self.body, embedded)
            if self.labels is None
            else tf.matmul(embedded.label, self.labels)
        )
        return tf.concat([features, features * other], axis=1)


class HierarchicalBody(Body):
    """One LSTM reads each utterance, and a second reads those two results in turn."""

    def __init__(self, shape: TextShape, hidden: int) -> None:
        super().__init__()
        self.size, self.utterance = hidden, RecurrentBody(shape, hidden, hidden, "lstm")
        self.dialogue = LSTM(hidden, hidden, "dialogue")
        self.built = True

    @property
    def embedding(self) -> tf.Tensor:
        return self.utterance.embedding

    def read(self, embedded: Text) -> tf.Tensor:
        return self._after_source(embedded, last_live(self._states(embedded), embedded.live))

    def read_prefixes(self, embedded: Text) -> tf.Tensor:
        """`[batch * time, size]`: what `read` would give for the first 1, 2, ... tokens of each reply."""
        return self._after_source(embedded, tf.reshape(self._states(embedded), [-1, self.size]))

    def _states(self, embedded: Text) -> tf.Tensor:
        return self.utterance.rnn.unroll(embedded.tokens, embedded.live)

    def _after_source(self, embedded: Text, replies: tf.Tensor) -> tf.Tensor:
        source = _source_features(self.utterance, embedded)
        state = self.dialogue.step(self.dialogue.zero_state(source.shape[0]), source)
        each = tuple(tf.repeat(part, replies.shape[0] // source.shape[0], axis=0) for part in state)
        return self.dialogue.step(each, replies)[0]


def _source_features(body: Body, text: Text) -> tf.Tensor:
    return body.read(Text.of(text.source)._replace(tokens=embed(text.source, body.embedding)))
