"""Each fast path against its textbook version, in value and in gradient."""

import keras
import numpy as np
import pytest
import tensorflow as tf
import textbook
from helpers import SHAPE, random_ids, scramble, tiny, with_junk_after_the_end

from zoo.data.vocabulary import UNKNOWN, TextShape
from zoo.networks.cnn import CNNFeatures
from zoo.networks.critic import Critic
from zoo.networks.layers import GRU
from zoo.networks.lstm import LSTMGenerator
from zoo.networks.panel import Panel
from zoo.networks.residual import Blocks
from zoo.ops import pace
from zoo.ops.compiling import compiled
from zoo.ops.noise import Noise, dropout
from zoo.ops.packing import map_live, max_live, twice_differentiable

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


@pytest.mark.parametrize(
    ("family", "tied"),
    [
        ("mle", False),
        ("mle", True),
        ("leakgan", False),
        pytest.param("leakgan", True, marks=pytest.mark.full),
    ],
)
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


@pytest.mark.parametrize("winners", [1, 720, pace.WINNERS])
def test_the_cnn_equals_a_real_convolution(cnn, winners, monkeypatch):
    monkeypatch.setattr(pace, "WINNERS", winners)
    critic = Critic(cnn)
    assert_same_value_and_gradient(
        lambda: cnn.read(critic.embed(tf.constant(with_junk_after_the_end(IDS)))),
        lambda: tf.stack([textbook.cnn_features(cnn, textbook.through_end(row), 7) for row in IDS]),
        [weight.value for weight in cnn.weights],
    )


def test_the_incremental_cnn_equals_a_full_pass_over_each_prefix(cnn):
    plain = [[textbook.cnn_features(cnn, textbook.through_end(row)[:t], 7) for t in range(8)] for row in IDS]
    close(compiled(cnn.of_prefixes)(with_junk_after_the_end(IDS)), plain)


def test_each_view_is_the_same_cnn_on_its_own_columns():
    whole = scramble(CNNFeatures(SHAPE, 6, widths=(2, 3), filters=(3, 2), views=3))
    critic = Critic(whole)

    def plain():
        views = [
            textbook.cnn_features(whole, textbook.through_end(row), 7, view)
            for row in IDS
            for view in range(3)
        ]
        return tf.stack(views)

    assert_same_value_and_gradient(
        lambda: whole.read(critic.embed(tf.constant(IDS))), plain, [weight.value for weight in whole.weights]
    )


def test_the_twice_differentiable_forms_equal_the_chunked_ones(cnn):
    critic, ids = Critic(cnn), tf.constant(IDS)

    def plain():
        with twice_differentiable():
            return critic.logits(ids)

    assert_same_value_and_gradient(
        lambda: critic.logits(ids), plain, [weight.value for weight in critic.weights]
    )


def test_the_gru_equals_that_of_keras():
    ours, theirs, inputs = (
        scramble(GRU(3, 4, "gru")),
        keras.layers.GRU(4, return_sequences=True),
        tf.ones([2, 5, 3]),
    )
    theirs.build(inputs.shape)
    theirs.set_weights([ours.kernel, ours.recurrent_kernel, np.stack([ours.bias, 0 * ours.bias])])
    close(ours.unroll(inputs, tf.ones([2, 5], tf.bool)), theirs(inputs))


def test_a_residual_block_equals_real_convolutions():
    blocks = scramble(Blocks(channels=3, blocks=1, classes=0))
    inputs = changed = tf.constant(np.random.default_rng(1).normal(size=(2, 7, 3)), tf.float32)
    for dense in blocks.convolutions:
        changed = (
            tf.nn.conv1d(tf.nn.relu(changed), tf.reshape(dense.kernel, [5, 3, 3]), 1, "SAME") + dense.bias
        )
    close(blocks.apply(inputs, ()), inputs + 0.3 * changed)


def test_the_relational_memory_equals_its_equations():
    cell = scramble(tiny("relgan", embedding=6, hidden=8).generator, 0.4)
    assert_same_value_and_gradient(
        lambda: cell.outputs(tf.constant(IDS[6:]))[0],
        lambda: textbook.relational_memories(cell, [0, *IDS[6, :-1]]),
        [
            weight.value
            for weight in cell.weights
            if weight is not cell.words.kernel and weight is not cell.words.bias
        ],
    )


def test_scoring_has_no_dropout_and_training_does(cnn):
    critic, ids = Panel([Critic(cnn, dropout=0.5)]), tf.constant(IDS)
    np.testing.assert_array_equal(critic.score(ids), critic.score(ids))
    assert not np.allclose(critic.advise(ids, ids, Noise(0))[1], critic.logits(ids))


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


def test_a_small_vocabularys_table_of_gates_equals_embedding_each_token():
    cell = scramble(LSTMGenerator(embedding=12, hidden=4, layers=2, **vars(SHAPE)))
    state = cell.initial_state(7)
    for tokens in (tf.constant(IDS[:, 0]), tf.random.stateless_uniform([7, SHAPE.vocabulary_size], [0, 0])):
        plain = cell.reader()(state, cell.words.embed(tokens))
        tf.nest.map_structure(close, cell.stepper()(state, tokens, None), plain)
