"""The LSTM language model that most families use as their generator."""

from typing import Any

import tensorflow as tf

from zoo.data.vocabulary import END
from zoo.decoding.cell import LanguageModel
from zoo.networks.layers import LSTM, Words
from zoo.ops.noise import Noise, dropout
from zoo.ops.sequences import Nest, live_mask, shift_right


class LSTMGenerator(LanguageModel):
    """Embedding, one LSTM layer, softmax. With `tied`, the embedding must be as wide as the state."""

    kind = "lstm"

    def __init__(
        self,
        embedding: int = 32,
        hidden: int = 32,
        tied: bool = False,
        dropout: float = 0.0,
        **shape: Any,
    ) -> None:
        super().__init__(**shape)
        self.dropout = dropout
        self.words = Words(self.shape, embedding, hidden, tied)
        self.lstm = LSTM(embedding, hidden, "lstm")

    def initial_state(self, batch_size: int | tf.Tensor) -> Nest:
        return self.lstm.step(self.lstm.zero_state(batch_size), self.words.embed(tf.fill([batch_size], END)))

    def logits(self, state: Nest, position: tf.Tensor) -> tf.Tensor:
        return self.words.logits(state[0], position)

    def advance(self, state: Nest, token: tf.Tensor, position: tf.Tensor) -> Nest:
        return self.lstm.step(state, self.words.embed(token))

    def outputs(
        self, ids: tf.Tensor, noise: Noise | None = None, history: tf.Tensor | None = None
    ) -> tf.Tensor:
        """A `history` is read in place of `ids`, which stay the targets."""
        inputs = self.words.embed(shift_right(ids if history is None else history))
        hidden = self.lstm.unroll(dropout(inputs, self.dropout, noise, "inputs"), live_mask(ids))
        return dropout(hidden, self.dropout, noise, "outputs")
