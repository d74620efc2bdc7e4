"""The autoencoders with a GAN, each against its paper's claims."""

from types import SimpleNamespace

import keras
import numpy as np
import pytest
import tensorflow as tf
from helpers import (
    LABELLED,
    SHAPE,
    batch_for,
    corpus_of,
    flat,
    gradient_of,
    scramble,
    tiny,
    traced,
    update_of,
)

import zoo
from zoo.data.vocabulary import END
from zoo.families.differentiable import unpadded
from zoo.families.latent.latextgan import ResidualLayers
from zoo.ops.noise import Noise
from zoo.ops.sequences import live_mask
from zoo.training.steps import Steps

BATCH = tf.nest.map_structure(tf.constant, batch_for(SHAPE))
IDS = BATCH["ids"]


def test_araes_codes_have_length_1_and_noise_is_for_reconstruction_alone():
    quiet, noisy, faded = (
        tiny("arae", **changes)
        for changes in [
            {"code_noise": 0.0},
            {"code_noise": 1.0},
            {"code_noise": 1.0, "code_noise_decay": 0.0},
        ]
    )
    for codes in (noisy.real_codes(BATCH), noisy.fake_codes(BATCH, Noise(0))):
        np.testing.assert_allclose(np.linalg.norm(codes, axis=1), 1, rtol=1e-5)
    np.testing.assert_array_equal(quiet.real_codes(BATCH), noisy.real_codes(BATCH))
    losses = [float(family.mle_loss(BATCH, Noise(0, 100))[0]) for family in (quiet, faded, noisy)]
    assert losses[0] == losses[1] != losses[2]


@pytest.mark.parametrize("weight", [0.0, 0.1])
def test_araes_encoder_follows_the_critic_toward_the_generated_codes(weight):
    family = tiny("arae", encoder_weight=weight, tied=True)
    cell, critic = family.generator, scramble(family.critic)
    slope = gradient_of(
        lambda: tf.reduce_mean(critic.logits(unpadded(cell.encode(IDS)[:, None]))), cell.encoder.weights
    )
    assert np.abs(slope).max() > 0.01
    np.testing.assert_allclose(
        update_of(family, "encoder_step", "encoder", BATCH)[0], -weight * slope, atol=1e-5
    )


def test_the_code_critics_loss_is_wgan_gps():
    family, noise = tiny("arae", penalty=3.0), Noise(0)
    critic = scramble(family.critic)
    real, fake = family.real_text(BATCH, noise), family.fake_text(BATCH, noise)
    between = real.tokens + noise.fork("between").uniform([8, 1, 1]) * (fake.tokens - real.tokens)
    with tf.GradientTape() as tape:
        tape.watch(between)
        scores = critic.logits(unpadded(between))
    slopes = np.linalg.norm(tape.gradient(scores, between)[:, 0], axis=1)
    expected = np.mean(critic.logits(fake) - critic.logits(real)) + 3 * np.mean((slopes - 1) ** 2)
    assert float(family.critic_loss(real, fake, noise)[0]) == pytest.approx(expected, rel=1e-4)


def test_a_residual_layer_whose_second_map_is_zero_is_the_identity():
    stack, values = scramble(ResidualLayers(4, 3)), tf.random.stateless_normal([5, 4], [0, 0])
    assert not np.allclose(stack.apply(values), values)
    for weight in (weight for dense in stack.outer for weight in dense.weights):
        weight.assign(tf.zeros_like(weight))
    np.testing.assert_array_equal(stack.apply(values), values)


def test_latextgans_second_stage_reads_fresh_codes_of_a_frozen_autoencoder():
    family, corpus = tiny("latextgan"), corpus_of(SHAPE)
    steps, seen = Steps(family, corpus), []
    turn = steps.turns["discriminator_step"]
    steps.functions = dict.fromkeys(steps.functions, lambda batch: seen.append(batch) or {})
    steps.rehearse()  # its codes, from an untrained encoder, must not be kept
    scramble(family.generator)
    steps.play(turn, 3)
    np.testing.assert_allclose(
        seen[-1]["code"], family.generator.encode(tf.constant(seen[-1]["ids"])), atol=1e-5
    )
    before, prior = flat(family.mle_weights()), flat(family.generator_weights())
    traced(family.train_step)(BATCH)
    np.testing.assert_array_equal(flat(family.mle_weights()), before)
    assert (flat(family.generator_weights()) != prior).any()


def test_textkds_critic_reads_the_teachers_softmax_and_with_one_hots_is_wgan_gps(monkeypatch):
    family, plain, noise = tiny("textkd-gan"), tiny("wgan-gp"), Noise(0)
    real = family.real_text(BATCH, noise).tokens.numpy()
    np.testing.assert_allclose(real.sum(axis=2), 1, rtol=1e-5)
    assert real.max() < 0.9
    errors = np.square(np.eye(SHAPE.vocabulary_size)[IDS] - real).sum(axis=2)
    assert float(family.mle_loss(BATCH, noise)[0]) == pytest.approx(errors.mean(), rel=1e-5)

    plain.generator.set_weights(family.generator.writer.get_weights())
    plain.critic.set_weights(family.critic.get_weights())

    def loss(game):
        return float(game.critic_loss(game.real_text(BATCH, noise), game.fake_text(BATCH, noise), noise)[0])

    assert loss(family) != pytest.approx(loss(plain), rel=1e-4)
    monkeypatch.setattr(family, "soft", lambda ids: tf.one_hot(ids, SHAPE.vocabulary_size))
    assert loss(family) == pytest.approx(loss(plain), rel=1e-5)


def test_skip_thought_codes_learn_from_the_neighbours_and_never_from_the_sentence():
    family = tiny("stgan", tied=True)

    def slope(**changes):
        return gradient_of(
            lambda: family.mle_loss(BATCH | changes, Noise(0))[0], family.generator.encoder_weights
        )

    nothing = tf.zeros_like(IDS)
    assert not slope(previous=nothing, next=nothing).any()
    assert slope(previous=nothing).any()
    assert not np.allclose(slope(), slope(next=IDS))
    assert not np.allclose(slope(), slope(previous=IDS))


def test_neighbours_cross_no_blank_line_and_no_split(tmp_path):
    documents = [[f"d{number} s{at}" for at in range(10)] for number in range(10)]
    (tmp_path / "text.txt").write_bytes("\r\n\r\n".join(map("\r\n".join, documents)).encode("utf-8-sig"))
    corpus = zoo.load_corpus(tmp_path / "text.txt", ordered=True)
    lines = {name: corpus.vocabulary.decode(ids) for name, ids in corpus.arrays(corpus.train).items()}
    for row, (document, sentence) in enumerate(lines["ids"]):
        for name, step in [("previous", -1), ("next", 1)]:
            neighbour = [document, f"s{int(sentence[1:]) + step}"]
            assert lines[name][row] == (neighbour if neighbour in lines["ids"] else [])
    assert sum(map(bool, lines["next"])) > 70


def test_stgan_refuses_text_that_has_no_order(tmp_path):
    (tmp_path / "spaced.txt").write_text("one two\n\n" * 20)
    for data, cause in [
        (tmp_path / "spaced.txt", "Only 0 of the 20 texts"),
        ("arithmetic", "not in reading order"),
        (zoo.load_corpus("arithmetic"), "ordered=True"),
    ]:
        with pytest.raises(zoo.ZooError, match=cause):
            zoo.train("stgan", data, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


@pytest.mark.full
def test_concretegan_without_its_text_game_is_arae():
    ours, theirs = tiny("concretegan", text_every=0), tiny("arae")
    for family in (ours, theirs):
        traced(family.train_step)(BATCH)
    np.testing.assert_array_equal(flat(ours.generator.weights), flat(theirs.generator.weights))


def test_concretegans_decoder_learns_a_rewarded_token_and_leaves_the_encoder(monkeypatch):
    family, batch = tiny("concretegan", tied=True, decoder_rate=0.03, discount=0.0), batch_for(SHAPE, 64)
    monkeypatch.setattr(family, "rewards", lambda ids: tf.cast(ids == 4, tf.float32))
    step, codes = traced(family.decoder_step), family.generator.encode(IDS)
    rewards = [float(step(batch)["reward"]) for _ in range(25)]
    assert rewards[0] < 0.2 < 0.4 < rewards[-1]
    np.testing.assert_array_equal(family.generator.encode(IDS), codes)


def test_arns_code_reaches_the_first_token_alone():
    cell = scramble(tiny("arn").generator)
    first, second = (cell.log_probs_given(tf.fill([8, cell.code_width], value), IDS) for value in (-1.0, 1.0))
    assert np.all(first[:, 0] != second[:, 0])
    np.testing.assert_array_equal(first[:, 1:], second[:, 1:])
    only_first = tf.concat([IDS[:, :1], tf.fill([8, 6], END)], axis=1)
    np.testing.assert_array_equal(cell.encode(IDS), cell.encode(only_first))


def test_arns_loss_is_its_bound_and_a_share_of_the_game():
    alone, both = (tiny("arn", adversarial_weight=weight, kl_steps=0) for weight in (0.0, 2.0))
    (bound, logs), (loss, _) = (family.generator_loss(BATCH, Noise(0)) for family in (alone, both))
    assert float(bound) == pytest.approx(float(logs["nll"]) * np.sum(live_mask(IDS)) / 8, rel=1e-5)
    assert float(loss) == pytest.approx(float(bound + 2 * logs["generator_loss"]), rel=1e-5)
    first, second = (update_of(family, "generator_step", "generator", BATCH)[0] for family in (alone, both))
    assert not np.allclose(first, second, atol=1e-5)


@pytest.mark.parametrize(("weight", "follows"), [(0.0, False), (10.0, True)])
def test_fcgans_codes_follow_the_score_only_through_its_feedback(weight, follows):
    """The toy codes' first entry is the score, and the critic is left untrained."""
    family, rng = tiny("fcgan", feedback_weight=weight), np.random.default_rng(0)
    family.compile({role: keras.optimizers.Adam(0.01) for role in ("scorer", "generator")})
    for each in family.critic.weights:
        each.assign(tf.zeros_like(each))
    steps = [traced(step) for step in (family.scorer_step, family.generator_step)]
    for _ in range(200):
        code = rng.random((64, 8), np.float32)
        batch = {"ids": batch_for(SHAPE, 64)["ids"], "code": code, "score": code[:, 0]}
        for step in steps:
            step(batch)
    misses = family.generator.score_of(family.fake_codes(batch, Noise(1))) - batch["score"]
    assert (np.abs(misses).mean() < 0.08) == follows
    assert np.abs(family.generator.score_of(code) - code[:, 0]).mean() < 0.08


def test_fcgan_draws_scores_as_the_training_text_has_them():
    corpus = corpus_of(SHAPE).scored(lambda texts: [len(text.split()) == 1 for text in texts])
    usual = tiny("fcgan", corpus=corpus).generator.usual.numpy()
    assert set(usual) == {0, 1}
    assert usual.mean() == pytest.approx(np.mean(corpus.train.scores), abs=0.01)
    with pytest.raises(zoo.ZooError, match="same score"):
        tiny("fcgan", corpus=corpus.scored(lambda texts: [0.5] * len(texts)))
    with pytest.raises(zoo.ZooError, match="not both"):
        tiny("fcgan", LABELLED, corpus, labels=True)


def test_fcgans_error_is_over_all_the_scores_of_a_sorted_table(monkeypatch):
    family = tiny("fcgan")
    monkeypatch.setattr(family.generator, "score_of", lambda code: np.zeros(len(code)))
    sampler = SimpleNamespace(
        cell=family.generator, sample=lambda noise, *_, **__: noise, encode=lambda ids: ids
    )
    real = {"score": np.repeat(np.float32([0, 1]), 1000)}
    assert family.appraise(sampler, [], real)["score_error"] == pytest.approx(0.5, abs=0.07)


def test_a_column_of_scores_is_read_as_people_save_it(tmp_path):
    def scores(*cells):
        rows = "".join(f"text {at};{cell}\r\n" for at, cell in enumerate(cells))
        (tmp_path / "a.csv").write_text(f"Text;Stars\r\n{rows}", encoding="utf-8-sig", newline="")
        corpus = zoo.load_corpus(tmp_path / "a.csv", score_column="stars")
        parts = (corpus.train, corpus.validation)
        return {
            line[1]: score for part in parts for line, score in zip(part.samples, part.scores, strict=True)
        }

    assert scores("1", " 5.0", "", "2,5") == {"0": 0, "1": 1, "3": 0.375}
    for cells, cause in [
        (["1", "five"], "row 3: stars must be a number"),
        (["1", "inf"], "must be a number"),
        (["1", "1,500"], "decimals or thousands"),
        (["2", "2"], "two different numbers"),
    ]:
        with pytest.raises(zoo.ZooError, match=cause):
            scores(*cells)
