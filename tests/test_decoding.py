import numpy as np
import pytest
import tensorflow as tf
import textbook
from helpers import TINY, every_sequence, random_ids, scramble, tiny, with_junk_after_the_end

from zoo.data.vocabulary import END, FREE, UNKNOWN, TextShape
from zoo.decoding.choice import Controls, choose
from zoo.decoding.loop import decode, sample
from zoo.decoding.rollouts import prefix_states, rollout_values
from zoo.ops import pace
from zoo.ops.compiling import compiled
from zoo.ops.noise import Noise


@pytest.fixture(scope="module", params=["mle", "leakgan"])
def cell(request):
    return scramble(tiny(request.param).generator)


@pytest.mark.parametrize("size", [3, 64, 1003])
def test_token_choice_equals_sorting_and_searching(size):
    rng = np.random.default_rng(size)
    logits, uniform = rng.normal(0, 2, (200, size)).astype(np.float32), rng.random(200, np.float32)
    fast = compiled(choose)
    for controls in [
        (1.0, 0, 1.0),
        (0.0, 0, 1.0),
        (2.5, 0, 1.0),
        (1.0, 1, 1.0),
        (0.7, 7, 1.0),
        (1.0, 0, 0.6),
        (1.3, 20, 0.9),
        (2.0, 300, 1.0),
        (3.0, 0, 0.95),
        (0.0, 100, 0.5),
    ]:
        plain = [textbook.choose(row, u, *controls) for row, u in zip(logits, uniform, strict=True)]
        assert fast(logits, uniform, Controls(*map(tf.constant, controls))).numpy().tolist() == plain


def test_tokens_that_tie_with_the_last_one_kept_are_kept():
    logits, uniform = tf.zeros([500, 200]), tf.range(500.0) / 500
    assert len({*choose(logits, uniform, Controls(1.0, 100, 0.3)).numpy()}) == 200


def test_the_extremes_of_the_noise_never_choose_an_impossible_token():
    logits = np.full((3, 70), -1e9, np.float32)
    logits[:, [9, 41]] = 0
    assert choose(tf.constant(logits), tf.constant([0, 1 - 2**-24, 1]), Controls()).numpy().tolist() == [
        9,
        41,
        41,
    ]


def test_entropy_rises_with_temperature():
    logits, uniform = tf.tile([[2.0, 1.0, 0.0, -1.0]], [4000, 1]), tf.range(4000.0) / 4000
    shares = [np.bincount(choose(logits, uniform, Controls(t))) / 4000 for t in (0.5, 1.0, 2.0)]
    entropies = [-(share * np.log(share)).sum() for share in shares]
    assert entropies[0] < entropies[1] < entropies[2]


@pytest.mark.parametrize(
    ("lanes", "large_state"), [(None, 0), (3, 0), pytest.param(3, 2**14, marks=pytest.mark.full)]
)
def test_the_loop_equals_writing_one_sentence_at_a_time(cell, lanes, large_state, monkeypatch):
    monkeypatch.setattr(pace, "LARGE_STATE", large_state)
    uniform = np.random.default_rng(0).random((10, 7), np.float32)
    forced = np.full((10, 7), FREE, np.int32)
    forced[1, :2], forced[2, :5], forced[3, 1] = 4, 5, 6  # prompts of two lengths, and a token in the middle
    graph = tf.function(
        lambda u: decode(cell, u, Controls(0.8), forced, lanes=lanes), jit_compile=bool(lanes)
    )
    ids, log_probs, _ = graph(uniform)
    plain = [
        textbook.sample(cell, u, given, temperature=0.8) for u, given in zip(uniform, forced, strict=True)
    ]
    assert ids.numpy().tolist() == plain
    assert len({row.count(END) for row in plain}) > 1
    np.testing.assert_allclose(log_probs, compiled(cell.log_probs)(ids), atol=1e-4)


def test_samples_follow_the_models_distribution():
    cell = scramble(tiny("mle", TINY).generator)
    sentences, ids = every_sequence(TINY), compiled(lambda: sample(cell, 40_000, Noise(0)))().numpy()
    exact = np.exp(cell.log_probs(tf.constant(sentences)).numpy().sum(axis=1))
    assert exact.sum() == pytest.approx(1, abs=1e-4)
    np.testing.assert_allclose((ids[:, None] == sentences).all(axis=2).mean(axis=0), exact, atol=0.006)


def test_a_corpus_of_one_length_gets_samples_of_that_length():
    cell = tiny("mle", TextShape(4, 6, min_length=6)).generator
    assert compiled(lambda: sample(cell, 500, Noise(0)))().numpy().min() > UNKNOWN


def test_rollouts_start_from_the_state_of_their_prefix(cell):
    ids = random_ids(7)[-2:]
    for stride, cuts in [(1, 7), (3, 3)]:
        states = compiled(prefix_states)(cell, ids, stride)
        logits = cell.logits(states, tf.ones([2 * cuts], tf.int32)).numpy().reshape(2, cuts, -1)
        for row, cut in np.ndindex(2, 6 // stride):
            np.testing.assert_allclose(
                logits[row, cut], textbook.logits(cell, ids[row, : (cut + 1) * stride]), atol=1e-3
            )


def test_every_completion_keeps_its_own_prefix():
    cell, ids = (
        tiny("mle").generator,
        np.array([[2, 5, 6, 7, 8, 2, 3], [3, 8, 0, 0, 0, 0, 0], [4, 2, 3, 4, 0, 0, 0]], np.int32),
    )
    for column in (0, 1):
        values = compiled(rollout_values)(
            cell, ids, lambda done, at=column: tf.cast(done[:, at], tf.float32), 2, Noise(0)
        )
        np.testing.assert_array_equal(values[:, column:], np.tile(ids[:, [column]], 7 - column))


@pytest.mark.parametrize(("family", "stride"), [("mle", 1), ("leakgan", 2)])
def test_rollout_values_match_enumeration(family, stride):
    cell, sentences = scramble(tiny(family, TINY).generator, 0.3), every_sequence(TINY)
    table = np.random.default_rng(0).random(125).astype(np.float32)

    def score(ids):
        return tf.gather(table, tf.reduce_sum(ids * [25, 5, 1], axis=1))

    p, scores = np.exp(compiled(cell.log_probs)(sentences).numpy().sum(axis=1)), score(sentences).numpy()
    values = compiled(lambda ids: rollout_values(cell, ids, score, 3200, Noise(0), stride))(
        with_junk_after_the_end(sentences)
    )
    for cut in range(values.shape[1]):
        prefixes = sentences[:, : (cut + 1) * stride]
        shared = (prefixes[:, None] == prefixes).all(axis=2)
        np.testing.assert_allclose(values[:, cut], shared @ (p * scores) / (shared @ p), atol=0.02)
    np.testing.assert_array_equal(values[:, -1], scores)


def test_rollout_memory_is_flat_in_their_number_and_in_the_longest_line():
    def largest_tensor(rollouts, length):
        cell, ids = tiny("mle", TextShape(9, length)).generator, tf.ones([8, length], tf.int32)
        values = tf.function(
            lambda: rollout_values(cell, ids, lambda x: tf.zeros(x.shape[0]), rollouts, Noise(0))
        )
        graph = values.get_concrete_function().graph.as_graph_def(add_shapes=True)
        nodes = [node for function in graph.library.function for node in function.node_def]
        shapes = [shape for node in nodes for shape in node.attr["_output_shapes"].list.shape]
        return max(tf.TensorShape(shape).num_elements() or 0 for shape in shapes)

    sizes = [largest_tensor(*case) for case in [(64, 40), (4096, 40), (64, 1000)]]
    assert 100_000 < min(sizes) <= max(sizes) < 1.01 * min(sizes)
