import numpy as np
import pytest
import tensorflow as tf
from helpers import TINY, assert_near, every_sequence, gradient_of, random_ids, scramble, tiny, update_of

from zoo.ops.compiling import compiled
from zoo.ops.noise import Noise


def share_of_token_4(ids):
    return tf.reduce_mean(tf.cast(tf.equal(ids, 4), tf.float32), axis=1)


@pytest.mark.parametrize("baseline", [False, pytest.param(True, marks=pytest.mark.full)])
def test_the_update_is_the_exact_gradient_of_the_expected_score(baseline):
    gan = tiny("seqgan", TINY, baseline=baseline, rollouts=1)
    scramble(gan.generator, 0.3)
    gan.discriminator.score = share_of_token_4
    sentences = tf.constant(every_sequence(TINY))

    def expected_score():
        probabilities = tf.exp(tf.reduce_sum(gan.generator.log_probs(sentences), axis=1))
        return tf.reduce_sum(probabilities * share_of_token_4(sentences))

    gan.generator_step = compiled(gan.generator_step)
    update, _ = update_of(gan, "generator_step", "generator", {"ids": np.zeros((60_000, 3), np.int32)})
    assert_near(update, gradient_of(expected_score, gan.generator.weights), 0.05)


def test_a_scorer_that_likes_one_token_gets_more_of_it_than_a_constant_reward():
    gan, liking = tiny("seqgan", generator_rate=0.02, baseline=True), tf.Variable(0.0)
    gan.discriminator.score = lambda ids: 0.5 + liking * share_of_token_4(ids)
    step, draw = compiled(gan.generator_step), compiled(lambda: gan.draw_negatives(2000, Noise(0)))
    shares = [np.mean(share_of_token_4(draw()))]
    for amount in (0.0, 0.5):
        liking.assign(amount)
        for _ in range(40):
            step({"ids": random_ids(32)})
        shares.append(np.mean(share_of_token_4(draw())))
    assert shares[1] == pytest.approx(shares[0], abs=0.02)
    assert shares[2] > 5 * shares[0]


def test_the_discriminator_learns_to_score_real_text_higher():
    gan, real = tiny("seqgan", critic_rate=0.02), np.tile(np.array([2, 3, 4, 0, 0, 0, 0], np.int32), (32, 1))
    step = compiled(gan.discriminator_step)
    for _ in range(40):
        step({"ids": real})
    assert np.mean(gan.discriminator.score(tf.constant(real))) > 0.8
    assert np.mean(gan.discriminator.score(gan.draw_negatives(64, Noise(1)))) < 0.2
