"""Choosing a token from logits and one uniform number, by inverse CDF in vocabulary order.

Every runtime does it this way, so the same noise gives the same tokens in Keras, SavedModel and ONNX.
"""

import math
from typing import NamedTuple

import tensorflow as tf

_BISECTIONS = 30  # narrows [-_FLOOR, 0] to below float32's resolution of logits
_FLOOR = 88.0  # exp(-88) is the least weight that float32 holds


class Controls(NamedTuple):
    """Temperature 0 is greedy. `top_k` 0 and `top_p` 1 keep every token."""

    temperature: float | tf.Tensor = 1.0
    top_k: int | tf.Tensor = 0
    top_p: float | tf.Tensor = 1.0


def choose(logits: tf.Tensor, uniform: tf.Tensor, controls: Controls) -> tf.Tensor:
    """Ids `[batch]` from `logits` `[batch, vocabulary]` and `uniform` `[batch]` on [0, 1)."""
    scale = 1 / tf.maximum(tf.cast(controls.temperature, tf.float32), 1e-20)
    scores = (logits - tf.reduce_max(logits, axis=1, keepdims=True)) * scale
    weights = tf.exp(scores)
    if tf.is_tensor(controls.top_k) or controls[1:] != (0, 1.0):
        weights = tf.where(scores > _cutoff(scores, weights, controls), weights, 0.0)

    # A cumulative sum over the whole vocabulary is slow, so pick a block of words and then a word.
    size = logits.shape[1]
    width = 2 ** round(math.log2(size) / 2)
    count = -(-size // width)
    blocks = tf.reshape(tf.pad(weights, [[0, 0], [0, count * width - size]]), [-1, count, width])
    block, rest = _search(tf.reduce_sum(blocks, axis=2), uniform)
    return block * width + _search(pick(blocks, block), rest)[0]


def pick(values: tf.Tensor, index: tf.Tensor) -> tf.Tensor:
    """`values[row, index[row]]` for each row."""
    return tf.gather_nd(values, tf.stack([tf.range(tf.shape(index)[0]), index], axis=1))


def _search(weights: tf.Tensor, share: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """The index at which `share` of each row's weight is passed, and the share of its own weight used.

    Taking the last entry with weight that starts at or before the target means that rounding
    can never select an entry with no weight.
    """
    starts = tf.cumsum(weights, axis=1, exclusive=True)
    target = share * (starts[:, -1] + weights[:, -1])
    passed = (starts <= target[:, None]) & (weights > 0)
    index = tf.reduce_max(tf.cast(passed, tf.int32) * tf.range(weights.shape[1]), axis=1)
    return index, tf.maximum(target - pick(starts, index), 0.0) / pick(weights, index)


def _cutoff(scores: tf.Tensor, weights: tf.Tensor, controls: Controls) -> tf.Tensor:
    """A score `[batch, 1]` just below that of the last token to keep.

    A token is kept if fewer than `top_k` tokens, holding less than `top_p` of the weight, are more
    likely. Bisection finds the edge far faster than a sort, and needs no static `top_k`.
    """
    top_k, top_p = (tf.cast(limit, tf.float32) for limit in controls[1:])
    most_tokens = tf.where(top_k > 0, top_k, 1e9)
    total = tf.reduce_sum(weights, axis=1, keepdims=True)
    most_weight = tf.where(top_p < 1, top_p, 2.0) * total
    rounds = tf.cast((top_k > 0) | (top_p < 1), tf.int32) * _BISECTIONS

    def narrow(done: tf.Tensor, low: tf.Tensor, high: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        middle = (low + high) / 2
        above = tf.cast(scores > middle, tf.float32)
        count, weight = (tf.reduce_sum(x, axis=1, keepdims=True) for x in (above, above * weights))
        full = (count >= most_tokens) | (weight >= most_weight)
        return done + 1, tf.where(full, middle, low), tf.where(full, high, middle)

    zeros = tf.zeros_like(total)
    return tf.while_loop(lambda done, *_: done < rounds, narrow, (tf.constant(0), zeros - _FLOOR, zeros))[1]
