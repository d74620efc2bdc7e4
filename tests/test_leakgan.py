import keras
import numpy as np
import pytest
import tensorflow as tf
import textbook
from helpers import random_ids, scramble, slow_unless, tiny

from zoo.families.policy.leakgan import goal_alignment, intrinsic_rewards
from zoo.ops.compiling import compiled
from zoo.ops.noise import Noise
from zoo.training.checkpoint import restore, snapshot
from zoo.training.moves import moves

IDS = random_ids(7)


def cosine(a, b):
    return np.dot(a, b) / (np.linalg.norm(a) * np.linalg.norm(b) + 1e-12)


@pytest.fixture(scope="module")
def cell():
    return scramble(tiny("leakgan", horizon=3).generator)


def test_rewards_and_alignments_follow_the_papers_equations(cell):
    trace = compiled(cell.trace)(IDS)
    rewards, alignments = intrinsic_rewards(trace, 3).numpy(), goal_alignment(trace, 3).numpy()
    for row, ids in enumerate(IDS):
        tokens = textbook.through_end(ids)
        f, g = textbook.leak_features_and_goals(cell, tokens)
        for t in range(1, len(tokens) + 1):
            reward = sum(cosine(f[t] - f[t - i], g[t - i]) for i in (1, 2, 3) if i <= t) / 3
            alignment = cosine(f[min(t + 2, len(tokens))] - f[t - 1], g[t - 1])
            assert (rewards[row, t - 1], alignments[row, t - 1]) == pytest.approx(
                (reward, alignment), abs=1e-3
            )


def test_the_generator_reads_the_discriminators_convolutions():
    gan = tiny("leakgan")
    scramble(gan.generator)
    log_probs = compiled(gan.generator.log_probs)
    before = log_probs(IDS)
    kernel = gan.discriminator.critics[0].body.kernels[1]
    kernel.assign(-kernel)
    assert np.abs(log_probs(IDS) - before).max() > 0.05


def test_no_gradient_passes_between_manager_worker_and_discriminator(cell):
    groups = [cell.worker_weights, cell.manager.weights, cell.leak.weights]

    @tf.function
    def reached(loss_of):
        with tf.GradientTape() as tape:
            loss = loss_of(cell.trace(tf.constant(IDS)))
        found = tape.gradient(loss, [[w.value for w in group] for group in groups], None, "zero")
        return tf.stack([tf.linalg.global_norm(group) > 0 for group in found])

    assert reached(lambda trace: trace.log_probs).numpy().tolist() == [True, False, False]
    assert reached(lambda trace: goal_alignment(trace, 3)).numpy().tolist() == [False, True, False]


@pytest.mark.parametrize("worker_reward", slow_unless("token", among=["token", "batch"]))
def test_the_manager_is_paid_by_rank_and_the_worker_for_following_it(worker_reward):
    """One step with fixed samples and values, against the losses written out with loops."""
    gan = tiny("leakgan", horizon=3, worker_reward=worker_reward)
    cell, values = scramble(gan.generator), np.random.default_rng(0).random((7, 3), np.float32)
    gan.sample_and_value = lambda *_, **__: (tf.constant(IDS), tf.constant(values))
    trace = compiled(cell.trace)(IDS)
    rewards, alignments = intrinsic_rewards(trace, 3).numpy(), goal_alignment(trace, 3).numpy()
    live = [(row, t) for row, ids in enumerate(IDS) for t in range(len(textbook.through_end(ids)))]
    for row, t in np.argwhere(IDS == 0):  # the end earns what the words at its position do
        rewards[row, t] = rewards[IDS[:, t] > 0, t].mean()
    if worker_reward == "batch":
        rewards[:] = rewards[IDS > 0].mean()
    ranks = 1 + np.argsort(np.argsort(-values, axis=0), axis=0)
    merit = 1 / (1 + np.exp(-12 * (0.5 - ranks / 7)))

    logs = {name: float(value) for name, value in compiled(gan.generator_step)({"ids": IDS}).items()}
    assert logs["manager_loss"] == pytest.approx(
        -np.mean([merit[r, t // 3] * alignments[r, t] for r, t in live]), abs=1e-5
    )
    assert logs["worker_loss"] == pytest.approx(
        -sum(rewards[at] * float(trace.log_probs[at]) for at in live) / 7, abs=1e-4
    )


@pytest.mark.full
def test_a_scorer_that_likes_one_token_gets_more_of_it_than_one_that_dislikes_it():
    """The verdict reaches the Worker only through the Manager's goals."""
    gan, liking = tiny("leakgan", baseline=True), tf.Variable(0.0)
    gan.compile({"worker": keras.optimizers.Adam(0.003), "manager": keras.optimizers.Adam(0.03)})
    gan.discriminator.score = lambda ids: (
        liking * tf.reduce_sum(tf.cast(tf.equal(ids, 4), tf.float32), axis=1)
    )
    step, draw = compiled(gan.generator_step), compiled(lambda: gan.draw_negatives(2000, Noise(0)))
    start, shares = snapshot(gan, optimizers=True), {0.0: np.mean(draw() == 4)}
    for amount in (1.0, -1.0):
        restore(gan, start, optimizers=True)
        liking.assign(amount)
        for _ in range(120):
            step({"ids": random_ids(64)})
        shares[amount] = np.mean(draw() == 4)
    assert shares[1.0] > 1.5 * shares[0.0]
    assert shares[-1.0] < shares[0.0] / 1.5


def test_pretraining_alternates_and_the_game_is_interleaved_with_mle():
    gan = tiny(
        "leakgan", cycles=2, mle_epochs=2, iterations=3, negatives=32, interleave_every=2, interleave_steps=1
    )
    assert (
        "".join(move.turn.name[0] for move in moves(gan.phases(epoch_steps=2)))
        == "dmm" * 2 + "gd" + "gdi" + "gd"
    )


def test_cooled_tokens_are_drawn_at_two_thirds_and_the_rest_are_not():
    gan = tiny("leakgan", cooled_tokens=1)
    for weight in gan.generator.words.weights:
        weight.assign(tf.zeros_like(weight))
    gan.generator.words.bias.assign([-30, 0, np.log(4), 0, -30, -30, -30, -30, -30])  # odds of 4 for id 2
    shares = (compiled(lambda: gan.draw_for_training(gan.generator, 4000, Noise(0)))().numpy() == 2).mean(
        axis=0
    )
    assert shares[:2] == pytest.approx([8 / 9, 4 / 5], abs=0.02)  # 4 ** 1.5 is 8
