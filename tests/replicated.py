"""Checks on two replicas, which test_distribution.py runs in a process of their own: devices are split
before TensorFlow starts.

    python tests/replicated.py CHECK [FAMILY...]
"""

import sys

import keras
import numpy as np
import tensorflow as tf
from helpers import SHAPE, batch_for, flat, random_ids, tiny, traced

import zoo.ops.noise
from zoo.ops.noise import Noise
from zoo.ops.replicas import replica_id
from zoo.training.checkpoint import restore, snapshot, variables_of
from zoo.training.team import Team

TEAM = Team.of("mirrored")


def twins(name, clip=None, **changes):
    """A family on two replicas and on one, under plain gradient descent."""
    families = []
    for strategy in (TEAM.strategy, tf.distribute.get_strategy()):
        with strategy.scope():
            family = tiny(name, **changes)
            family.compile(
                {role: keras.optimizers.SGD(0.1, global_clipnorm=clip) for role in family.learners}
            )
        families.append(family)
    return families


def assert_same_update(shared, step_of_shared, alone, step_of_alone, what):
    start = snapshot(alone, optimizers=True)
    restore(shared, start, optimizers=True)
    ours, theirs = step_of_shared(), step_of_alone()
    assert ours.keys() == theirs.keys(), what
    ends = snapshot(shared), snapshot(alone)
    whole = [key for key, value in ends[0].items() if value.dtype.kind != "f"]
    assert all(np.array_equal(ends[0][key], ends[1][key]) for key in whole), what
    found, wanted = (flat(end[key] - start[key] for key in end if key not in whole) for end in ends)
    assert np.linalg.norm(found - wanted) <= 2e-3 * np.linalg.norm(wanted), what
    assert wanted.any() or not theirs, what
    return ours, theirs


def assert_replicas_agree(family):
    for name, variable in variables_of(family, optimizers=True).items():
        first, second = TEAM.strategy.experimental_local_results(variable.value)
        np.testing.assert_array_equal(first.numpy(), second.numpy(), name)


def whole_batches():
    """The halves of this batch hold 12 and 24 tokens, and the gradient is longer than its clip."""
    ids = random_ids(7)[[0, 0, 1, 3, 4, 4, 5, 6]]
    batch = {"ids": ids, "negatives": random_ids(8, seed=1), "values": np.float32(ids % 3)}
    shared, alone = twins("seqgan", clip=0.05, critic_dropout=0.0)
    steps = {
        "mle": lambda gan: gan.mle_step,
        "discriminator": lambda gan: gan.discriminator_step,
        "policy": lambda gan: lambda batch: gan.reinforce(batch["negatives"], batch["values"], batch, {}),
    }
    for what, step in steps.items():
        ours, theirs = TEAM.stepping(step(shared)), traced(step(alone))
        assert_same_update(shared, lambda f=ours: f(batch), alone, lambda f=theirs: f(batch), what)


def own_noise():
    drawn = TEAM.drawing(lambda count, step: tf.cast(Noise(0, step).uniform([count]) * 2**24, tf.int32))
    assert len(np.unique(drawn(99, tf.constant(0, tf.int64)))) == 99


def plain_fit():
    with TEAM.strategy.scope():
        gan = tiny("leakgan", SHAPE)
    data = tf.data.Dataset.from_tensor_slices({"ids": random_ids(24)}).batch(8, drop_remainder=True)
    assert np.isfinite(list(gan.fit(data, verbose=0).history.values())).all()
    assert_replicas_agree(gan)


def hashed_uniform(noise, shape):
    """In place of Philox, which gives other numbers under XLA than in a plain graph."""
    seed, step = tf.unstack(noise._seed() % 1_000_003)
    values = tf.range(np.prod(shape), dtype=tf.int64) * 7919 + seed * 104_729 + step * 15_485_863
    for _ in range(3):
        values = (values % 2_147_483_629) ** 2 + 12_345
    return tf.reshape((tf.cast(values % 8_388_593, tf.float32) + 0.5) / 8_388_593, shape)


def every_step(*names):
    """Given the same rows and noise, each replica does what one device does. Given their own, they agree."""
    with TEAM.strategy.scope():
        apart = tf.Variable(0, dtype=tf.int64)
    zoo.ops.noise.replica_id = lambda: replica_id() * apart
    Noise.uniform, Noise.normal = hashed_uniform, lambda *given: tf.math.ndtri(hashed_uniform(*given))
    for name in names:
        shared, alone = twins(name)
        half = batch_for(alone.shape)
        doubled = {key: np.concatenate([rows, rows]) for key, rows in half.items()}
        for step in dict.fromkeys(
            turn.name for phase in alone.phases(1) if phase.rounds for turn in phase.turns
        ):
            if step in ("mle_step", "interleaved_step", "discriminator_step") and _seen_before(alone, step):
                continue
            ours, theirs = TEAM.stepping(getattr(shared, step)), traced(getattr(alone, step))
            apart.assign(0)
            logs, wanted = assert_same_update(
                shared, lambda f=ours, b=doubled: f(b), alone, lambda f=theirs, b=half: f(b), (name, step)
            )
            for key, value in wanted.items():
                np.testing.assert_allclose(logs[key], value, 2e-3, 1e-4, err_msg=f"{name}: {key}")
            apart.assign(1)
            assert np.isfinite(list(ours(batch_for(alone.shape, 16)).values())).all(), (name, step)
            assert_replicas_agree(shared)
        print(name, flush=True)


_SEEN = set()


def _seen_before(family, step):
    """Many families inherit these steps whole, with the same networks."""
    hooks = [step, "mle_loss", "conditions", "build_generator"]
    if step == "discriminator_step":
        hooks = [step, "critic_loss", "verdict_loss", "real_text", "fake_text", "build_critic", "build_body"]
    key = tuple(getattr(type(family), hook, None) for hook in hooks)
    return key in _SEEN or _SEEN.add(key)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
