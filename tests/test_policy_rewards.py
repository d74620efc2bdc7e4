"""The papers that change SeqGAN's reward, each against its own equations."""

import numpy as np
import pytest
import tensorflow as tf
from helpers import (
    SHAPE,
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

from zoo.families.policy.rankgan import rank_scores
from zoo.families.policy.sal import BETTER, EQUAL, WORSE, labelled_pairs
from zoo.families.policy.tg_seqgan import distance
from zoo.ops.compiling import compiled
from zoo.ops.noise import Noise
from zoo.ops.sequences import live_mask

IDS = tf.constant(random_ids(8))
EVERY = tf.constant(every_sequence(TINY))


def rows(*values):
    return tf.constant(values, tf.float32)


def test_a_rank_by_hand():
    # Cosines with the two references: the sentence has 1 and 0, and its rivals have (0, -1) and (1, 0).
    found = rank_scores(rows([3, 0]), rows([1, 0], [0, 2]), rows([0, 1], [-5, 0]), gamma=2.0)
    first, second = np.e**2 / (np.e**2 + 1 + np.e**-2), 1 / (1 + np.e**2 + 1)
    np.testing.assert_allclose(found, [(first + second) / 2], rtol=1e-5)
    same = tf.ones([4, 2])
    np.testing.assert_allclose(rank_scores(same, same, same, gamma=3.0), 1 / 5, rtol=1e-5)


def test_the_ranker_learns_to_put_real_text_above_samples():
    gan, real = tiny("rankgan", critic_rate=0.02, gamma=4.0), np.tile(np.int32([2, 3, 4, 0, 0, 0, 0]), (9, 1))
    step = traced(gan.discriminator_step)
    losses = [step({"ids": real, "negatives": random_ids(9, seed=seed)})["critic_loss"] for seed in range(30)]
    assert losses[-1] < losses[0] - 1
    assert np.min(gan.score(tf.constant(real))) > 3 * np.mean(gan.score(IDS))


@pytest.mark.parametrize("baseline", [False, pytest.param(True, marks=pytest.mark.full)])
def test_bgan_climbs_the_log_of_each_codes_mean_odds(baseline):
    """With many draws, `sum w grad log G` is the gradient of `log E[odds]`."""
    gan = tiny("bgan", TINY, draws=20_000, baseline=baseline, generator_steps=1)
    gan.discriminator.logits = lambda ids: tf.reduce_sum(tf.cast(ids == 4, tf.float32), 1, keepdims=True)
    code = compiled(lambda: gan.learners["generator"].noise().fork("code").normal([2, 4]))()

    def log_mean_odds():
        every = tf.nn.log_softmax(gan.generator.words.all_logits(gan.generator.start(code)))
        own = tf.one_hot(EVERY, 5) * tf.cast(live_mask(EVERY), tf.float32)[..., None]
        log_probs = tf.einsum("ctv,stv->cs", every, own)
        return tf.reduce_mean(tf.reduce_logsumexp(log_probs + gan.discriminator.logits(EVERY)[:, 0], axis=1))

    gan.generator_step = compiled(gan.generator_step)
    update, _ = update_of(gan, "generator_step", "generator", {"ids": np.zeros((2, 3), np.int32)})
    assert_near(update, gradient_of(log_mean_odds, gan.generator.weights), 0.05)


@pytest.mark.parametrize("baseline", [pytest.param(False, marks=pytest.mark.full), True])
def test_irl_follows_the_gradient_of_its_reward_plus_its_entropy(baseline):
    gan = tiny("irl", TINY, baseline=baseline, rollouts=1, entropy=0.5)
    scramble(gan.generator, 0.3), scramble(gan.critic, 0.5)
    rewards = gan.reward(EVERY)

    def objective():
        log_probs = tf.reduce_sum(gan.generator.log_probs(EVERY), axis=1)
        return tf.reduce_sum(tf.exp(log_probs) * (rewards - 0.5 * log_probs))

    gan.generator_step = compiled(gan.generator_step)
    update, _ = update_of(gan, "generator_step", "generator", {"ids": np.zeros((60_000, 3), np.int32)})
    assert_near(update, gradient_of(objective, gan.generator.weights), 0.07)


@pytest.mark.parametrize("one_length", [True, False])
def test_irls_reward_weighs_samples_by_how_far_the_generator_falls_short_of_it(one_length):
    gan, fake = (
        tiny("irl"),
        tf.constant(random_ids(56, seed=1)[3::7] if one_length else random_ids(8, seed=1)),
    )
    scramble(gan.critic)
    totals = gan.reward(fake).numpy()
    shortfall, lengths = (
        totals - gan.generator.log_probs(fake).numpy().sum(axis=1),
        np.sum(live_mask(fake), 1),
    )
    slope = 0 if one_length else np.polyfit(lengths, shortfall, 1)[0]
    expected = np.average(totals, weights=np.exp(shortfall - slope * lengths)) - np.mean(gan.reward(IDS))
    assert float(gan.verdict_loss(IDS, fake, Noise(0))[0]) == pytest.approx(expected, abs=1e-4)
    assert not gan.token_rewards(IDS).numpy()[~live_mask(IDS)].any()


def test_dpgan_pays_each_token_the_surprise_that_is_left_times_the_sentences():
    gan, ids = tiny("dpgan", discount=0.5, sample_weight=0.25), tf.constant([[2, 3, 0, 0, 0, 0, 0]])
    scramble(gan.discriminator, 0.0)  # uniform: over 7 words, and then the end too
    first, later = np.log(7), np.log(8)
    ahead = np.array([first + later / 2 + later / 4, later / 2 + later / 4, later / 4, 0, 0, 0, 0])
    advantages = np.float32(ahead * (first + 2 * later) / 3)
    gan.draw = lambda *_: ids
    update, _ = update_of(gan, "generator_step", "generator", {"ids": ids})
    exact = gradient_of(
        lambda: tf.reduce_sum(1.25 * advantages * gan.generator.log_probs(ids)), gan.generator.weights
    )
    assert_near(update, exact, 1e-3)


def test_a_sentence_that_dpgans_generator_repeats_earns_less_than_unseen_real_text():
    gan, repeated = tiny("dpgan", critic_rate=0.05), np.tile(np.int32([2, 3, 4, 0, 0, 0, 0]), (8, 1))
    gan.draw = lambda *_: tf.constant(repeated)
    step = traced(gan.discriminator_step)
    for seed in range(30):
        step({"ids": random_ids(8, seed=seed)})
    assert (
        np.max(gan.score(tf.constant(repeated))) < np.min(gan.score(tf.constant(random_ids(8, seed=99)))) / 2
    )


def test_swapping_one_of_sals_pairs_swaps_its_label():
    real, fake, early = (tf.fill([4, 1], quality) for quality in (2.0, 1.0, 0.0))
    first, second, labels = (x.numpy() for x in labelled_pairs(real, fake, early[:2], has_early=1.0))
    lead = np.sign(first - second)[:, 0]
    np.testing.assert_array_equal(
        labels.argmax(axis=1), np.select([lead > 0, lead < 0], [BETTER, WORSE], EQUAL)
    )
    assert (labels.sum(), np.sum(labelled_pairs(real, fake, early[:2], has_early=0.0)[2])) == (20, 16)


def test_sals_rewards_follow_their_schedule_and_a_tie_earns_nothing():
    gan = tiny("sal", iterations=10)
    rival = gan.critic.features_of(IDS)
    gan.critic.pairs.kernel.assign(0 * gan.critic.pairs.kernel)
    for chances, step, expected in [
        ([0.5, 0.3, 0.2], 0, 0.47),
        ([0.5, 0.3, 0.2], 10, 0.34),
        ([1e-9, 1e-9, 1], 5, 0),
    ]:
        gan.critic.pairs.bias.assign(np.log(chances))
        gan.learners["generator"].optimizer.iterations.assign(step)
        np.testing.assert_allclose(gan.reward(IDS, rival=rival), expected, atol=1e-5)


def test_sals_rivals_are_its_latest_samples_and_its_early_ones_are_drawn_once():
    gan, met = tiny("sal", memory=2), []
    for step in range(4):
        gan.learners["generator"].optimizer.iterations.assign(step)
        met.append(set(gan.swap_with_memory(tf.fill([32, 7], step + 2), Noise(0)).numpy()[:, 0]))
    assert met == [{2}, {2}, {2, 3}, {3, 4}]
    step = traced(gan.early_step)
    step({})
    early = gan.early.numpy()
    scramble(gan.generator)
    step({})
    assert early.any()
    np.testing.assert_array_equal(gan.early, early)


def test_tg_seqgan_takes_the_distance_to_the_nearest_real_text_off_the_verdict():
    np.testing.assert_allclose(
        distance(rows([2, 0], [1, 1]), rows([1, 0], [0, -1])), [0, 1 - 0.5**0.5], atol=1e-6
    )
    gan = tiny("tg-seqgan", truth_weight=3.0)
    scramble(gan.critic, 0.3)
    gan.roll_out = lambda ids, reward, noise: reward(ids)
    gaps = gan.score(IDS) - gan.values(IDS, {"ids": IDS[:4]}, {}, Noise(0))
    far = distance(gan.critic.features_of(IDS[4:]), gan.critic.features_of(IDS[:4]))
    assert np.min(far) > 1e-3
    np.testing.assert_allclose(gaps, [0, 0, 0, 0, *3 * far], atol=1e-5)


def test_tg_seqgans_words_attend_to_each_other_and_not_to_padding():
    body = scramble(tiny("tg-seqgan").critic, 0.3)
    features = body.features_of(IDS)
    np.testing.assert_allclose(body.features_of(tf.where(live_mask(IDS), IDS, 5)), features, atol=1e-6)
    scramble(body.body.attention, 0.0)
    assert not np.allclose(body.features_of(IDS), features, atol=1e-3)


def test_scratchgans_advantage_is_a_short_return_less_a_moving_baseline():
    gan, ids = tiny("scratchgan", discount=0.5, baseline_decay=0.25), tf.constant([[2, 3, 0, 0, 0, 0, 0]])
    gan.draw, gan.critic.logits = (
        lambda *_: ids,
        lambda _: np.log(np.float32([[3, 1 / 3, 9, 99, 99, 99, 99]])),
    )
    gan.usual.assign(1.0)
    returns = np.float32([0.5 - 0.25 + 0.2, -0.5 + 0.4, 0.8, 0, 0, 0, 0])  # of rewards 0.5, -0.5 and 0.8
    baseline = 0.25 + 0.75 * returns.sum() / 3
    update, _ = update_of(gan, "generator_step", "generator", {"ids": ids})
    exact = gradient_of(
        lambda: tf.reduce_sum((returns - baseline) * gan.generator.log_probs(ids)), gan.generator.weights
    )
    assert_near(update, exact, 1e-3)
    assert float(gan.usual.numpy()) == pytest.approx(baseline)
    assert [phase.name for phase in gan.phases(10) if phase.rounds] == ["adversarial"]


def test_a_verdict_on_a_prefix_ignores_what_follows():
    critic, other = scramble(tiny("scratchgan").critic), IDS.numpy()[6:7].copy()
    other[0, 4] = 2 + (other[0, 4] - 1) % 7
    same = np.isclose(critic.logits(IDS[6:7]), critic.logits(tf.constant(other)))[0]
    assert same.tolist() == [True] * 4 + [False] * 3


def test_trangans_advantage_is_its_return_less_its_critics_value():
    gan = tiny("trangan", discount=0.0)
    scramble(gan.critic)
    gan.draw, live = lambda *_: IDS, live_mask(IDS).numpy()
    rewards = tf.math.log_sigmoid(gan.critic.logits(IDS)).numpy()
    rewards -= rewards[live].mean()
    exact = gradient_of(
        lambda: tf.reduce_sum(rewards * gan.generator.log_probs(IDS)) / 8, gan.generator.weights
    )
    gan.values = lambda _: tf.constant(rewards / 4)
    assert_near(update_of(gan, "generator_step", "generator", {"ids": IDS})[0], 0.75 * exact, 1e-3)


def test_the_control_hears_nothing_from_the_discriminator():
    updates = []
    for scale in (0.1, 2.0):
        gan = tiny("seqgan", SHAPE, constant_reward=True)
        scramble(gan.critic, scale)
        updates.append(update_of(gan, "generator_step", "generator", {"ids": IDS})[0])
    assert np.any(flat(updates))
    np.testing.assert_array_equal(*updates)
