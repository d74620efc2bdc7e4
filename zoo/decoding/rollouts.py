"""Monte Carlo rollouts: the value of a prefix is the mean score of its completions."""

from collections.abc import Callable

import tensorflow as tf

from zoo.decoding.cell import Given, Writer
from zoo.decoding.loop import Starts, decode, lanes_for
from zoo.ops.noise import Noise
from zoo.ops.packing import map_live, pack
from zoo.ops.sequences import Nest, live_mask, scan

_TOKENS_AT_ONCE = 2**19  # in the buffers of one pass; more take further passes, so memory stays flat


def rollout_values(
    cell: Writer,
    ids: tf.Tensor,
    score: Callable[..., tf.Tensor],
    rollouts: int,
    noise: Noise,
    stride: int = 1,
    given: Given | None = None,
    shortest: tf.Tensor | None = None,
) -> tf.Tensor:
    """Q `[batch, ceil(time / stride)]`: column k values the first `(k + 1) * stride` tokens of `ids`.

    `score` maps finished sequences `[n, time]` to `[n]`, or to vectors, and gets their rows of `given` as
    keywords. A prefix that is already finished gets its own score and no rollout, as does one of under
    `shortest` `[batch]` tokens. Each completion starts from the cached state of its prefix.
    """
    (batch, length), given = ids.shape, given or {}

    def score_rows(done: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
        return score(done, **{name: tf.gather(values, rows) for name, values in given.items()})

    live = live_mask(ids)
    ids = tf.where(live, ids, 0)
    states = prefix_states(cell, ids, stride)
    cuts = -(-length // stride)
    unfinished = tf.pad(live, [[0, 0], [0, stride]])[:, stride::stride][:, :cuts]  # [batch, cuts]
    if shortest is not None:
        unfinished &= stride * tf.range(1, cuts + 1) >= shortest[:, None]

    order, count = pack(tf.reshape(unfinished, [-1]), batch * cuts)
    most = batch * cuts * rollouts
    jobs = min(most, _TOKENS_AT_ONCE // length)

    def one_pass(index: tf.Tensor, total: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        prefix = (index * jobs + tf.range(jobs)) // rollouts  # among the unfinished ones
        wanted = prefix < count
        origin = tf.gather(order, tf.where(wanted, prefix, 0))  # each job's (row, cut), flattened
        position = (origin % cuts + 1) * stride
        endings = decode(
            cell,
            noise.part(index, -(-most // jobs)).uniform([jobs, length]),
            starts=Starts(states, origin, position),
            count=tf.reduce_sum(tf.cast(wanted, tf.int32)),
            lanes=lanes_for(-(-jobs // 4)),  # most prefixes of a padded batch are finished
        )
        done = tf.where(tf.range(length) < position[:, None], tf.gather(ids, origin // cuts), endings.ids)
        scores = map_live(score_rows, [done, origin // cuts], wanted)
        return index + 1, total + tf.math.unsorted_segment_sum(scores, origin, batch * cuts)

    own = score(ids, **given)[:, None]
    start = (tf.constant(0), tf.zeros([batch * cuts, *own.shape[2:]]))
    _, total = tf.while_loop(lambda index, _: index * jobs < count * rollouts, one_pass, start)
    rolled = tf.reshape(unfinished, [batch, cuts, *[1] * (own.shape.rank - 2)])
    return tf.where(rolled, tf.reshape(total, [batch, cuts, *own.shape[2:]]) / rollouts, own)


def prefix_states(cell: Writer, ids: tf.Tensor, stride: int = 1) -> Nest:
    """The states after `stride`, `2 * stride`, ... tokens of each row, as `[batch * cuts, ...]`."""
    advance = cell.stepper()

    def step(state: Nest, token: tf.Tensor, time: tf.Tensor) -> tuple[Nest, Nest]:
        state = advance(state, token, tf.fill(token.shape, time))
        return state, state

    states = scan(step, cell.initial_state(ids.shape[0]), ids, live_mask(ids), stride)
    return tf.nest.map_structure(lambda x: tf.reshape(x, [-1, *x.shape[2:]]), states)
