"""RelGAN's generator: a relational memory (Santoro et al. 2018) of one slot.

The memory attends to itself and to the new token, passes through a small MLP, and is gated as an
LSTM's is. Layer norm is over each row's features, so the token's own row needs no query and no MLP.
"""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from zoo.decoding.cell import LanguageModel
from zoo.networks.layers import Dense, LayerNorm, Words, affine, normal
from zoo.ops.packing import map_live
from zoo.ops.sequences import scan
from zoo.ops.weights import reading


class RelationalGenerator(LanguageModel):
    """The memory is `hidden` wide, shared between its `heads`."""

    kind = "relational"

    def __init__(
        self, embedding: int, hidden: int, heads: int, tied: bool, dropout: float, **shape: Any
    ) -> None:
        super().__init__(**shape)
        self.hidden, self.heads, self.dropout = hidden, heads, dropout
        self.words = Words(self.shape, embedding, hidden, tied)
        self.token = Dense(embedding, hidden)
        self.attention, self.attention_norm = Dense(hidden, 3 * hidden), LayerNorm(3 * hidden)
        self.mlp = [Dense(hidden, hidden), Dense(hidden, hidden)]
        self.norms = [LayerNorm(hidden), LayerNorm(hidden)]
        self.token_gates = Dense(hidden, 2 * hidden)
        self.memory_gates = self.add_weight((hidden, 2 * hidden), normal(hidden**-0.5))

    def _token_map(self) -> list[tf.Tensor]:
        """All that the memory needs of a token is linear in its embedding: one kernel and one bias."""
        parts = (self.attention, self.token_gates)
        kernel, bias = (tf.concat([getattr(part, name) for part in parts], -1) for name in ("kernel", "bias"))
        return [
            self.token.kernel @ kernel,
            tf.linalg.matvec(kernel, self.token.bias, transpose_a=True) + bias,
        ]

    def _update(self, memory: tf.Tensor, token: tf.Tensor) -> tf.Tensor:
        """`token` `[batch, 5 * hidden]` holds its row of the attention, and its part of the gates."""
        width = self.hidden // self.heads

        def split(row: tf.Tensor) -> list[tf.Tensor]:
            return tf.split(
                tf.reshape(self.attention_norm.apply(row), [-1, self.heads, 3 * width]), 3, axis=2
            )

        row, gates = tf.split(token, [3 * self.hidden, 2 * self.hidden], axis=1)
        (query, own_key, own_value), (_, key, value) = split(self.attention.apply(memory)), split(row)
        # A softmax over two rows is the sigmoid of their difference.
        share = tf.sigmoid(
            tf.reduce_sum(query * (key - own_key), axis=2, keepdims=True) * (3 * width) ** -0.5
        )
        attended = tf.reshape(own_value + share * (value - own_value), [-1, self.hidden])
        new = self.norms[0].apply(memory + attended)
        new = self.norms[1].apply(new + self.mlp[1].apply(tf.nn.relu(self.mlp[0].apply(new))))
        admit, keep = tf.split(affine(tf.tanh(memory), self.memory_gates, gates), 2, axis=1)
        return tf.sigmoid(admit) * tf.tanh(new) + tf.sigmoid(keep + 1) * memory

    def blank(self, batch_size: int | tf.Tensor) -> tf.Tensor:
        return tf.one_hot(tf.zeros([batch_size], tf.int32), self.hidden)

    def reader(self) -> Callable[[tf.Tensor, tf.Tensor], tf.Tensor]:
        kernel, bias = self._token_map()
        return lambda memory, inputs: self._update(memory, affine(inputs, kernel, bias))

    def unroll(self, inputs: tf.Tensor, live: tf.Tensor) -> tf.Tensor:
        tokens = map_live(affine, [inputs], live, self._token_map())

        def step(memory: tf.Tensor, token: tf.Tensor, _: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            memory = self._update(memory, token)
            return memory, memory

        with reading(self.weights):
            return scan(step, self.blank(inputs.shape[0]), tokens, live)
