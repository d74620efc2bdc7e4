"""Choosing a token from logits and one uniform number, by inverse CDF in vocabulary order.

Every runtime does it this way, so the same noise gives the same tokens in Keras, SavedModel and ONNX.
"""

import math
from typing import NamedTuple

import tensorflow as tf

from zoo.ops.sequences import where_rows

_BISECTIONS = 30  # narrows [-_FLOOR, 0] to below float32's resolution of logits
_FLOOR = 88.0  # exp(-88) is the least weight that float32 holds
_FEW = 64  # tokens that are quickly sorted
_FAR = 1e4  # below any score that has weight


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
        weights = _kept(scores, weights, controls)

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


def _kept(scores: tf.Tensor, weights: tf.Tensor, controls: Controls) -> tf.Tensor:
    """The `weights` of the tokens that top-k and top-p keep, and zeros."""
    top_k, top_p = (tf.cast(limit, tf.float32) for limit in controls[1:])
    wanted = (top_k > 0) | (top_p < 1)

    def cut() -> tf.Tensor:
        most_tokens = tf.where(top_k > 0, top_k, float(scores.shape[1]))
        most_weight = tf.where(top_p < 1, top_p, 2.0) * tf.reduce_sum(weights, axis=1, keepdims=True)
        return weights * tf.cast(scores >= _last_score(scores, weights, most_tokens, most_weight), tf.float32)

    if scores.shape[0] is not None:
        return tf.cond(wanted, cut, lambda: weights)
    # An export has a loop of one pass or none: after a `tf.cond`, tf2onnx loses shapes and transpositions.
    passes = tf.cast(wanted, tf.int32)
    return tf.while_loop(lambda done, _: done < passes, lambda done, _: (done + 1, cut()), (0, weights))[1]


class _Level(NamedTuple):
    """A score `[batch, 1]`, with the number and the weight of the tokens above it."""

    score: tf.Tensor
    count: tf.Tensor
    weight: tf.Tensor


def _last_score(
    scores: tf.Tensor, weights: tf.Tensor, most_tokens: tf.Tensor, most_weight: tf.Tensor
) -> tf.Tensor:
    """A token is kept if fewer than `most_tokens`, of less than `most_weight`, are more likely.

    Sorting a vocabulary is slow. So bisection narrows the edge down to a few tokens, and those are sorted.
    """

    def narrow(done: tf.Tensor, low: _Level, high: _Level) -> tuple[tf.Tensor, _Level, _Level]:
        score = (low.score + high.score) / 2
        above = tf.cast(scores > score, tf.float32)
        middle = _Level(score, *(tf.reduce_sum(x, axis=1, keepdims=True) for x in (above, above * weights)))
        full = ((middle.count >= most_tokens) | (middle.weight >= most_weight))[:, 0]
        return done + 1, where_rows(full, middle, low), where_rows(full, high, middle)

    def too_many(done: tf.Tensor, low: _Level, high: _Level) -> tf.Tensor:
        return (done < _BISECTIONS) & (tf.reduce_max(tf.minimum(low.count, most_tokens) - high.count) > few)

    few, zeros = min(_FEW, scores.shape[1]), tf.zeros_like(most_weight)
    start = _Level(zeros - _FLOOR, zeros + most_tokens, zeros), _Level(zeros, zeros, zeros)
    *_, high = tf.while_loop(too_many, narrow, (0, *start))
    rest = scores - _FAR * tf.cast(scores > high.score, tf.float32)
    # By index: where only the values are read, XLA sorts whole rows.
    best = tf.gather(rest, tf.math.top_k(rest, few).indices, batch_dims=1)
    room = high.count + tf.range(float(few)) < most_tokens
    room &= high.weight + tf.cumsum(tf.exp(best), axis=1, exclusive=True) < most_weight
    return tf.minimum(best[:, :1], tf.reduce_min(best * tf.cast(room, tf.float32), axis=1, keepdims=True))
