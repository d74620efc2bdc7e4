"""The LSTM language model that most families use as their generator."""

from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf

from zoo.decoding.cell import LanguageModel
from zoo.networks.layers import LSTM, Words, embed
from zoo.ops.products import product
from zoo.ops.sequences import Nest


class Stacked(LanguageModel):
    """Recurrent layers, each reading the output of the one below, which is the first part of its state."""

    @property
    def stack(self) -> Sequence[Any]:
        raise NotImplementedError

    def blank(self, batch_size: int | tf.Tensor) -> Nest:
        return tuple(layer.zero_state(batch_size) for layer in self.stack)

    def reader(self) -> Callable[[Nest, tf.Tensor], Nest]:
        return lambda states, inputs: self.upward(self.stack[0].step(states[0], inputs), states)

    def upward(self, lowest: Nest, states: Nest) -> Nest:
        """Every layer's next state, given the `lowest` one's."""
        stepped = [lowest]
        for layer, state in zip(self.stack[1:], states[1:], strict=True):
            stepped.append(layer.step(state, stepped[-1][0]))
        return tuple(stepped)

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

    def stepper(self) -> Callable[[Nest, tf.Tensor, tf.Tensor], Nest]:
        """For a small vocabulary, such as characters, each token's share of the gates is computed once."""
        lstm, (tokens, width) = self.lstm, self.words.embedding.shape
        if tokens > width:
            return super().stepper()
        gates = product(self.words.embedding, lstm.kernel)
        return lambda states, token, _: self.upward(
            lstm.recur(states[0], embed(token, gates) + lstm.bias, lstm.recurrent_kernel), states
        )
