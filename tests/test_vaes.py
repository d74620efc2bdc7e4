"""The variational autoencoders: their posteriors, their decoders and their measures."""

import math

import numpy as np
import pytest
import tensorflow as tf
from helpers import TINY, every_sequence, gradient_of, random_ids, scramble, tiny, traced

from zoo.data.vocabulary import END, UNKNOWN, TextShape
from zoo.decoding.loop import decode
from zoo.families.autoencoding import hide_words
from zoo.families.latent.vmf_vae import VonMisesFisher
from zoo.networks.variational import Gaussian
from zoo.ops.compiling import compiled
from zoo.ops.noise import Noise
from zoo.ops.sequences import live_mask

IDS = tf.constant(random_ids(8))
BATCH = {"ids": IDS}


def codes(cell, seed=0):
    return Noise(seed).normal([8, cell.code_width])


def test_the_gaussian_kl_is_the_formula_and_the_mean_log_ratio():
    parameters = tf.tile([[1.0, -2.0, math.log(4), 0.0]], [50_000, 1])
    # (1 + 4 - 1 - log 4) / 2 + (4 + 1 - 1 - 0) / 2
    exact, posterior = 4 - math.log(2), Gaussian()
    assert float(posterior.kl(parameters)[0]) == pytest.approx(exact, rel=1e-5)
    ratios = posterior.log_ratio(parameters, posterior.draw(parameters, Noise(0)))
    assert np.mean(ratios) == pytest.approx(exact, abs=0.05)


def test_the_loss_is_the_summed_reconstruction_and_beta_times_the_kl():
    family, noise = tiny("vae", word_dropout=0.0, annealing="linear", kl_steps=10), Noise(0, 3)
    cell = scramble(family.generator)
    mean, log_variance = np.split(cell.summary(IDS), 2, axis=1)
    code = mean + np.exp(log_variance / 2) * noise.fork("code").normal(mean.shape)
    kl = np.mean(np.sum(mean**2 + np.exp(log_variance) - 1 - log_variance, axis=1) / 2)
    reconstruction = -np.sum(cell.log_probs_given(code, IDS)) / 8
    loss, logs = family.mle_loss(BATCH, noise)
    assert float(loss) == pytest.approx(reconstruction + 0.3 * kl, rel=1e-4)
    assert float(logs["nll"]) == pytest.approx((reconstruction + kl) * 8 / np.sum(live_mask(IDS)), rel=1e-4)
    free = tiny("vae", word_dropout=0.0, kl_steps=0, free_bits=1000.0)
    free.generator.set_weights(cell.get_weights())
    assert float(free.mle_loss(BATCH, noise)[0]) == pytest.approx(reconstruction + 1000, rel=1e-5)


@pytest.mark.parametrize(
    ("changes", "betas"),
    [
        ({"kl_steps": 0}, [1, 1, 1, 1]),
        ({"kl_steps": 100, "annealing": "linear", "kl_start": 0.2, "kl_delay": 25}, [0.2, 0.2, 0.4, 1]),
        ({"kl_steps": 100}, [0, 0.5 - 0.5 * math.tanh(1.5) / math.tanh(3), 0.5, 1]),
    ],
)
def test_beta_follows_its_schedule(changes, betas):
    family = tiny("vae", **changes)
    assert [float(family.beta(step)) for step in (0, 25, 50, 500)] == pytest.approx(betas, abs=1e-6)


def test_a_short_run_still_ends_on_the_bound_and_one_from_a_trained_model_starts_there():
    family = tiny("vae", annealing="linear", kl_steps=1000, mle_epochs=10)
    family.compile(epoch_steps=8)
    assert [float(family.beta(step)) for step in (0, 30, 60)] == pytest.approx([0, 0.5, 1])
    assert float(tiny("vae", **family.after_init).beta(0)) == 1


def test_word_dropout_hides_inputs_and_leaves_the_targets():
    many = tf.constant(random_ids(2000))
    hidden = hide_words(many, 0.3, Noise(0)).numpy()
    assert np.mean(hidden[many != END] == UNKNOWN) == pytest.approx(0.3, abs=0.02)
    np.testing.assert_array_equal(hidden == END, many == END)

    # With every input hidden, the last token's chances are the same after any prefix.
    family = tiny("vae", TINY, word_dropout=1.0)
    ids = tf.constant(every_sequence(TINY)[-27:])
    code = tf.ones([27, 8])
    last = scramble(family.generator).log_probs_given(code, ids).numpy()[:, 2].reshape(9, 3)
    np.testing.assert_allclose(last, np.tile(last[0], (9, 1)), atol=1e-5)
    assert len(set(last[0])) == 3
    stepped = decode(family.generator.given({"code": code}), tf.zeros([27, 3]), forced=ids, lanes=27)
    np.testing.assert_allclose(stepped.log_probs[:, 2], last.ravel(), atol=1e-5)
    losses = [tiny("vae", word_dropout=share).mle_loss(BATCH, Noise(0))[0] for share in (0.0, 0.5)]
    assert losses[0] != losses[1]


def test_importance_weighting_lifts_the_bound_to_the_likelihood():
    """With a code of one number, the likelihood is an integral over a grid."""
    cell = tiny("skip-vae", TINY, latent=1).generator
    scramble(cell.decoder, 0.4)
    cell.encoder.head.bias.assign([0.5, 1.0])  # wide, so that the weights have no heavy tail
    grid, ids = np.linspace(-10, 10, 201, dtype=np.float32), every_sequence(TINY)[::5]
    rows = cell.log_probs_given(tf.constant(np.repeat(grid, 8)[:, None]), tf.constant(np.tile(ids, (201, 1))))
    given = np.sum(rows, axis=1).reshape(201, 8)
    exact = np.log(np.exp(given.T - grid**2 / 2).sum(axis=1) * 0.1 / math.sqrt(2 * math.pi))
    mean, log_variance = np.split(cell.summary(tf.constant(ids)), 2, axis=1)
    q = np.exp(-((grid - mean) ** 2) / 2 / np.exp(log_variance))
    kl = (mean**2 + np.exp(log_variance) - 1 - log_variance)[:, 0] / 2
    bound = np.sum(q * given.T, axis=1) / q.sum(axis=1) - kl
    assert np.mean(exact - bound) > 0.5
    np.testing.assert_allclose(bound + compiled(cell.slack)(tf.constant(ids), 20_000), exact, atol=0.1)
    draws = np.sum(compiled(cell.log_probs)(tf.constant(np.tile(ids, (20_000, 1)))), axis=1).reshape(-1, 8)
    np.testing.assert_allclose(draws.mean(axis=0), bound, atol=0.1)


def test_the_dilated_decoder_sees_its_receptive_field_and_no_more():
    shape = TextShape(vocabulary_size=9, max_length=20)
    cell = scramble(tiny("dilated-vae", shape, dilations=(1, 2, 4)).generator, 0.3)
    ids = np.full((21, 20), 2, np.int32)
    ids[np.arange(20), np.arange(20)] = 3  # the last row is unchanged
    outputs = cell.outputs(tf.ones([21, 8]), tf.constant(ids), None).numpy()[:, 18]
    assert np.flatnonzero(np.abs(outputs - outputs[-1]).max(axis=1) > 1e-7).tolist() == list(
        range(18 - 15, 18)
    )


def test_the_hybrids_auxiliary_loss_reads_no_history_and_is_no_part_of_the_bound():
    off, on = (tiny("hybrid-vae", auxiliary_weight=weight, kl_steps=0) for weight in (0.0, 0.5))
    (bound, logs), (loss, more) = (family.mle_loss(BATCH, Noise(0)) for family in (off, on))
    assert float(bound) == pytest.approx(float(logs["nll"]) * np.sum(live_mask(IDS)) / 8, rel=1e-5)
    assert float(more["nll"]) == float(logs["nll"])
    assert float(loss) == pytest.approx(float(bound + 0.5 * more["auxiliary_loss"]), rel=1e-5)
    decoder = on.generator.decoder

    def slope(weights):
        return gradient_of(lambda: on.auxiliary_loss(codes(on.generator), IDS)[0], weights)

    assert slope(decoder.expand.weights).any()
    assert not slope([*decoder.lstm.weights, *decoder.words.weights]).any()


def test_the_hybrids_layers_are_strided_and_transposed_convolutions():
    cell = scramble(tiny("hybrid-vae", channels=(6,), features=5).generator)
    encoder, expand, full = cell.encoder, cell.decoder.expand, tf.fill([8, 7], 2)
    embedded, (dense,), (norm,) = Noise(0).normal([8, 7, 16]), encoder.dense, encoder.norms
    padded = tf.pad(embedded, [[0, 0], [1, 1], [0, 0]])
    values = tf.nn.conv1d(padded, tf.reshape(dense.kernel, [3, 16, 6]), 2, "VALID") + dense.bias
    expected = encoder.head.apply(tf.reshape(tf.nn.relu(norm.apply(values)), [8, -1]))
    np.testing.assert_allclose(encoder.read(embedded, full), expected, atol=1e-4)

    (dense,), (norm,) = expand.dense, expand.norms
    dense.bias.assign(tf.zeros_like(dense.bias))
    cells = tf.reshape(tf.nn.relu(expand.first.apply(codes(cell))), [8, 4, 6])
    kernel = tf.transpose(tf.reshape(dense.kernel, [6, 3, 5]), [1, 2, 0])
    expected = tf.nn.relu(norm.apply(tf.nn.conv1d_transpose(cells, kernel, [8, 9, 5], 2, "VALID")[:, :8]))
    np.testing.assert_allclose(expand.apply(codes(cell)), expected, atol=1e-4)


def test_refinement_is_descent_with_momentum_on_each_sentences_loss():
    cell = scramble(tiny("sa-vae", refinements=2, refinement_rate=0.02).generator, 0.4)
    start, noise = cell.summary(IDS), Noise(0)

    def slope(parameters, step):
        with tf.GradientTape() as tape:
            tape.watch(parameters)
            losses, _ = cell.losses(parameters, IDS, 0.5, noise.fork(step))
        found = tape.gradient(losses, parameters).numpy()
        return found * np.minimum(1, 5 / np.linalg.norm(found, axis=1, keepdims=True))

    first = slope(start, "0")
    middle = start - 0.02 * first
    expected = middle - 0.02 * (0.5 * first + slope(middle, "1"))
    np.testing.assert_allclose(cell.refine(start, IDS, 0.5, noise), expected, atol=1e-5)
    before, after = (cell.losses(place, IDS, 0.5, noise.fork("0"))[0] for place in (start, middle))
    assert np.all(after < before)
    assert not np.allclose(cell.spread(IDS)[0], cell.posterior.kl(start))
    plain = tiny("sa-vae", refinements=0).generator
    np.testing.assert_array_equal(plain.infer(IDS), plain.summary(IDS))


def test_the_encoders_gradient_passes_through_the_refinement():
    family = tiny("sa-vae", refinement_rate=0.5, dropout=0.0, kl_steps=0, skip=True)
    bias = scramble(family.generator, 0.3).encoder.head.bias
    loss = traced(lambda: (value := family.mle_loss(BATCH, Noise(0))[0], tf.gradients(value, bias.value)[0]))
    slope, start = loss()[1].numpy(), bias.numpy()

    def at(shift):
        bias.assign(start + shift)
        return float(loss()[0])

    np.testing.assert_allclose(slope, [(at(row) - at(-row)) / 0.02 for row in 0.01 * np.eye(16)], atol=0.01)


def test_skip_connections_carry_the_code_past_the_lstm():
    skipping, base = scramble(tiny("skip-vae").generator), tiny("sa-vae", refinements=0).generator
    decoder = skipping.decoder
    base.decoder.set_weights(decoder.get_weights()[:-2])
    skips = decoder.skip.get_weights()
    decoder.skip.set_weights([0 * weight for weight in skips])
    np.testing.assert_allclose(
        *(cell.log_probs_given(codes(cell), IDS) for cell in (skipping, base)), atol=1e-5
    )
    decoder.skip.set_weights(skips)
    for cell, depends in [(skipping, True), (base, False)]:
        for weight in cell.decoder.lstm.weights:
            weight.assign(tf.zeros_like(weight))
        assert (
            np.any(cell.log_probs_given(codes(cell), IDS) != cell.log_probs_given(codes(cell, 1), IDS))
            == depends
        )


@pytest.mark.parametrize("k", [0.5, 10.0, 80.0])
def test_the_von_mises_fisher_in_three_dimensions_has_its_closed_forms(k):
    posterior, parameters = VonMisesFisher(3, k), tf.tile([[3.0, 0.0, 4.0]], [40_000, 1])
    drawn, cosine = posterior.draw(parameters, Noise(0)), 1 / math.tanh(k) - 1 / k
    np.testing.assert_allclose(np.linalg.norm(drawn, axis=1), 1, rtol=1e-4)
    np.testing.assert_allclose(np.mean(drawn, axis=0), cosine * np.array([0.6, 0, 0.8]), atol=0.01)
    exact = k / math.tanh(k) - 1 + math.log(k / math.sinh(k))
    assert float(posterior.kl(parameters)[0]) == pytest.approx(exact, rel=1e-4)
    assert np.mean(posterior.log_ratio(parameters, drawn)) == pytest.approx(exact, abs=0.02)


def test_the_von_mises_fisher_at_the_papers_size_agrees_with_bessels_series():
    def bessel(order, k):
        return sum(
            math.exp((2 * m + order) * math.log(k / 2) - math.lgamma(m + 1) - math.lgamma(m + order + 1))
            for m in range(300)
        )

    posterior, cosine = VonMisesFisher(50, 80.0), bessel(25, 80) / bessel(24, 80)
    assert posterior.cosines.mean() == pytest.approx(cosine, abs=1e-3)
    exact = 80 * cosine + 24 * math.log(40) - math.log(bessel(24, 80)) - math.lgamma(25)
    assert posterior.constants[0] == pytest.approx(exact, rel=1e-4)
