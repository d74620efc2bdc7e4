"""Minibatch discrimination, instance noise and AMAT."""

import numpy as np
import pytest
import tensorflow as tf
from helpers import flat, random_ids, scramble, tiny, traced

import zoo
from zoo.networks.critic import minibatch_closeness
from zoo.ops.compiling import compiled
from zoo.ops.noise import Noise

IDS = tf.constant(random_ids(14))


def test_closeness_by_hand():
    rows = tf.constant([[[0.0, 0], [0, 0], [1, -2]]])
    np.testing.assert_allclose(
        minibatch_closeness(rows)[0], [1 + np.exp(-3)] * 2 + [2 * np.exp(-3)], rtol=1e-5
    )


def test_minibatch_discrimination_sees_a_collapse_and_keeps_the_two_batches_apart():
    panel = scramble(tiny("relgan", minibatch=3, critic_dropout=0).discriminator, 0.2)
    varied, collapsed = panel.logits(IDS), panel.logits(tf.gather(IDS, [0] * 14))
    assert not np.allclose(varied[0], collapsed[0], atol=1e-3)
    np.testing.assert_allclose(panel.logits(IDS[::-1]), varied[::-1], atol=1e-5)
    real, fake, *_ = panel.contest(IDS, tf.gather(IDS, [0] * 14), Noise(0))
    np.testing.assert_allclose([real, fake], [varied, collapsed], atol=1e-5)


def test_instance_noise_is_annealed_reaches_both_sides_and_is_off_at_inference():
    gan, seen = tiny("seqgan", instance_noise=2, instance_noise_steps=100), []
    body, read = gan.discriminator.critics[0].body, gan.discriminator.critics[0].body.read
    body.embedding.assign(0 * body.embedding)
    body.read = lambda embedded: seen.append(embedded.tokens) or read(embedded)
    for step, size in {0: 2, 75: 0.5, 200: 0}.items():
        gan.learners["generator"].optimizer.iterations.assign(step)
        gan.critic_loss(IDS, IDS, Noise(0))
        assert [np.std(side) for side in tf.split(seen[-1], 2)] == pytest.approx([size] * 2, rel=0.1)
    gan.learners["generator"].optimizer.iterations.assign(0)
    gan.discriminator.score(IDS)
    assert not np.any(seen[-1])


@pytest.fixture
def panel():
    """Three critics that give every text 1, -1 and -5."""
    panel = tiny("seqgan", critics=3).discriminator
    for critic, bias in zip(panel.critics, (1, -1, -5), strict=True):
        critic.kernel.assign(0 * critic.kernel)
        critic.bias.assign(bias)
    return panel


def test_the_harshest_active_critic_weighs_most_and_gets_most_samples(panel):
    assert np.all(panel.advise(IDS, IDS, Noise(0))[1] == 1)
    panel.joined.assign(2)
    np.testing.assert_allclose(
        panel.logits(IDS), 0.75 * -1 + 0.25 * 1, rtol=1e-5
    )  # two sorted Dirichlet means
    draw = traced(lambda step: panel.advise(IDS, IDS, Noise(0, step))[1][0, 0])
    draws = [float(draw(tf.constant(step))) for step in range(100)]
    assert -1 <= min(draws) < max(draws) <= 0
    assert np.mean(draws) == pytest.approx(-0.5, abs=0.08)
    many = tf.constant(random_ids(1000))
    np.testing.assert_allclose(
        np.mean(panel.contest(many, many, Noise(0))[2], axis=1), [0.1, 0.9, 0], atol=0.03
    )


def test_a_critic_with_no_zero_point_is_measured_from_between_the_two_sides():
    gan = tiny("relgan", critic_dropout=0)
    gan.discriminator.critics[0].bias.assign(30)
    traced(gan.discriminator_step)({"ids": IDS})
    assert np.mean(gan.score(IDS)) == pytest.approx(0.5, abs=0.05)


def test_one_outlying_exemplar_adds_exactly_one_critic(panel):
    panel.grow(IDS, tf.constant(True))
    assert int(panel.joined) == 1
    panel.critics[0].logits = lambda *_: tf.constant([[5.0]] + [[-1.0]] * 13)
    for due, joined in [(False, 1), (True, 2)]:
        panel.grow(IDS, tf.constant(due))
        assert int(panel.joined) == joined


@pytest.mark.full
@pytest.mark.parametrize(("name", "extra"), [("seqgan", {}), ("wgan-gp", {}), ("relgan", {"minibatch": 2})])
def test_a_compiled_game_leaves_the_critics_that_have_not_joined_alone(name, extra):
    gan = tiny(name, critics=2, critics_every=3, instance_noise=0.1, **extra)
    first, second = gan.discriminator.critics
    scramble(first, 0.8)
    first.bias.assign(first.bias - np.quantile(first.logits(IDS), 0.9))  # so a few exemplars stand out
    before, step = flat(second.weights), compiled(gan.train_step)
    counts = []
    for seed in range(6):
        step({"ids": random_ids(14, seed=seed)})
        counts.append((int(gan.discriminator.joined), bool(np.any(flat(second.weights) != before))))
    assert counts[:2] == [(1, False)] * 2
    assert counts[-1] == (2, True)
    np.testing.assert_array_equal(gan.exemplars[:14], IDS)


@pytest.mark.parametrize(("name", "changes"), [("wgan-gp", {"minibatch": 2}), ("leakgan", {"critics": 2})])
def test_a_stabiliser_that_does_not_fit_is_refused_with_its_reason(name, changes):
    with pytest.raises(zoo.ZooError, match=r"penalty on each|features of one"):
        tiny(name, **changes)
