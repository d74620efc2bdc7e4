"""The papers that change SeqGAN's networks."""

import numpy as np
import pytest
import tensorflow as tf
from helpers import (
    SHAPE,
    TINY,
    assert_near,
    corpus_of,
    every_sequence,
    gradient_of,
    random_ids,
    scramble,
    tiny,
    traced,
    update_of,
)

import zoo
from zoo.data.vectors import adapt, cooccurrences, word_vectors
from zoo.data.vocabulary import TextShape, Vocabulary
from zoo.decoding.choice import Controls
from zoo.decoding.loop import decode
from zoo.families.policy.qugan import QRNN
from zoo.networks.lstm import LSTMGenerator
from zoo.ops.compiling import compiled
from zoo.ops.noise import Noise
from zoo.ops.sequences import live_mask

IDS = tf.constant(random_ids(8))
EVERY = tf.constant(every_sequence(TINY))


def stepped(writer, ids):
    return traced(lambda: decode(writer, tf.zeros(ids.shape), forced=ids, lanes=3).log_probs)()


@pytest.mark.parametrize(
    ("name", "settings"),
    [("trangan", {"layers": 2}), ("qugan", {"width": 3}), ("fggan", {}), ("scratchgan", {})],
)
def test_stepping_equals_the_parallel_pass(name, settings):
    cell = scramble(tiny(name, **settings).generator, 0.3)
    np.testing.assert_allclose(stepped(cell, IDS), traced(cell.log_probs)(IDS), atol=1e-4)


@pytest.mark.parametrize("keep", [-50.0, 50.0])
def test_a_qrnn_that_forgets_all_is_a_gated_convolution_and_one_that_keeps_all_stays_put(keep):
    layer, inputs = (
        scramble(QRNN(3, 2, width=3)),
        np.random.default_rng(0).normal(size=(1, 5, 3)).astype(np.float32),
    )
    layer.gates.bias.assign([0, 0, keep, keep, 0, 0])
    gates = tf.nn.conv1d(
        np.pad(inputs, [(0, 0), (2, 0), (0, 0)]), tf.reshape(layer.gates.kernel, [3, 3, 6]), 1, "VALID"
    )
    expected = tf.tanh(gates[..., :2]) * tf.sigmoid(gates[..., 4:]) * (keep < 0)
    np.testing.assert_allclose(layer.unroll(tf.constant(inputs), tf.ones([1, 5], bool)), expected, atol=1e-5)


def likes_4(ids, **_):
    return tf.reduce_mean(tf.cast(ids == 4, tf.float32), axis=1)


@pytest.mark.full
@pytest.mark.parametrize("name", ["qugan", "fggan"])
def test_strides_and_masks_leave_the_gradient_exact(name):
    gan = tiny(name, TINY, rollouts=1)
    scramble(gan.generator, 0.3)
    if name == "fggan":
        gan.generator.bar_unseen_pairs(np.int32([[2, 4, 0], [4, 4, 3], [3, 2, 2], [4, 0, 0]]))
    gan.discriminator.score = likes_4
    chances = lambda: tf.exp(tf.reduce_sum(gan.policy(EVERY, {}), axis=1))  # noqa: E731
    assert np.sum(chances()) == pytest.approx(1, abs=1e-4)
    exact = gradient_of(lambda: tf.reduce_sum(chances() * likes_4(EVERY)), gan.learners["generator"].weights)
    gan.generator_step = compiled(gan.generator_step)
    assert_near(
        update_of(gan, "generator_step", "generator", {"ids": np.zeros((60_000, 3), np.int32)})[0],
        exact,
        0.05,
    )


def test_fggan_writes_only_pairs_that_it_has_seen_even_when_stored_in_8_bits(counting, tmp_path):
    family = tiny("fggan", corpus=counting)
    zoo.TextGenerator.of(family, counting).save(tmp_path / "model.npz", int8=True)

    def pairs(lines):
        return {pair for line in lines for pair in zip(["", *line], [*line, ""][:6], strict=False)}

    written = [text.split() for text in zoo.load(tmp_path / "model.npz").generate(100, seed=0)]
    assert len(pairs(written)) > 15 and pairs(written) <= pairs(counting.train.samples)
    backwards = tf.constant(counting.vocabulary.encode([["three", "two", "one"]], 6))
    assert np.min(family.generator.log_probs(backwards)) > -10


def test_fggan_is_a_plain_lstm_under_a_guide_of_ones_and_otherwise_reads_the_discriminator():
    gan, plain = tiny("fggan", mask=False), LSTMGenerator(16, 16, **vars(SHAPE))
    cell = scramble(gan.generator, 0.3)
    plain.words, plain.lstm, read = cell.words, cell.lstm, traced(cell.masked_log_probs)
    guided = read(IDS)
    scramble(gan.critic.body, 0.3, seed=1)
    assert not np.allclose(read(IDS), guided, atol=1e-3)
    scramble(cell.gate, 0.0)
    np.testing.assert_allclose(read(IDS), plain.log_probs(IDS), atol=1e-5)


def test_a_family_that_needs_the_words_says_so_and_a_mask_has_a_limit(counting):
    family = zoo.families.FGGAN(counting.shape, preset="smoke")
    family.compile()
    with pytest.raises(zoo.ZooError, match=r"prepare\(corpus\)"):
        family.fit(counting.batches(8))
    with pytest.raises(zoo.ZooError, match="wordpiece"):
        zoo.families.FGGAN(TextShape(40_000, 5), preset="smoke")


def test_vgans_noise_decides_its_greedy_text_and_is_used_again_in_scoring_it():
    cell, rng = scramble(tiny("vgan").generator), np.random.default_rng(0)
    uniform = tf.constant(rng.random((8, cell.noise_size), np.float32)[[0, 0, 1, 2, 3, 4, 5, 6]])
    ids, log_probs, _ = traced(lambda: decode(cell, uniform, Controls(0.0), lanes=8))()
    assert len(np.unique(ids, axis=0)) > 4
    np.testing.assert_array_equal(ids[0], ids[1])
    np.testing.assert_allclose(
        cell.given({"code": cell.code(uniform[:, 7:])}).log_probs(ids), log_probs, atol=1e-4
    )


def test_vgans_bound_lies_below_its_likelihood_and_has_no_kl_where_q_is_p():
    cell, ids = scramble(tiny("vgan", TINY).generator, 0.4), tf.tile(EVERY[20:21], [20_000, 1])
    code, force = Noise(0).normal([20_000, cell.latent]), traced(cell.force)
    exact = np.log(np.exp(force(ids, code, False)[0].numpy().sum(axis=1)).mean())
    log_probs, kl = (x.numpy().sum(axis=1) for x in force(ids, code, True))
    assert kl.min() > 0.1 and np.mean(log_probs - kl) < exact
    cell.posterior.kernel.assign(np.pad(cell.prior.kernel, [(0, 16), (0, 0)]))
    cell.posterior.bias.assign(cell.prior.bias)
    np.testing.assert_allclose(force(ids, code, True)[1], 0, atol=1e-5)


def test_c_seqgans_attention_is_a_distribution_over_real_tokens():
    critic, live = scramble(tiny("c-seqgan").critic), live_mask(IDS)
    shares = critic.body.attention(tf.random.stateless_normal([8, 7, 8], [0, 0]), live).numpy()
    np.testing.assert_allclose(shares.sum(axis=2), 1, atol=1e-6)
    np.testing.assert_array_equal(shares[:, 0] > 0, live)
    np.testing.assert_allclose(critic.logits(tf.where(live, IDS, 5)), critic.logits(IDS), atol=1e-5)


def test_cooccurrences_by_hand():
    found = {(a, b): n for a, b, n in zip(*cooccurrences([[2, 3, 4], [3, 2]], 5), strict=True)}
    assert found == {(2, 3): 2, (3, 2): 2, (3, 4): 1, (4, 3): 1, (2, 4): 0.5, (4, 2): 0.5}


def test_adapted_vectors_follow_the_corpus_as_far_as_their_anchor_lets_them():
    ids = np.int32([[2, 3, 0], [4, 5, 0]] * 200 + [[2, 5, 0], [3, 4, 0]] * 5)
    start = np.random.default_rng(0).normal(0, 0.1, (7, 8)).astype(np.float32)
    free, held = (adapt(start, ids, anchor) for anchor in (0.01, 1e6))
    assert free[2] @ free[3] > free[2] @ free[5] + 1
    np.testing.assert_array_equal(free[6], start[6])
    np.testing.assert_allclose(held, start, atol=1e-4)


VECTORS = "w2 1 0 0\nw3 0.9 0.1 0\nw4 w2 7 7 7\nw4 -1 0 0.2\nother 5 5 5\n"


@pytest.mark.parametrize(
    "text", [VECTORS, "\ufeff4 3\r\n" + VECTORS.replace("\n", " \r\n") + "\r\n", VECTORS.replace(" ", "\t")]
)
def test_both_of_c_seqgans_networks_start_from_a_file_of_vectors(text, tmp_path):
    (tmp_path / "vectors.txt").write_bytes(text.encode())
    gan, without = (
        tiny("c-seqgan", vectors=path, anchor=1e6) for path in (str(tmp_path / "vectors.txt"), "")
    )
    table = gan.generator.words.embedding.numpy()
    np.testing.assert_array_equal(gan.critic.body.embedding, table)
    near, far = (np.linalg.norm(table[2, :3] - table[other, :3]) for other in (3, 4))
    assert near / far == pytest.approx(0.02**0.5 / 4.04**0.5, abs=0.003)
    np.testing.assert_allclose(table[5:], without.generator.words.embedding[5:], atol=1e-4)
    gan.generator.words.embedding.assign(0 * table)
    gan.prepare(corpus_of(SHAPE))  # as after loading
    assert not gan.generator.words.embedding.numpy().any()


@pytest.mark.parametrize(
    ("text", "cause"), [("a 1 2 3\nb 1 2\n", "a word and its numbers"), ("x 1 2\n", "for 0 of")]
)
def test_a_bad_file_of_vectors_is_named(text, cause, tmp_path):
    (tmp_path / "vectors.txt").write_text(text)
    with pytest.raises(zoo.ZooError, match=cause):
        word_vectors(str(tmp_path / "vectors.txt"), Vocabulary("ab"), np.ones((4, 2)))
