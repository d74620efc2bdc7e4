"""The decode loop. Sampling, prompts, rollouts and both exports all run it.

Each sequence to write is a job, and each row of the running batch is a lane. Sentences end at very
different times, so a lane whose job has ended is not left idle: under XLA, where shapes are static,
it takes the next waiting job, and in an export it is dropped.
"""

from typing import NamedTuple

import tensorflow as tf

from zoo.data.vocabulary import END, FREE
from zoo.decoding.cell import StepCell
from zoo.decoding.choice import Controls, choose, pick
from zoo.ops.noise import Noise
from zoo.ops.sequences import Nest, where_rows

LANES = 256  # the most rows that run at once


class Starts(NamedTuple):
    """Job `j` starts from `states[origin[j]]`, which sums up its first `position[j]` tokens."""

    states: Nest
    origin: tf.Tensor
    position: tf.Tensor


class Decoded(NamedTuple):
    """Both `[jobs, max_length]`, and zero after the end and before a job's start."""

    ids: tf.Tensor
    log_probs: tf.Tensor  # under the generator itself, whatever the controls


class _Lanes(NamedTuple):
    job: tf.Tensor
    position: tf.Tensor
    state: Nest


def decode(
    cell: StepCell,
    uniform: tf.Tensor,
    controls: Controls = Controls(),  # noqa: B008
    forced: tf.Tensor | None = None,
    starts: Starts | None = None,
    count: tf.Tensor | None = None,
    lanes: int | None = None,
) -> Decoded:
    """Writes a sequence for each row of `uniform` `[jobs, max_length]`, the loop's only randomness.

    `forced` `[jobs, max_length]` fixes tokens wherever it is not FREE. With a number of `lanes`, all
    shapes are static and only the first `count` jobs run; with none, the batch shrinks as rows end.
    """
    length, jobs = cell.shape.max_length, tf.shape(uniform)[0]
    count = jobs if count is None else count
    zeros = tf.zeros([jobs], tf.int32)
    starts = starts or Starts(cell.initial_state(1), zeros, zeros)

    def begin(job: tf.Tensor) -> _Lanes:
        known = tf.minimum(job, jobs - 1)
        origin = tf.gather(starts.origin, known)
        state = tf.nest.map_structure(lambda states: tf.gather(states, origin), starts.states)
        return _Lanes(job, tf.gather(starts.position, known), state)

    def step(running: _Lanes, taken: tf.Tensor, written: Decoded) -> tuple[_Lanes, tf.Tensor, Decoded]:
        job, position, state = running
        here = tf.minimum(job, jobs - 1) * length + position
        logits = cell.logits(state, position)
        token = choose(logits, tf.gather(tf.reshape(uniform, [-1]), here), controls)
        if forced is not None:
            given = tf.gather(tf.reshape(forced, [-1]), here)
            token = tf.where(given > FREE, given, token)

        slot = tf.where(job < count, here, jobs * length)[:, None]  # idle lanes write to a spare slot
        written = Decoded(
            tf.tensor_scatter_nd_update(written.ids, slot, token),
            tf.tensor_scatter_nd_update(written.log_probs, slot, pick(tf.nn.log_softmax(logits), token)),
        )
        ended = tf.equal(token, END) | (position >= length - 1)
        running = _Lanes(job, position + 1, cell.advance(state, token, position))
        if lanes is None:
            going = tf.reshape(tf.where(~ended), [-1])
            return tf.nest.map_structure(lambda x: tf.gather(x, going), running), taken, written
        queue = tf.cumsum(tf.cast(ended, tf.int32))
        return where_rows(ended, begin(taken + queue - 1), running), taken + queue[-1], written

    first = tf.range(jobs if lanes is None else lanes)
    blank = Decoded(tf.zeros([jobs * length + 1], tf.int32), tf.zeros([jobs * length + 1]))
    carried = (begin(first), tf.size(first), blank)
    shrinking = tf.nest.map_structure(lambda x: tf.TensorShape([None][: x.shape.rank]) + x.shape[1:], carried)
    *_, written = tf.while_loop(
        lambda running, *_: tf.reduce_sum(tf.cast(running.job < count, tf.int32)) > 0,
        step,
        carried,
        shape_invariants=shrinking if lanes is None else None,
    )
    shape = [uniform.shape[0] or -1, length]
    return Decoded(*(tf.reshape(buffer[:-1], shape) for buffer in written))


def lanes_for(jobs: int) -> int:
    """Several jobs a lane keep the lanes busy until near the end; too few lanes starve the cores."""
    return min(jobs, max(32, min(jobs // 4, LANES)))


def sample(cell: StepCell, count: int, noise: Noise, temperature: float = 1.0) -> tf.Tensor:
    """Ids `[count, max_length]` of fresh samples."""
    uniform = noise.uniform([count, cell.shape.max_length])
    return decode(cell, uniform, Controls(temperature), lanes=lanes_for(count)).ids
