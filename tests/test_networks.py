"""Each fast path against its textbook version, in value and in gradient."""

import numpy as np
import pytest
import tensorflow as tf
import textbook
from helpers import SHAPE, random_ids, scramble, tiny, with_junk_after_the_end

from zoo.data.vocabulary import UNKNOWN, TextShape
from zoo.networks.cnn import CNNDiscriminator, CNNFeatures
from zoo.ops.compiling import compiled
from zoo.ops.noise import Noise, dropout
from zoo.ops.packing import map_live, max_live

IDS = random_ids(7)


def close(ours, theirs):
    np.testing.assert_allclose(ours, theirs, rtol=2e-3, atol=2e-4)


def assert_same_value_and_gradient(fast, plain, variables):
    def differentiate(function):
        with tf.GradientTape() as tape:
            value = function()
            total = tf.reduce_sum(value * np.random.default_rng(0).normal(size=value.shape))
        return value, list(map(tf.convert_to_tensor, tape.gradient(total, variables)))

    ours, theirs = compiled(lambda: differentiate(fast))(), differentiate(plain)
    tf.nest.map_structure(close, ours, theirs)


@pytest.mark.parametrize("share", [0.0, 0.4, 1.0])
def test_mapping_live_rows_in_chunks_equals_masking(share):
    rng = np.random.default_rng(0)
    x, kernel = (tf.Variable(rng.normal(size=shape), dtype=tf.float32) for shape in [(3, 7, 4), (4, 2)])
    live = tf.constant(rng.random((3, 7)) < share)
    assert_same_value_and_gradient(
        lambda: map_live(lambda rows, w: tf.tanh(rows @ w), [x], live, [kernel], chunk=4),
        lambda: tf.where(live[..., None], tf.tanh(x @ kernel), 0.0),
        [x, kernel],
    )


def test_the_maximum_over_many_chunks_equals_a_masked_maximum():
    rng = np.random.default_rng(0)
    x, kernel = (tf.Variable(rng.normal(size=shape), dtype=tf.float32) for shape in [(5, 200, 4), (4, 6)])
    live = tf.constant(np.arange(200) < np.array([[200], [1], [170], [200], [90]]))
    assert_same_value_and_gradient(
        lambda: max_live(tf.matmul, [x], live, [kernel]),
        lambda: tf.reduce_max(tf.where(live[..., None], x @ kernel, -1e9), axis=1),
        [x, kernel],
    )


@pytest.mark.parametrize("tied", [False, True])
@pytest.mark.parametrize("family", ["mle", "leakgan"])
def test_teacher_forcing_equals_the_textbook(family, tied):
    cell = scramble(tiny(family, tied=tied).generator)
    assert_same_value_and_gradient(
        lambda: cell.log_probs(tf.constant(with_junk_after_the_end(IDS))),
        lambda: tf.stack([textbook.log_probs(cell, row) for row in IDS]),
        [weight.value for weight in getattr(cell, "worker_weights", cell.weights)],
    )


def test_extra_padding_and_unknown_targets_add_no_likelihood():
    short, long = (scramble(tiny("mle", TextShape(9, length)).generator) for length in (7, 12))
    ids = IDS[:6].copy()
    ids[5, 2] = UNKNOWN
    log_probs = short.log_probs(tf.constant(ids))
    close(long.log_probs(tf.pad(ids, [[0, 0], [0, 5]]))[:, :7], log_probs)
    assert log_probs[5, 2] == 0
    assert log_probs[5, 3] < 0


@pytest.fixture(scope="module")
def cnn():
    return scramble(CNNFeatures(SHAPE, 4, widths=(1, 2, 5, 7, 9), filters=(3, 4, 2, 3, 2)))


def test_the_cnn_equals_a_real_convolution(cnn):
    assert_same_value_and_gradient(
        lambda: cnn.call(tf.constant(with_junk_after_the_end(IDS))),
        lambda: tf.stack([textbook.cnn_features(cnn, textbook.through_end(row), 7) for row in IDS]),
        [weight.value for weight in cnn.weights],
    )


def test_the_incremental_cnn_equals_a_full_pass_over_each_prefix(cnn):
    plain = [[textbook.cnn_features(cnn, textbook.through_end(row)[:t], 7) for t in range(8)] for row in IDS]
    close(compiled(cnn.of_prefixes)(with_junk_after_the_end(IDS)), plain)


def test_scoring_has_no_dropout_and_training_does(cnn):
    critic, ids = CNNDiscriminator(cnn, dropout=0.5), tf.constant(IDS)
    np.testing.assert_array_equal(critic.score(ids), critic.score(ids))
    assert not np.allclose(critic.logits(ids, Noise(0)), critic.logits(ids))


def test_dropout_keeps_the_mean():
    dropped = dropout(tf.ones([200, 3, 200]), 0.25, Noise(0), "test").numpy()
    assert (dropped.mean(), (dropped == 0).mean()) == pytest.approx((1, 0.25), abs=0.01)


def test_noise_repeats_under_xla_and_its_streams_share_nothing():
    def draw(step, seed=3, purpose="a"):
        return compiled(lambda step: Noise(seed, step).fork(purpose).uniform([500]))(tf.constant(step))

    np.testing.assert_array_equal(draw(5), draw(5))
    assert all(
        len(np.intersect1d(draw(5), other)) < 3 for other in (draw(6), draw(5, seed=4), draw(5, purpose="b"))
    )
