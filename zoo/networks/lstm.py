"""The LSTM language model that most families use as their generator."""

from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf

from zoo.decoding.cell import LanguageModel
from zoo.networks.layers import LSTM, Words
from zoo.ops.sequences import Nest


class Stacked(LanguageModel):
    """Recurrent layers, each reading the output of the one below, which is the first part of its state."""

    @property
    def stack(self) -> Sequence[Any]:
        raise NotImplementedError

    def blank(self, batch_size: int | tf.Tensor) -> Nest:
        return tuple(layer.zero_state(batch_size) for layer in self.stack)

    def reader(self) -> Callable[[Nest, tf.Tensor], Nest]:
        def step(states: Nest, inputs: tf.Tensor) -> Nest:
            stepped: list[Nest] = []
            for layer, state in zip(self.stack, states, strict=True):
                stepped.append(layer.step(state, stepped[-1][0] if stepped else inputs))
            return tuple(stepped)

        return step

    def output_of(self, state: Nest) -> tf.Tensor:
        return state[-1][0]

    def unroll(self, inputs: tf.Tensor, live: tf.Tensor) -> tf.Tensor:
        for layer in self.stack:
            inputs = layer.unroll(inputs, live)
        return inputs


class LSTMGenerator(Stacked):
    """Embedding, LSTM layers, softmax. With `tied`, the embedding must be as wide as the state."""

    kind = "lstm"

    def __init__(
        self,
        embedding: int = 32,
        hidden: int = 32,
        tied: bool = False,
        dropout: float = 0.0,
        layers: int = 1,
        **shape: Any,
    ) -> None:
        super().__init__(**shape)
        self.dropout = dropout
        self.words = Words(self.shape, embedding, hidden, tied)
        self.lstm = LSTM(embedding, hidden, "lstm")
        self.upper = [LSTM(hidden, hidden, f"upper{number}") for number in range(layers - 1)]

    @property
    def stack(self) -> Sequence[LSTM]:
        return [self.lstm, *self.upper]
