"""What sets each conditional family apart, against hand-worked values and enumeration."""

import dataclasses
import functools

import numpy as np
import pytest
import tensorflow as tf
from helpers import (
    LABELLED,
    TINY,
    assert_near,
    batch_for,
    every_sequence,
    flat,
    gradient_of,
    scramble,
    tiny,
    traced,
    update_of,
)

from zoo.data.vocabulary import END, FREE, UNKNOWN
from zoo.families.conditional.dialogue_gan import random_prefix
from zoo.families.conditioned import class_or_fake_loss, noised
from zoo.losses.adversarial import relativistic_average
from zoo.losses.policy import discounted_returns
from zoo.networks.critic import Text
from zoo.ops.noise import Noise
from zoo.ops.sequences import live_mask

SMALL = dataclasses.replace(TINY, classes=2, source_length=3)
EVERY = tf.constant(every_sequence(TINY))
BATCH = {name: tf.constant(values) for name, values in batch_for(LABELLED).items()}
UNCLIPPED = {"clip_norm": 0.0, "rollouts": 1}


def softplus(x):
    return np.logaddexp(0, x)


def has_two(ids, **_):
    return tf.cast(tf.reduce_any(tf.equal(ids, 2) & live_mask(ids), axis=1), tf.float32)


def scrambled(name, shape=None, **changes):
    return scramble(tiny(name, shape, **changes), 0.3)


def test_csgan_pays_for_the_class_that_its_classifier_prefers():
    family = scrambled("csgan", class_weight=2.0)
    logits, classes = family.critic.judge(BATCH["ids"])
    for label in (0, 1):
        expected = tf.sigmoid(logits[:, 0]) + 2 * tf.nn.softmax(classes)[:, label]
        np.testing.assert_allclose(
            family.reward(BATCH["ids"], label=tf.fill([8], label)), expected, rtol=1e-5
        )


def test_a_conditional_step_follows_the_gradient_of_each_labels_own_reward():
    family, batch = scrambled("csgan", SMALL, **UNCLIPPED), batch_for(SMALL, 4000)
    family.reward = lambda ids, label: has_two(ids) * tf.cast(2 * label - 1, tf.float32)

    def expected_reward():
        writers = (family.generator.given({"label": tf.fill(EVERY.shape[:1], label)}) for label in (0, 1))
        low, high = (
            tf.reduce_sum(tf.exp(tf.reduce_sum(each.log_probs(EVERY), 1)) * has_two(EVERY))
            for each in writers
        )
        return (high - low) / 2

    change, _ = update_of(family, "generator_step", "generator", batch)
    assert_near(change, gradient_of(expected_reward, family.generator.trainable_weights), 0.15)


def test_ctgans_discriminator_reads_the_label_and_learns_that_a_wrong_one_is_fake():
    family = scrambled("ctgan", critic_dropout=0.0)
    ids, labels = BATCH["ids"], BATCH["label"]
    right, wrong = (family.critic.logits(family.text(ids, given)).numpy() for given in (labels, 1 - labels))
    assert np.abs(right - wrong).min() > 1e-4
    loss, _ = family.verdict_loss(*[family.text(ids, labels)] * 2, Noise(0))
    assert float(loss) == pytest.approx(
        np.mean(softplus(-right) + softplus(right) + softplus(wrong)) / 2, rel=1e-4
    )


def test_sentigan_weighs_a_penalty_by_the_probability_and_not_its_log():
    family, ids = tiny("sentigan"), tf.constant([[2, END, END]])
    log_probs = tf.math.log([[0.5, 0.2, 0.9]])
    assert float(family.penalty(log_probs, tf.constant([[0.75, 0.5, 0.0]]), ids)) == pytest.approx(
        0.5 * 0.25 + 0.2 * 0.5
    )
    assert float(family.penalty(log_probs, tf.ones([1, 3]), ids)) == 0


def test_each_sentigan_generator_answers_to_its_own_class_alone():
    family = scrambled("sentigan", SMALL, **UNCLIPPED)
    family.reward = lambda ids, label: tf.where(label == 0, 1.0, has_two(ids))
    change, _ = update_of(family, "generator_step", "generator", batch_for(SMALL, 2000))
    first, second = np.split(change, 2)
    cell = family.generator.generators[1]
    uphill = gradient_of(
        lambda: tf.exp(tf.reduce_sum(cell.log_probs(EVERY), 1)) * has_two(EVERY), cell.weights
    )
    assert not first.any()
    assert second @ uphill > 0.3 * np.linalg.norm(second) * np.linalg.norm(uphill)


def test_the_class_or_fake_loss_is_a_softmax_over_one_more_class():
    family = tiny("sentigan", critic_dropout=0.0)
    family.critic.kernel.assign(0 * family.critic.kernel)
    family.critic.classes.kernel.assign(0 * family.critic.classes.kernel)
    family.critic.classes.bias.assign(np.log([5.0, 2.0]))
    text = family.text(BATCH["ids"], BATCH["label"])
    loss, _ = class_or_fake_loss(family.critic, text, text, Noise(0), None)
    assert float(loss) == pytest.approx(-(np.log(5 / 8) + np.log(2 / 8)) / 2 - np.log(1 / 8), rel=1e-5)


@pytest.mark.parametrize("name", ["c-sentigan", "dialogue-gan"])
def test_a_reply_is_judged_with_its_source(name):
    family = scrambled(name)
    ours, others = (
        family.reward(BATCH["ids"], label=BATCH["label"], source=BATCH["source"][::step]) for step in (1, -1)
    )
    assert np.abs(ours - others).max() > 1e-3


def test_catgans_loss_compares_within_each_class():
    real, fake = tf.constant([[1.0], [3.0], [10.0]]), tf.constant([[0.0], [2.0], [14.0]])
    classes = tf.one_hot([0, 0, 1], 3)
    expected = np.mean(softplus([0, -2])) + np.mean(softplus([-2, 0])) + 2 * softplus(4)
    for shift in (0.0, tf.constant([[5.0], [5.0], [-7.0]])):
        assert float(relativistic_average(real + shift, fake + shift, classes)) == pytest.approx(expected)


def test_catgan_chooses_beta_by_quality_and_then_the_loss_with_diversity():
    quality, diversity = [1.0, 3.0, 2.0, 2.9, 0.0, 1.0], [0.0, 0.0, 900.0, 200.0, 0.0, 900.0]
    fitness = tf.transpose([quality, diversity])
    assert [int(tiny("catgan", diversity_weight=weight).survivor(fitness)) for weight in (0.001, 0.0)] == [
        3,
        1,
    ]


@pytest.mark.full
def test_only_catgans_fittest_child_leaves_a_trace():
    from zoo.families.updates import minimize
    from zoo.training.checkpoint import restore, snapshot

    family = scrambled("catgan", generator_rate=0.01, beta_steps=3, diversity_weight=0.0)
    learner, parent = family.learners["generator"], snapshot(family, optimizers=True)

    @traced
    def child(number):
        noise, beta = learner.noise(), family.beta(number % 3 - 1)
        minimize(lambda: family.mutation(BATCH, noise, number // 3, beta), learner)
        return family.fitness(BATCH, noise.fork("fitness"), beta)[0]

    children = []
    for number in range(6):
        children.append(
            (float(child(tf.constant(number))), flat([*learner.weights, *learner.optimizer.variables]))
        )
        restore(family, parent, optimizers=True)
    logs, best = traced(family.generator_step)(BATCH), max(children, key=lambda each: each[0])
    assert len({fitness for fitness, _ in children}) == 6
    assert 8 * float(logs["fitness"]) == pytest.approx(best[0], rel=1e-4)
    np.testing.assert_allclose(flat([*learner.weights, *learner.optimizer.variables]), best[1], atol=1e-4)


def test_with_no_labels_catgan_is_evogan():
    assert "label" not in tiny("catgan", TINY).generator.abilities


def test_fagans_class_loss_moves_the_decoder_and_never_the_table():
    family = scrambled("fagan", tied=True)
    family.critic.kernel.assign(0 * family.critic.kernel)  # so the verdict has no gradient
    change, _ = update_of(family, "generator_step", "generator", BATCH)
    assert np.mean(change != 0) > 0.5
    assert id(family.generator.core.words.embedding) not in map(id, family.learners["generator"].weights)


@pytest.mark.parametrize(("share", "ignored"), [(1.0, "critic"), (0.0, "sentiment")])
def test_cdgans_reward_is_shared_between_sentiment_and_domain(share, ignored):
    family = scrambled("cdgan", sentiment_share=share)
    reward = functools.partial(family.reward, BATCH["ids"], label=BATCH["label"], domain=BATCH["label"])
    before, heads = reward(), {"critic": family.critic.classes, "sentiment": family.sentiment[1]}
    scramble(heads.pop(ignored), seed=1)
    np.testing.assert_array_equal(reward(), before)
    scramble(*heads.values(), seed=1)
    assert np.all(reward() != before)


def test_cdgan_asks_for_another_label_and_learns_no_sentiment_from_the_other_domain():
    family, batch = scrambled("cdgan"), BATCH | {"label": tf.constant([0, 1, FREE, FREE] * 2)}
    asked = family.requests(batch, Noise(0))
    assert np.all(asked["label"] != batch["label"])
    assert asked["domain"].numpy().tolist() == [0, 0, 1, 1] * 2
    for labels, learns in ((batch["label"], True), (tf.fill([8], FREE), False)):
        text = family.text(BATCH["ids"], labels)
        loss = functools.partial(family.verdict_loss, text, text, Noise(0))
        assert gradient_of(lambda loss=loss: loss()[0], family.sentiment[1].weights).any() == learns
    assert float(family.further_loss(batch, Noise(0))) == pytest.approx(
        float(family.mle_loss(batch, Noise(0))[0])
    )


def test_a_noised_copy_hides_and_swaps_words_and_keeps_its_length():
    ids = tf.constant(np.tile([[2, 2, 2, END], [3, 3, END, END]], (500, 1)), tf.int32)
    copy = noised(ids, 0.4, Noise(0)).numpy()
    np.testing.assert_array_equal(copy == END, ids == END)
    assert [np.mean(copy[::2, :3] == id_) for id_ in (UNKNOWN, 2, 3)] == pytest.approx(
        [0.2, 0.6, 0.2], abs=0.04
    )


def test_dialogue_rewards_by_prefix_are_the_discriminators_verdicts_on_each():
    family, given = scrambled("dialogue-gan", rewards="prefixes"), {"source": BATCH["source"]}
    ids, values = traced(lambda: family.sample_and_reward(given, Noise(0)))()
    for time in (0, 2):
        text = Text(ids, live_mask(ids) & (tf.range(7) <= time), source=BATCH["source"])
        live = live_mask(ids)[:, time]
        np.testing.assert_allclose(values[:, time][live], family.discriminator.score(text)[live], atol=1e-5)
    whole = scrambled("dialogue-gan", rewards="sequence")
    ids, values = traced(lambda: whole.sample_and_reward(given, Noise(0)))()
    np.testing.assert_allclose(values, np.tile(whole.score(ids, **given)[:, None], 7), atol=1e-5)
    lengths = np.sum(random_prefix(Text.of(tf.constant([[2, 3, END, END]] * 900)), Noise(0)).live, axis=1)
    assert np.bincount(lengths, minlength=5) == pytest.approx([0, 300, 300, 300, 0], abs=50)


def test_dialogue_learns_its_baseline_and_a_human_reply_follows_each_update():
    family = tiny("dialogue-gan", rewards="sequence", generator_steps=2)
    family.score = lambda ids, **_: tf.fill(ids.shape[:1], 0.8)
    family.value.kernel.assign(0 * family.value.kernel)
    change, _ = update_of(family, "generator_step", "value", BATCH)
    assert change[-1] == pytest.approx(2 * 0.3, rel=1e-4)
    assert [turn.name for turn in family.game_turns()[:4]] == ["generator_step", "interleaved_step"] * 2


def test_bfgan_follows_the_gradient_of_the_reward_given_its_keyword():
    from zoo.families.conditional.bfgan import left_half

    family, keyword = scrambled("bfgan", TINY, **UNCLIPPED), 3
    family.reward, cell = has_two, family.generator

    def expected_reward():
        total = 0.0
        for place in range(3):
            ids = EVERY[EVERY[:, place] == keyword]
            left = cell.backward.log_probs(left_half(ids, tf.fill(ids.shape[:1], place + 1)))[:, 1:]
            paths = tf.reduce_sum(left, 1) + tf.reduce_sum(cell.forward.log_probs(ids)[:, place + 1 :], 1)
            total += tf.reduce_sum(tf.exp(paths) * has_two(ids))
        return total

    change, _ = update_of(
        family, "generator_step", "generator", {"ids": np.int32([[keyword, END, END]] * 4000)}
    )
    exact = gradient_of(expected_reward, cell.trainable_weights)
    for found, half in zip(np.split(change, 2), np.split(exact, 2), strict=True):
        assert_near(found, half, 0.2)


def test_returns_are_discounted_sums_of_what_follows():
    np.testing.assert_allclose(discounted_returns(tf.constant([[1.0, 0.0, 4.0]]), 0.5), [[2, 2, 4]])


def test_maskgans_baseline_does_not_see_its_token_and_its_verdict_does():
    family, source = scrambled("maskgan"), tf.constant([[2, FREE, FREE, 5, END, END, END]] * 2)
    ids = tf.constant([[2, 3, 4, 5, END, END, END], [2, 3, 6, 5, END, END, END]])
    features = family.critic.features(family.critic.embed(Text(ids, live_mask(ids), source=source)))
    for values, first_to_differ in ((family.critic.verdict(features), 2), (family.values(features), 3)):
        assert np.argmax(np.abs(values[0] - values[1]) > 1e-6) == first_to_differ


def test_maskgan_fills_its_blanks_with_what_its_discriminator_likes():
    family = scrambled("maskgan", SMALL, open_share=0.0, dropout=0.0, clip_norm=0.0, advantage_clip=100.0)
    source, ids = tf.constant([[FREE, 3, END]]), tf.constant([[word, 3, END] for word in (2, 3, 4)])
    family.with_span = lambda ids, *_: Text(ids, live_mask(ids), source=tf.tile(source, [4000, 1]))
    scramble(family.critic, 0.8)
    family.value.kernel.assign(0 * family.value.kernel)
    family.value.bias.assign([0.0])
    given = {"source": tf.tile(source, [3, 1])}
    rewards = tf.math.log(family.score(ids, **given))
    exact = gradient_of(
        lambda: tf.exp(family.generator.given(given).log_probs(ids)[:, 0]) * rewards, family.generator.weights
    )
    assert_near(update_of(family, "generator_step", "generator", batch_for(SMALL, 4000))[0], exact, 0.2)


def test_maskgans_span_grows_and_no_blank_means_no_loss():
    family = tiny("maskgan", open_share=0.0, blank_share=0.9, stage_iterations=2)
    for updates, span in ((0, 7), (1, 1), (5, 3)):
        family.learners["generator"].optimizer.iterations.assign(updates)
        blanks = family.real_text(BATCH, Noise(0)).source.numpy() == FREE
        np.testing.assert_array_equal(
            blanks.sum(axis=1), np.minimum(np.sum(BATCH["ids"] > END, axis=1), span)
        )
        assert np.all(np.abs(np.diff(blanks.astype(int), prepend=0, append=0)).sum(axis=1) == 2)
    whole = Text(BATCH["ids"], live_mask(BATCH["ids"]), source=BATCH["ids"])
    assert float(family.critic_loss(whole, whole, Noise(0))[0]) == 0
