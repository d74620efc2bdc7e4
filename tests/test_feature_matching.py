"""TextGAN and FM-GAN."""

import itertools
import math

import numpy as np
import pytest
import tensorflow as tf
from helpers import random_ids, scramble, tiny, traced

from zoo.families.direct.textgan import swap_two_words
from zoo.losses.features import (
    feature_movers_distance,
    gaussian_divergence,
    moments,
    squared_mmd,
    transport_plan,
)
from zoo.ops.noise import Noise

REAL, FAKE = (tf.constant(np.random.default_rng(seed).normal(size=(6, 4)), tf.float32) for seed in (0, 1))
BATCH = {"ids": tf.constant(random_ids(14))}


def test_mmd_by_hand():
    found = squared_mmd(tf.constant([[0.0]]), tf.constant([[2.0]]), [1, 2])
    assert float(found) == pytest.approx(4 - 2 * (math.exp(-2) + math.exp(-0.5)))
    assert float(squared_mmd(REAL, REAL[::-1], [1])) == pytest.approx(0, abs=1e-6)


def test_the_2016_loss_equals_its_formula():
    real, fake = (np.cov(x.numpy().T, bias=True) + 0.1 * np.eye(4) for x in (REAL, FAKE))
    shift, inverse = np.mean(REAL - FAKE, axis=0), np.linalg.inv
    expected = (
        np.trace(inverse(fake) @ real + inverse(real) @ fake)
        + shift @ (inverse(fake) + inverse(real)) @ shift
    )
    assert float(gaussian_divergence(moments(REAL), moments(FAKE), 0.1)) == pytest.approx(expected, rel=1e-4)
    assert float(gaussian_divergence(moments(REAL), moments(REAL), 0.1)) == pytest.approx(8, rel=1e-4)


def test_ipot_finds_the_best_assignment():
    costs = 1 - tf.math.l2_normalize(FAKE, 1) @ tf.transpose(tf.math.l2_normalize(REAL, 1))
    best = min(costs.numpy()[range(6), order].mean() for order in itertools.permutations(range(6)))
    plan = transport_plan(costs, 1.0, 300)
    np.testing.assert_allclose([np.sum(plan, 0), np.sum(plan, 1)], 1 / 6, atol=2e-3)
    assert float(feature_movers_distance(REAL, FAKE, 1.0, 300)) == pytest.approx(best, abs=2e-3)
    assert feature_movers_distance(REAL, REAL[::-1], 1.0, 100) < 1e-3


def test_exactly_two_words_are_swapped():
    ids = np.where(random_ids(70) > 0, np.arange(2, 9, dtype=np.int32), 0)
    swapped = swap_two_words(tf.constant(ids), Noise(0)).numpy()
    np.testing.assert_array_equal(np.sort(swapped), np.sort(ids))
    np.testing.assert_array_equal(swapped == 0, ids == 0)
    np.testing.assert_array_equal((swapped != ids).sum(axis=1), 2 * (ids[:, 1] > 0))


def test_textgans_critic_first_learns_word_order():
    family = tiny("textgan", critic_rate=0.02)
    (turn,) = family.phases(1)[1].turns
    step, ordered = traced(turn.step), {"ids": np.tile(np.int32([2, 3, 4, 5, 0, 0, 0]), (32, 1))}
    for _ in range(30):
        step(ordered)
    features = family.features(ordered["ids"][:1], tf.constant([[2, 4, 3, 5, 0, 0, 0]]), Noise(0))
    assert family.tell_apart(*features, Noise(0))[1]["critic_loss"] < 0.1


def features_of(family):
    code, text = family.write(BATCH, Noise(0))
    return *family.features(BATCH["ids"], text, Noise(0)), code, text


def test_textgans_losses_are_those_of_its_paper():
    family = tiny("textgan", bandwidths="1,2", mmd_weight=3, code_weight=0.5)
    scramble(family)
    real, fake, code, text = features_of(family)
    mmd = float(squared_mmd(real, fake, [1, 2]))
    assert float(family.generator_loss(BATCH, Noise(0))[0]) == pytest.approx(mmd)
    loss, logs = family.critic_loss(BATCH["ids"], (code, text), Noise(0))
    missed = np.sum((fake @ family.code_head.kernel.value + family.code_head.bias - code) ** 2, axis=1).mean()
    assert float(loss - logs["critic_loss"]) == pytest.approx(0.5 * missed - 3 * mmd, rel=1e-4)


def test_the_2016_form_keeps_running_moments():
    family = tiny("textgan", matching="moments", memory=0.75, generator_rate=1e-9)
    step, other = traced(family.generator_step), {"ids": tf.constant(random_ids(14, seed=1))}
    step(BATCH)
    assert step(other)["generator_loss"] > 2 * 24
    first, second = (
        moments(family.features(batch["ids"], batch["ids"], Noise(0))[0]) for batch in (BATCH, other)
    )
    np.testing.assert_allclose(family.running[0], 0.75 * first + 0.25 * second, atol=1e-5)


def test_fmgans_players_pull_one_distance_opposite_ways():
    family = tiny("fmgan")
    scramble(family)
    real, fake, _, text = features_of(family)
    distance = float(feature_movers_distance(real, fake, 1.0, 50))
    assert float(family.generator_loss(BATCH, Noise(0))[0]) == pytest.approx(distance)
    assert float(family.critic_loss(BATCH["ids"], text, Noise(0))[0]) == pytest.approx(-distance)


def test_all_variety_is_in_the_code():
    from zoo.decoding.sampler import CellSampler

    family = tiny("fmgan")
    sampler, rng = CellSampler(scramble(family.generator)), np.random.default_rng(0)
    noise, free = rng.random((16, family.generator.noise_size), np.float32), np.full((16, 7), -1, np.int32)
    first = sampler.sample(noise, free, family.settings.temperature, 0, 1.0)
    noise[:, :7] = rng.random((16, 7))
    np.testing.assert_array_equal(sampler.sample(noise, free, family.settings.temperature, 0, 1.0), first)
    assert len(np.unique(first, axis=0)) > 3
