"""The LSTM language model that most families use as their generator."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from zoo.decoding.cell import LanguageModel
from zoo.networks.layers import LSTM, Words
from zoo.ops.sequences import Nest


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

    def blank(self, batch_size: int | tf.Tensor) -> Nest:
        return self.lstm.zero_state(batch_size)

    def reader(self) -> Callable[[Nest, tf.Tensor], Nest]:
        return self.lstm.step

    def unroll(self, inputs: tf.Tensor, live: tf.Tensor) -> tf.Tensor:
        return self.lstm.unroll(inputs, live)
