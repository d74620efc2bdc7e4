"""Recurrent networks: generators driven by a latent code, and critics."""

import math
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from zoo.data.vocabulary import END, TextShape
from zoo.decoding.cell import LatentCell
from zoo.networks.critic import Body, Text
from zoo.networks.layers import UNITS, Dense, LayerNorm, Words, normal
from zoo.ops.noise import Noise, dropout
from zoo.ops.sequences import Nest, shift_right


class State(NamedTuple):
    recurrent: Nest
    code: tf.Tensor


class NoisyStart(LatentCell):
    """The code is the network's first state: uniform on ±`spread`, or normal with that deviation."""

    kind = "noisy-start"

    def __init__(
        self, embedding: int, hidden: int, unit: str, spread: float, gaussian: bool, **shape: Any
    ) -> None:
        super().__init__(UNITS[unit].parts * hidden, conditional=False, **shape)
        self.spread, self.gaussian = spread, gaussian
        self.words = Words(self.shape, embedding, hidden, tied=False)
        self.rnn = UNITS[unit](embedding, hidden, "rnn")

    def code(self, uniform: tf.Tensor) -> tf.Tensor:
        return self.spread * (super().code(uniform) if self.gaussian else 2 * uniform[:, : self.latent] - 1)

    def _first(self, code: tf.Tensor) -> Nest:
        return tuple(tf.split(code, self.rnn.parts, axis=1))

    def start(self, code: tf.Tensor) -> Nest:
        return self.rnn.step(self._first(code), self.words.embed(tf.fill(tf.shape(code)[:1], END)))

    def logits(self, state: Nest, position: tf.Tensor) -> tf.Tensor:
        return self.words.logits(state[0], position)

    def advance(self, state: Nest, token: tf.Tensor, position: tf.Tensor) -> Nest:
        return self.rnn.step(state, self.words.embed(token))

    def outputs(self, code: tf.Tensor, ids: tf.Tensor, live: tf.Tensor) -> tf.Tensor:
        """Teacher forcing: what `words` turns into the logits of each `live` position of `ids`."""
        return self.rnn.unroll(self.words.embed(shift_right(ids)), live, self._first(code))


class CodedLSTM(LatentCell):
    """The code sets the first state, and if `joined`, joins the input at every step.

    If `self_fed`, that input is the network's own last distribution, whichever token was written.
    """

    kind = "coded-lstm"

    def __init__(
        self,
        embedding: int,
        hidden: int,
        latent: int,
        tied: bool = False,
        dropout: float = 0.0,
        self_fed: bool = False,
        conditional: bool = False,
        joined: bool = True,
        **shape: Any,
    ) -> None:
        super().__init__(latent, conditional, **shape)
        self.dropout, self.self_fed, self.joined = dropout, self_fed, joined
        if self_fed:
            self.abilities = self.abilities - {"prompt"}
        self.words = Words(self.shape, embedding, hidden, tied)
        self.first = Dense(self.code_size, hidden)
        self.lstm = UNITS["lstm"](embedding + self.code_size * joined, hidden, "lstm")

    def _first(self, code: tf.Tensor) -> Nest:
        hidden = tf.tanh(self.first.apply(code))
        return hidden, tf.zeros_like(hidden)

    def start(self, code: tf.Tensor) -> State:
        return self._read(State(self._first(code), code), tf.fill(tf.shape(code)[:1], END))

    def logits(self, state: State, position: tf.Tensor) -> tf.Tensor:
        return self.words.logits(state.recurrent[0], position)

    def advance(self, state: State, token: tf.Tensor, position: tf.Tensor) -> State:
        if self.self_fed and token.shape.rank == 1:
            token = tf.nn.softmax(self.logits(state, position))
        return self._read(state, token)

    def _read(self, state: State, token: tf.Tensor) -> State:
        word = self.words.embed(token)
        inputs = tf.concat([word, state.code], axis=1) if self.joined else word
        return State(self.lstm.step(state.recurrent, inputs), state.code)

    def outputs(
        self, code: tf.Tensor, ids: tf.Tensor, live: tf.Tensor, noise: Noise | None = None
    ) -> tf.Tensor:
        """Teacher forcing: what `words` turns into the logits of each `live` position of `ids`."""
        words = dropout(self.words.embed(shift_right(ids)), self.dropout, noise, "inputs")
        hidden = self.lstm.unroll(
            at_every_position(words, code if self.joined else ()), live, self._first(code)
        )
        return dropout(hidden, self.dropout, noise, "outputs")


def at_every_position(values: tf.Tensor, extra: tf.Tensor | tuple[()]) -> tf.Tensor:
    """`values` `[batch, time, width]` with `extra` `[batch, more]`, if there is any, joined to each."""
    if isinstance(extra, tuple):
        return values
    return tf.concat([values, tf.tile(extra[:, None], [1, values.shape[1], 1])], axis=2)


class RecurrentBody(Body):
    """Its features are its state after the last live position."""

    def __init__(self, shape: TextShape, embedding: int, hidden: int, unit: str, classes: int = 0) -> None:
        super().__init__()
        self.size = hidden
        self.embedding = self.add_weight((shape.vocabulary_size, embedding), normal(1 / math.sqrt(2)))
        self.rnn = UNITS[unit](embedding + classes, hidden, "rnn")
        self.built = True

    def read(self, embedded: Text) -> tf.Tensor:
        live = embedded.live
        states = self.rnn.unroll(at_every_position(embedded.tokens, embedded.label), live)
        return last_live(states, live)


def last_live(states: tf.Tensor, live: tf.Tensor) -> tf.Tensor:
    last = tf.one_hot(tf.reduce_sum(tf.cast(live, tf.int32), axis=1) - 1, live.shape[1])
    return tf.reduce_sum(states * last[..., None], axis=1)


class PrefixBody(Body):
    """Each position is a view, with features of the tokens up to it: an LSTM, layer norm and a ReLU layer.

    With `clock`, each input also has that many sines and cosines of its position.
    """

    def __init__(self, shape: TextShape, embedding: int, hidden: int, clock: int = 0) -> None:
        super().__init__()
        self.size, self.views, self.clock = hidden, shape.max_length, clock
        self.embedding = self.add_weight((shape.vocabulary_size, embedding), normal(0.3))
        self.lstm, self.norm = UNITS["lstm"](embedding + clock, hidden, "lstm"), LayerNorm(hidden)
        self.mix = Dense(hidden, hidden, gain=2)
        self.built = True

    def read(self, embedded: Text) -> tf.Tensor:
        inputs = embedded.tokens
        if self.clock:  # periods from 2 tokens to four times the longest text
            periods = np.geomspace(2, 4 * self.views, -(-self.clock // 2))
            angles = 2 * np.pi * np.arange(self.views)[:, None] / periods
            waves = np.hstack([np.cos(angles), np.sin(angles)])[None, :, : self.clock].astype(np.float32)
            inputs = tf.concat([inputs, tf.tile(waves, [inputs.shape[0], 1, 1])], axis=2)
        states = self.norm.apply(self.lstm.unroll(inputs, embedded.live))
        return tf.reshape(tf.nn.relu(self.mix.apply(states)), [-1, self.size])
