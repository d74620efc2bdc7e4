"""The decode loop. Sampling, prompts, rollouts, relaxed samples and both exports all run it.

Each sequence to write is a job, and each row of the running batch is a lane. Sentences end at very
different times, so a lane whose job has ended is not left idle: under XLA, where shapes are static,
it takes the next waiting job, and in an export it is dropped.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import tensorflow as tf

from zoo.data.vocabulary import END, FREE
from zoo.decoding.choice import Controls, choose, pick
from zoo.decoding.relaxation import Relaxation
from zoo.ops import pace
from zoo.ops.noise import Noise
from zoo.ops.sequences import Nest, where_rows
from zoo.ops.weights import reading

if TYPE_CHECKING:
    from zoo.decoding.cell import Writer

_FEWEST_LANES = 32


class Starts(NamedTuple):
    """Job `j` starts from `states[origin[j]]`, which sums up its first `position[j]` tokens."""

    states: Nest
    origin: tf.Tensor
    position: tf.Tensor


class Decoded(NamedTuple):
    """All `[jobs, max_length, ...]`, and zero after the end and before a job's start."""

    ids: tf.Tensor
    log_probs: Any  # under the generator itself, whatever the controls; none for a relaxation
    rows: Any = ()  # of a relaxation, over the vocabulary


class _Lanes(NamedTuple):
    job: tf.Tensor
    position: tf.Tensor
    state: Nest


def decode(
    cell: "Writer",
    uniform: tf.Tensor,
    controls: Controls = Controls(),  # noqa: B008
    forced: tf.Tensor | None = None,
    starts: Starts | None = None,
    count: tf.Tensor | None = None,
    lanes: int | None = None,
    relaxation: Relaxation | None = None,
) -> Decoded:
    """Writes a sequence for each row of `uniform` `[jobs, cell.noise_size]`: its tokens, then its code.

    `forced` `[jobs, max_length]` fixes tokens wherever it is not FREE. With a number of `lanes`, all
    shapes are static and only the first `count` jobs run; with none, the batch shrinks as rows end.
    A `relaxation` chooses the tokens in place of `uniform` and `controls`, and passes gradients.
    """
    length, jobs = cell.shape.max_length, tf.shape(uniform)[0]
    count = jobs if count is None else count
    if starts is None:
        states = cell.first_states(uniform[:, length:])
        origin = tf.minimum(tf.range(jobs), tf.shape(tf.nest.flatten(states)[0])[0] - 1)
        starts = Starts(states, origin, tf.zeros_like(origin))
    if lanes and not relaxation:
        lanes = min(lanes, max(_FEWEST_LANES // 2, pace.LANE_BYTES // _bytes_of(starts.states)))
    in_place = not relaxation and _bytes_of(starts.states) >= pace.LARGE_STATE
    uniform, advance = uniform[:, :length], cell.stepper()

    def begin(job: tf.Tensor) -> _Lanes:
        known = tf.minimum(job, jobs - 1)
        origin = tf.gather(starts.origin, known)
        state = tf.nest.map_structure(lambda states: tf.gather(states, origin), starts.states)
        return _Lanes(job, tf.gather(starts.position, known), state)

    def step(turn: tf.Tensor, running: _Lanes, taken: tf.Tensor, written: Decoded) -> tuple[Any, ...]:
        job, position, state = running
        here = tf.minimum(job, jobs - 1) * length + position
        logits, row = cell.logits(state, position), ()
        if relaxation:
            row = relaxation.soften(logits, turn)
            token, log_prob = tf.argmax(row, axis=1, output_type=tf.int32), ()
        else:
            coin = tf.gather(tf.reshape(uniform, [-1]), here)
            token = choose(cell.allowed(logits, state), coin, _at(position, job, controls))
            if forced is not None:
                given = tf.gather(tf.reshape(forced, [-1]), here)
                token = tf.where(given > FREE, given, token)
            log_prob = pick(tf.nn.log_softmax(logits), token)

        slot = tf.where(job < count, here, jobs * length)[:, None]  # idle lanes write to a spare slot
        written = tf.nest.map_structure(
            lambda buffer, new: tf.tensor_scatter_nd_add(buffer, slot, new),
            written,
            Decoded(token, log_prob, row),
        )
        ended = position >= length - 1
        if not relaxation or relaxation.ends:
            ended |= tf.equal(token, END)
        fed = row if relaxation and relaxation.fed_back else token
        running = _Lanes(job, position + 1, advance(state, fed, position))
        if lanes is None:
            going = tf.reshape(tf.where(~ended), [-1])
            return turn + 1, tf.nest.map_structure(lambda x: tf.gather(x, going), running), taken, written
        return turn + 1, *_refill(running, ended, begin, taken, in_place), written

    first, slots = tf.range(jobs if lanes is None else lanes), jobs * length + 1
    blank = Decoded(tf.zeros([slots], tf.int32), tf.zeros([slots]))
    if relaxation:
        blank = Decoded(blank.ids, (), tf.zeros([slots, cell.shape.vocabulary_size]))
    carried = (tf.constant(0), begin(first), tf.size(first), blank)
    shrinking = tf.nest.map_structure(lambda x: tf.TensorShape([None][: x.shape.rank]) + x.shape[1:], carried)
    *_, written = tf.while_loop(
        lambda _, running, *__: tf.reduce_sum(tf.cast(running.job < count, tf.int32)) > 0,
        step,
        carried,
        shape_invariants=shrinking if lanes is None else None,
        maximum_iterations=length * -(-uniform.shape[0] // lanes) if relaxation and lanes else None,
    )
    shape = [uniform.shape[0] or -1, length]
    return tf.nest.map_structure(lambda buffer: tf.reshape(buffer[:-1], [*shape, *buffer.shape[1:]]), written)


def _refill(
    running: _Lanes, ended: tf.Tensor, begin: Callable[[tf.Tensor], _Lanes], taken: tf.Tensor, in_place: bool
) -> tuple[_Lanes, tf.Tensor]:
    """Gives each lane that has `ended` the next job after those `taken`, and counts them.

    A large state is restarted `in_place`, lane by lane, which saves a pass over all the others.
    """
    queue = tf.cumsum(tf.cast(ended, tf.int32))
    if not in_place:
        return where_rows(ended, begin(taken + queue - 1), running), taken + queue[-1]

    def restart(done: tf.Tensor, running: _Lanes) -> tuple[tf.Tensor, _Lanes]:
        lane = tf.reshape(tf.reduce_sum(tf.cast(queue <= done, tf.int32)), [1, 1])
        fresh = begin((taken + done)[None])
        return done + 1, tf.nest.map_structure(
            lambda old, new: tf.tensor_scatter_nd_update(old, lane, new), running, fresh
        )

    return tf.while_loop(lambda done, _: done < queue[-1], restart, (0, running))[1], taken + queue[-1]


def _bytes_of(states: Nest) -> int:
    """Of one row."""
    return 4 * sum(part.shape[1:].num_elements() for part in tf.nest.flatten(states))


def _at(position: tf.Tensor, job: tf.Tensor, controls: Controls) -> Controls:
    """A temperature `[jobs, max_length]` gives each token its own."""
    table: Any = controls.temperature
    if not tf.is_tensor(table) or table.shape.rank == 0:
        return controls
    places = tf.stack([tf.minimum(job, table.shape[0] - 1), position], axis=1)
    return controls._replace(temperature=tf.gather_nd(table, places)[:, None])


def lanes_for(jobs: int) -> int:
    """Several jobs a lane keep the lanes busy until near the end; too few lanes starve the cores."""
    return min(jobs, max(_FEWEST_LANES, min(jobs // pace.JOBS_PER_LANE, pace.LANES)))


def sample(cell: "Writer", count: int, noise: Noise, temperature: float = 1.0) -> tf.Tensor:
    """Ids `[count, max_length]` of fresh samples."""
    uniform = noise.uniform([count, cell.noise_size])
    return cell.write(uniform, Controls(temperature), None, lanes=lanes_for(count)).ids


def relax(cell: "Writer", uniform: tf.Tensor, relaxation: Relaxation) -> Decoded:
    """Relaxed samples, whose `rows` have gradients with respect to the cell's weights."""
    count = uniform.shape[0]
    with reading(cell.weights):
        return decode(
            cell, uniform, relaxation=relaxation, lanes=lanes_for(count) if relaxation.ends else count
        )
