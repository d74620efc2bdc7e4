"""ReGAN's three estimators and the actor-critic's expectation, against enumeration."""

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
    slow_unless,
    tiny,
    traced,
    update_of,
)
from nltk import edit_distance

from zoo.data.vocabulary import TextShape
from zoo.families.policy.actor_critic import chosen_and_spread, expectation
from zoo.losses.edits import prefix_distances, shaped_rewards
from zoo.losses.estimators import controlled_gradient, gumbel_given
from zoo.networks.layers import NEVER
from zoo.ops.compiling import compiled
from zoo.ops.noise import Noise

CHANCES, WORTH, DRAWS = np.float32([0.6, 0.3, 0.1]), np.float32([0.2, 1.0, 0.5]), 200_000
EVERY = tf.constant(every_sequence(TINY))


@pytest.fixture(scope="module")
def draws():
    rng = np.random.default_rng(0)
    chosen = np.eye(3, dtype=np.float32)[rng.choice(3, DRAWS, p=CHANCES)]
    return tf.constant(np.tile(np.log(CHANCES), (DRAWS, 1))), chosen, rng.random((2, DRAWS, 3), np.float32)


def test_a_conditional_draw_has_its_maximum_at_the_choice_and_is_gumbel_overall(draws):
    logits, chosen, uniform = draws
    found = gumbel_given(logits, chosen, uniform[0]).numpy()
    np.testing.assert_array_equal(np.sum(found * chosen, axis=1), found.max(axis=1))
    np.testing.assert_allclose((found - logits).numpy().mean(axis=0), np.euler_gamma, atol=0.01)
    np.testing.assert_allclose(found.var(axis=0), np.pi**2 / 6, atol=0.03)


def test_any_control_leaves_the_mean_exact_and_a_good_one_lowers_the_variance(draws):
    logits, chosen, uniform = draws
    controls = [
        None,
        lambda z: tf.linalg.matvec(tf.nn.softmax(z), WORTH),
        lambda z: tf.sin(z[:, 0]),
        lambda z: 0 * z[:, 0],
    ]
    found = [controlled_gradient(logits, chosen, chosen @ WORTH, each, uniform).numpy() for each in controls]
    for estimates in found:
        np.testing.assert_allclose(estimates.mean(axis=0), CHANCES * (WORTH - CHANCES @ WORTH), atol=0.004)
    assert found[1].var(axis=0).sum() < found[0].var(axis=0).sum() / 2
    np.testing.assert_array_equal(found[3], found[0])


@pytest.mark.parametrize("estimator", slow_unless("relax", among=["reinforce", "rebar", "relax"]))
def test_regans_update_is_the_exact_gradient_of_the_expected_verdict(estimator):
    gan = tiny("regan", TINY, estimator=estimator)
    scramble(gan.generator, 0.3), scramble(gan.critic, 0.9)
    if estimator == "relax":
        scramble(gan.control, 0.5)
    verdicts = gan.score(EVERY)
    exact = gradient_of(
        lambda: tf.reduce_sum(tf.exp(tf.reduce_sum(gan.generator.log_probs(EVERY), axis=1)) * verdicts),
        gan.generator.weights,
    )
    gan.generator_step = compiled(gan.generator_step)
    update, _ = update_of(gan, "generator_step", "generator", {"ids": np.zeros((200_000, 3), np.int32)})
    assert_near(update, exact, 0.05)


@pytest.mark.full
def test_relax_learns_a_control_that_beats_reinforce():
    moments = {}
    for estimator in ("reinforce", "relax"):
        gan = tiny("regan", TINY, estimator=estimator, generator_rate=1e-9, control_rate=0.01)
        scramble(gan.control, 0.5) if estimator == "relax" else None
        step = compiled(gan.generator_step)
        moments[estimator] = [
            step({"ids": np.zeros((256, 3), np.int32)})["second_moment"] for _ in range(200)
        ]
    assert moments["relax"][-1] < min(moments["relax"][0], moments["reinforce"][-1]) / 4


def test_prefix_distances_equal_nltks_and_the_rewards_sum_to_the_score():
    ids, references = random_ids(60), random_ids(60, TextShape(5, 9), seed=1)
    found = prefix_distances(tf.constant(ids), tf.constant(references)).numpy()
    totals = shaped_rewards(tf.constant(ids), tf.constant(references)).numpy().sum(axis=1)
    for row, reference, distances, total in zip(ids, references, found, totals, strict=True):
        words, wanted = row[row > 0].tolist(), reference[reference > 0].tolist()
        assert distances.tolist() == [edit_distance(words[:size], wanted) for size in range(1, 8)]
        assert total == pytest.approx(1 - edit_distance(words, wanted) / len(wanted), abs=1e-5)


def test_the_critics_expectation_and_spread_by_hand():
    logits, values = (
        tf.constant([[0, NEVER, np.log(3)]], tf.float32),
        tf.constant([[1, NEVER, 5]], tf.float32),
    )
    np.testing.assert_allclose(expectation(logits, values), [1 / 4 + 15 / 4])
    np.testing.assert_allclose(chosen_and_spread(values, tf.constant([2])), [[5, 4 + 4]])


def test_a_critic_that_values_all_tokens_alike_leaves_the_actor_still():
    gan, batch = tiny("actor-critic"), {"ids": random_ids(8)}
    gan.evaluate_actor = lambda *_: {}
    scramble(gan.critic.core.words, 0.0)
    gan.critic.core.words.bias.assign(np.full(9, 3.0))
    assert np.abs(update_of(gan, "generator_step", "generator", batch)[0]).max() < 1e-4


@pytest.mark.full
def test_the_critic_learns_each_first_tokens_true_value():
    gan = tiny("actor-critic", TINY, corruption=0.0, tracking=0.2, critic_rate=0.01, variance_weight=0.0)
    reference = np.int32([[4, 2, 0]])
    step, start = compiled(gan.critic_step), flat(gan.generator.weights)
    for _ in range(400):
        step({"ids": np.repeat(reference, 256, axis=0)})
    np.testing.assert_array_equal(flat(gan.slow_actor.weights), start)
    sources = tf.constant(np.repeat(reference, len(EVERY), axis=0))
    chances = np.exp(gan.generator.given({"source": sources}).log_probs(EVERY).numpy().sum(axis=1))
    scores = np.array([1 - edit_distance(row[row > 0].tolist(), [4, 2]) / 2 for row in EVERY.numpy()])
    exact = [np.average(scores, weights=chances * (EVERY[:, 0].numpy() == first)) for first in (2, 3, 4)]
    critic = gan.critic.given({"source": tf.constant(reference)})
    np.testing.assert_allclose(
        critic.logits(critic.initial_state(1), tf.constant([0]))[0, 2:], exact, atol=0.04
    )


def test_a_source_is_its_line_with_a_share_of_the_tokens_replaced():
    gan, ids = tiny("actor-critic", corruption=0.35), random_ids(2000)
    source = traced(lambda: gan.conditions({"ids": tf.constant(ids)}, Noise(0))["source"])().numpy()
    np.testing.assert_array_equal(source > 1, ids > 0)
    assert np.mean((source != ids)[ids > 0]) == pytest.approx(0.35 * 6 / 7, abs=0.02)
