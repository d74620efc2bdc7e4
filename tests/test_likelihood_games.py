"""MaliGAN, JSD-GAN, DGSAN and CoT, each against enumeration of a tiny language."""

import math

import numpy as np
import pytest
import tensorflow as tf
from helpers import (
    TINY,
    assert_near,
    every_sequence,
    flat,
    gradient_of,
    random_ids,
    scramble,
    tiny,
    traced,
    update_of,
)

from zoo.data.vocabulary import TextShape
from zoo.families.direct.jsdgan import sentence_weights
from zoo.ops.compiling import compiled
from zoo.ops.noise import Noise

SENTENCES = tf.constant(every_sequence(TINY))


def log_p(cell, ids=SENTENCES):
    return tf.reduce_sum(cell.log_probs(ids), axis=1)


def drawn(chances, count, sentences=SENTENCES):
    rows = np.repeat(np.arange(len(chances)), np.round(np.asarray(chances) * count).astype(int))
    return {"ids": tf.gather(sentences, np.random.default_rng(0).permutation(rows))}


def test_maligan_with_the_best_discriminator_follows_the_likelihood_gradient():
    gan, data = tiny("maligan", TINY, baseline=False), scramble(tiny("mle", TINY).generator, 0.3, seed=1)
    scramble(gan.generator, 0.2)
    gan.discriminator.logits = lambda ids: log_p(data, ids) - log_p(gan.generator, ids)
    gan.generator_step = compiled(gan.generator_step)
    update, _ = update_of(gan, "generator_step", "generator", {"ids": np.zeros((40_000, 3), np.int32)})
    chances = np.exp(log_p(data))
    assert_near(update, gradient_of(lambda: chances * log_p(gan.generator), gan.generator.weights), 0.05)


def test_maligan_stays_put_under_a_constant_discriminator_and_finite_under_a_certain_one():
    gan, logits = tiny("maligan"), tf.Variable([3.0] * 8)
    gan.discriminator.logits = lambda ids: logits
    update, logs = update_of(gan, "generator_step", "generator", {"ids": random_ids(8)})
    assert not update.any()
    assert logs["effective_share"] == 1
    logits.assign([50.0] + [-50.0] * 7)
    update, logs = update_of(gan, "generator_step", "generator", {"ids": random_ids(8)})
    assert np.isfinite(update).all()
    assert float(logs["effective_share"]) == pytest.approx(1 / 8)


def test_mixed_maligan_gives_a_shrinking_real_prefix_plain_likelihood():
    gan, ids = tiny("maligan", real_prefix=3, prefix_steps=1, generator_rate=1e-9), tf.constant(random_ids(7))
    gan.discriminator.logits = lambda ids: tf.zeros(ids.shape[0])
    step, real = traced(gan.generator_step), gan.generator.log_probs(ids).numpy()
    losses = [float(step({"ids": ids})["generator_loss"]) for _ in range(5)]
    assert losses == pytest.approx([-real[:, :n].sum(axis=1).mean() for n in (3, 2, 1, 0, 0)], abs=1e-4)


def test_mixed_maligan_shares_weights_within_each_prefix_under_a_rising_baseline():
    gan = tiny("maligan", TextShape(3, 2, min_length=2), real_prefix=1, rollouts=2, baseline_steps=4)
    gan.discriminator.logits = lambda ids: tf.math.log([1.0, 3, 100, 100])  # weights of 1/2, 3/2, 1 and 1
    gan.generator.log_probs = lambda ids: -tf.constant([[0.0, 1], [0, 10], [0, 100], [0, 1000]])
    step = traced(gan.generator_step)
    for baseline in (0.25, 0.5):
        expected = np.mean((np.array([0.5, 1.5, 1, 1]) - baseline) * [1, 10, 100, 1000])
        assert float(step({"ids": np.full((2, 2), 2, np.int32)})["generator_loss"]) == pytest.approx(expected)


def test_jsdgans_gradient_is_twice_that_of_the_divergence():
    gan, counts = tiny("jsdgan", TINY, scaling="none"), np.random.default_rng(0).integers(0, 4, 39)
    scramble(gan.generator, 0.3)
    data = (counts / counts.sum()).astype(np.float32)

    def divergence():
        p = tf.exp(log_p(gan.generator))
        return tf.reduce_sum(tf.math.xlogy(p, 2 * p / (p + data)) - data * tf.math.log(p + data)) / 2

    update, _ = update_of(gan, "generator_step", "generator", drawn(data, counts.sum()))
    assert_near(update, -2 * gradient_of(divergence, gan.generator.weights), 1e-3)


def test_jsdgans_scalings_by_hand():
    ids, log_p = tf.constant([[2, 0, 0], [3, 3, 3], [4, 4, 0]]), tf.math.log([0.25, 0.001, 0.125]) - 200
    stretched = np.array([1, 1e-10, 0.124 / 0.249])
    for found, p in [
        (sentence_weights(log_p, ids, "min_max"), stretched),
        (sentence_weights(log_p + 200, ids, "per_token"), np.array([0.5, 0.1, 0.5])),
    ]:
        np.testing.assert_allclose(found, p * np.log(p / (p + 1 / 3)), rtol=1e-3)


def test_dgsan_refreshes_its_copy_and_widens_its_window():
    schedule = {"period": 2, "most_periods": 2, "window_growth": 0.5, "generator_rate": 0.05}
    gan, batch = tiny("dgsan", **schedule), {"ids": random_ids(32)}
    step = traced(gan.generator_step)
    logs = [step(batch) for _ in range(13)]
    fresh = [float(log["generator_loss"]) == pytest.approx(2 * math.log(2), abs=1e-6) for log in logs]
    assert np.flatnonzero(fresh).tolist() == [0, 4, 8, 12]
    assert [int(log["window"]) for log in logs[::4]] == [1, 2, 2, 3]

    calm = tiny("dgsan", period=1, least_periods=5, generator_rate=1e-9)
    step, refreshes = traced(calm.generator_step), []
    for _ in range(26):
        step(batch)
        refreshes.append(int(calm.refreshes))
    assert refreshes == [0] * 20 + [1] * 5 + [2]


def test_dgsans_windows_follow_a_real_prefix_and_are_hotter_after_their_first_token():
    gan, real = (
        tiny("dgsan", TextShape(9, 7, min_length=7), window_temperature=100),
        np.full((2000, 7), 2, np.int32),
    )
    gan.old.words.bias.assign(np.eye(9)[3] * 10)
    ids, window = (x.numpy()[2000:] for x in gan.windows(tf.constant(real), tf.constant(2), Noise(0)))
    place = np.cumsum(window, axis=1) * window
    assert np.all(ids[np.cumsum(window, axis=1) == 0] == 2)
    assert np.mean(ids[place == 1] == 3) > 0.99
    assert np.mean(ids[place == 2] == 3) == pytest.approx(1 / 7, abs=0.04)


@pytest.mark.full
def test_dgsan_reaches_the_data_against_a_copy_that_never_changes():
    """The lengths differ, so this fails if windows in short sentences count for more."""
    shape = TextShape(vocabulary_size=4, max_length=3)
    sentences = tf.constant(every_sequence(shape))
    data = np.random.default_rng(0).dirichlet(np.full(14, 3.0)) * 0.6 + 0.4 * np.eye(14)[0]
    gan = tiny("dgsan", shape, period=10**6, generator_rate=0.01)
    step, batch = compiled(gan.generator_step), drawn(data, 1000, sentences)
    for _ in range(400):
        step(batch)
    assert np.abs(np.exp(log_p(gan.generator, sentences)) - data).max() < 0.03


def test_cots_generator_rests_when_the_mediator_equals_it():
    gan = tiny("cot", TextShape(5, 1))
    for network in (gan.generator, gan.mediator):
        scramble(network)
    batch = {"ids": np.full((8, 1), 2, np.int32)}
    update, logs = update_of(gan, "generator_step", "generator", batch)
    assert abs(logs["generator_loss"]) < 1e-6
    assert np.abs(update).max() < 1e-5
    scramble(gan.mediator, seed=1)
    words = tf.constant([[2], [3], [4]])

    def kl():
        return tf.reduce_sum(
            tf.exp(log_p(gan.generator, words)) * (log_p(gan.generator, words) - log_p(gan.mediator, words))
        )

    assert_near(
        update_of(gan, "generator_step", "generator", batch)[0], -gradient_of(kl, gan.generator.weights), 1e-3
    )


def test_cots_mediator_learns_the_even_mixture():
    gan, words = (
        tiny("cot", TextShape(5, 1), mediator_dropout=0, mediator_rate=0.01),
        tf.constant([[2], [3], [4]]),
    )
    before, step = flat(scramble(gan.generator, 0.4).weights), compiled(gan.mediator_step)
    for _ in range(200):
        step({"ids": np.full((500, 1), 2, np.int32)})
    mixture = (np.array([1, 0, 0]) + np.exp(log_p(gan.generator, words))) / 2
    np.testing.assert_allclose(np.exp(log_p(gan.mediator, words)), mixture, atol=0.03)
    np.testing.assert_array_equal(flat(gan.generator.weights), before)
