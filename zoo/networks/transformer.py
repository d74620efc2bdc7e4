"""A Transformer generator and a critic's body, laid out so that the weights of GPT-2 and RoBERTa fit."""

from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from zoo.data.vocabulary import END, TextShape
from zoo.decoding.cell import StepCell
from zoo.networks.critic import Body, Text
from zoo.networks.layers import NEVER, Dense, LayerNorm, Words, normal
from zoo.ops import pace
from zoo.ops.noise import Noise, dropout
from zoo.ops.packing import map_live
from zoo.ops.sequences import live_mask, shift_right
from zoo.ops.weights import reading

_EPSILON = 1e-5


def attend(rows: tf.Tensor, heads: int, visible: tf.Tensor) -> tf.Tensor:
    """Self-attention. `rows` `[batch, time, 3 * width]` holds queries, keys and values side by side, and
    `visible` broadcasts to `[batch, queries, keys]`."""
    batch, length, _ = rows.shape
    query, key, value = tf.unstack(
        tf.transpose(tf.reshape(rows, [batch, length, 3, heads, -1]), [2, 0, 3, 1, 4])
    )
    scores = tf.matmul(query, key, transpose_b=True) * query.shape[-1] ** -0.5
    mixed = tf.matmul(tf.nn.softmax(tf.where(visible[:, None], scores, NEVER)), value)
    return tf.reshape(tf.transpose(mixed, [0, 2, 1, 3]), [batch, length, -1])


class Cache(NamedTuple):
    keys: tf.Tensor  # [batch, time, heads, width / heads], zeros where nothing has been read
    values: tf.Tensor


class Block(keras.layers.Layer):
    """Attention and a two-layer network. GPT-2 normalises before each, and RoBERTa after."""

    def __init__(self, width: int, heads: int, norm_first: bool) -> None:
        super().__init__()
        self.heads, self.norm_first = heads, norm_first
        self.attention, self.mix = Dense(width, 3 * width), Dense(width, width, gain=0.1)
        self.widen, self.narrow = Dense(width, 4 * width), Dense(4 * width, width, gain=0.1)
        self.norms = [LayerNorm(width, _EPSILON), LayerNorm(width, _EPSILON)]
        self.built = True

    def _before(self, states: tf.Tensor) -> tf.Tensor:
        return self.attention.apply(self.norms[0].apply(states) if self.norm_first else states)

    def _after(self, states: tf.Tensor, attended: tf.Tensor) -> tf.Tensor:
        states += self.mix.apply(attended)
        if self.norm_first:
            wide = self.widen.apply(self.norms[1].apply(states))
            return states + self.narrow.apply(tf.nn.gelu(wide, approximate=True))
        states = self.norms[0].apply(states)
        return self.norms[1].apply(states + self.narrow.apply(tf.nn.gelu(self.widen.apply(states))))

    def unroll(self, states: tf.Tensor, live: tf.Tensor, visible: tf.Tensor) -> tf.Tensor:
        """All positions of `[batch, time, width]` at once. Only attention itself looks at padding."""

        def on_live(function: Any, parts: list[Any], *inputs: tf.Tensor) -> tf.Tensor:
            weights = [weight for part in parts for weight in part.weights]

            def of_rows(*tensors: tf.Tensor) -> tf.Tensor:
                with reading(weights, tensors[len(inputs) :]):
                    return function(*tensors[: len(inputs)])

            return map_live(of_rows, inputs, live, weights, pace.CHUNK // 2)  # its batches are small

        rows = on_live(self._before, [self.norms[0], self.attention], states)
        parts = [self.mix, self.widen, self.narrow, *self.norms]
        return on_live(self._after, parts, states, attend(rows, self.heads, visible))

    def step(self, state: tf.Tensor, cache: Cache, place: tf.Tensor) -> tuple[tf.Tensor, Cache]:
        """One position `[batch, width]`, at `place` `[batch]`, which sees itself and those before it."""
        _, length, heads, depth = cache.keys.shape
        query, key, value = tf.split(tf.reshape(self._before(state), [-1, 3, heads, depth]), 3, axis=1)
        here = tf.stack([tf.range(tf.shape(place)[0]), place], axis=1)
        cache = Cache(*map(tf.tensor_scatter_nd_update, cache, (here, here), (key[:, 0], value[:, 0])))
        unread = NEVER * tf.cast(tf.range(length) > place[:, None], tf.float32)[..., None]
        scores = tf.reduce_sum(query * cache.keys, axis=3) * depth**-0.5 + unread
        shares = tf.exp(scores - tf.reduce_max(scores, axis=1, keepdims=True))
        mixed = tf.reduce_sum(shares[..., None] * cache.values, axis=1) / tf.reduce_sum(shares, 1)[..., None]
        return self._after(state, tf.reshape(mixed, [-1, heads * depth])), cache


class State(NamedTuple):
    output: tf.Tensor
    caches: tuple[Cache, ...]


class TransformerGenerator(StepCell):
    """Causal, with learned positions and tied embeddings. Its state is the keys and values so far."""

    kind = "transformer"

    def __init__(self, hidden: int, layers: int, heads: int, dropout: float, **shape: Any) -> None:
        super().__init__(**shape)
        self.hidden, self.heads, self.dropout = hidden, heads, dropout
        self.words = Words(self.shape, hidden, hidden, tied=True)
        self.places = self.add_weight((self.shape.max_length, hidden), normal())
        self.blocks = [Block(hidden, heads, norm_first=True) for _ in range(layers)]
        self.norm = LayerNorm(hidden, _EPSILON)

    def initial_state(self, batch_size: int | tf.Tensor) -> State:
        empty = tf.zeros([batch_size, self.shape.max_length, self.heads, self.hidden // self.heads])
        start = tf.fill([batch_size], END)
        return self.advance(State((), (Cache(empty, empty),) * len(self.blocks)), start, 0 * start - 1)

    def advance(self, state: State, token: tf.Tensor, position: tf.Tensor) -> State:
        place = tf.minimum(position + 1, self.shape.max_length - 1)  # nothing follows the last token
        output, caches = self.words.embed(token) + tf.gather(self.places, place), []
        for block, cache in zip(self.blocks, state.caches, strict=True):
            output, cache = block.step(output, cache, place)
            caches.append(cache)
        return State(self.norm.apply(output), tuple(caches))

    def logits(self, state: State, position: tf.Tensor) -> tf.Tensor:
        return self.words.logits(state.output, position)

    def log_probs(self, ids: tf.Tensor, noise: Noise | None = None) -> tf.Tensor:
        states = dropout(self.words.embed(shift_right(ids)) + self.places, self.dropout, noise, "inputs")
        live, earlier = live_mask(ids), tf.constant(np.tri(ids.shape[1], dtype=bool)[None])
        for block in self.blocks:
            states = block.unroll(states, live, earlier)
        return self.words.log_probs(dropout(self.norm.apply(states), self.dropout, noise, "outputs"), ids)


class TransformerBody(Body):
    """Every token sees every other. The features are those of an extra first token, after a tanh layer."""

    def __init__(self, shape: TextShape, hidden: int, layers: int, heads: int) -> None:
        super().__init__()
        self.size = hidden
        self.embedding = self.add_weight((shape.vocabulary_size, hidden), normal())
        self.places = self.add_weight((shape.max_length + 1, hidden), normal())  # the first holds that token
        self.norm, self.pool = LayerNorm(hidden, _EPSILON), Dense(hidden, hidden)
        self.blocks = [Block(hidden, heads, norm_first=False) for _ in range(layers)]
        self.built = True

    def read(self, embedded: Text) -> tf.Tensor:
        states = self.norm.apply(tf.pad(embedded.tokens, [[0, 0], [1, 0], [0, 0]]) + self.places)
        live = tf.pad(embedded.live, [[0, 0], [1, 0]], constant_values=True)
        for block in self.blocks:
            states = block.unroll(states, live, live[:, None])
        return tf.tanh(self.pool.apply(states[:, 0]))
