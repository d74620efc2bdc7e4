"""The relaxed decode loop, GSGAN, RelGAN and Meta-CoTGAN."""

from dataclasses import replace

import keras
import numpy as np
import pytest
import scipy.special
import tensorflow as tf
from helpers import (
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

from zoo.decoding.loop import relax
from zoo.decoding.relaxation import gumbel_softmax, soft_argmax
from zoo.ops.compiling import compiled
from zoo.ops.noise import Noise

BATCH = {"ids": tf.constant(random_ids(8))}


def test_the_relaxed_rows_have_the_distribution_of_tensorflow_probabilitys():
    import tensorflow_probability as tfp

    logits = tf.tile([[1.0, 0.0, -1.0]], [20_000, 1])
    ours = gumbel_softmax(0.5, Noise(0)).soften(logits, 0)
    theirs = tfp.distributions.RelaxedOneHotCategorical(0.5, logits).sample(seed=(1, 2))
    np.testing.assert_allclose(
        *(np.quantile(x, [0.25, 0.5, 0.75], axis=0) for x in (ours, theirs)), atol=0.015
    )


def test_relaxed_tokens_are_exact_samples_at_any_temperature():
    cell = scramble(tiny("relgan", TINY).generator, 0.3)
    draw = compiled(
        lambda tau: relax(cell, tf.zeros([6000, 3]), gumbel_softmax(tau, Noise(0), fed_back=False))
    )
    soft, hard = draw(tf.constant(5.0)), draw(tf.constant(0.001))
    np.testing.assert_array_equal(soft.ids, hard.ids)
    assert np.max(soft.rows[:, 0], axis=1).mean() < 0.5 < 0.99 < np.max(hard.rows[:, 0], axis=1).mean()
    sentences = every_sequence(TINY)
    shares = (soft.ids.numpy()[:, None] == sentences).all(axis=2).mean(axis=0)
    np.testing.assert_allclose(
        shares, np.exp(np.sum(cell.log_probs(tf.constant(sentences)), axis=1)), atol=0.015
    )


def test_soft_feedback_equals_a_plain_loop_in_value_and_gradient():
    cell = scramble(tiny("gsgan").generator)
    uniform = Noise(0).uniform([3, cell.noise_size])

    def plain():
        state, rows = cell.start(cell.code(uniform[:, 7:])), []
        for position in range(7):
            rows.append(tf.nn.softmax(2 * cell.logits(state, tf.fill([3], position))))
            state = cell.rnn.step(state, rows[-1] @ cell.words.embedding.value)
        return tf.stack(rows, axis=1)

    def ours():
        return relax(cell, uniform, soft_argmax(2.0, ends=False)).rows

    np.testing.assert_allclose(ours(), plain(), atol=1e-5)
    fast, slow = (
        gradient_of(lambda rows=rows: rows()[:, -1, 3], cell.weights) for rows in (traced(ours), plain)
    )
    assert_near(fast, slow, 1e-3)


def test_gsgans_feedback_is_soft_and_relgans_is_hard():
    """Under the same noise, the temperature changes later tokens only where rows are fed back."""
    for name, changes in (("gsgan", True), ("relgan", False)):
        family = tiny(name, **({"tau_steps": 10, "tau_end": 0.1} if name == "gsgan" else {"beta_steps": 10}))
        scramble(family.generator)
        write = traced(lambda family=family: family.fake_text({"ids": random_ids(40)}, Noise(0)).tokens)
        early = write()
        family.learners["generator"].optimizer.iterations.assign(10)
        late = write()
        assert np.max(late[:, 0], axis=1).mean() > np.max(early[:, 0], axis=1).mean() + 0.1
        assert np.any(np.argmax(early, axis=2) != np.argmax(late, axis=2)) == changes


def test_the_schedules_move_inside_one_compiled_function():
    gsgan, relgan = tiny("gsgan"), tiny("relgan")
    read = compiled(lambda: (gsgan.tau(), relgan.beta()))
    for step, expected in {0: (5, 1), 2000: (4.2, 100**0.4), 20_000: (1, 100)}.items():
        for family in (gsgan, relgan):
            family.learners["generator"].optimizer.iterations.assign(step)
        assert list(map(float, read())) == pytest.approx(expected, rel=1e-4)


def test_each_representation_reads_only_its_own_columns():
    panel = scramble(tiny("relgan").discriminator)
    before, table = panel.logits(BATCH["ids"]), panel.critics[0].body.embedding
    table.assign(table + np.eye(8, dtype=np.float32)[2])
    assert before.shape == (8, 4)
    assert np.any(panel.logits(BATCH["ids"]) != before, axis=0).tolist() == [False, True, False, False]


@pytest.mark.full
def test_meta_cotgan_without_its_meta_task_is_relgan():
    updates = [
        update_of(family, "generator_step", "generator", BATCH)[0]
        for family in (tiny("relgan"), tiny("meta-cotgan", meta_weight=0, first_order=True))
    ]
    assert_near(*updates, 1e-2)


def test_the_meta_task_is_the_mediators_kl_after_a_step_of_descent():
    meta, plain, ids = (
        tiny("meta-cotgan", TINY, meta_rate=1, first_order=True),
        tiny("relgan", TINY),
        [[2, 3, 0]] * 8,
    )
    for family in (meta, plain):
        scramble(family.generator, 0.4)
        scramble(family.discriminator, 0.4)
    scramble(meta.mediator, 0.4, seed=1)
    batch, noise = {"ids": tf.constant(ids)}, meta.learners["generator"].noise()
    found = traced(lambda: meta.generator_loss(batch, replace(noise, step=0))[1]["mediator_kl"])()
    plain.compile({"generator": keras.optimizers.SGD(1.0)})
    traced(plain.generator_step)(batch)
    m, g = (
        tf.nn.softmax(cell.words.all_logits(cell.outputs(batch["ids"]))[0])
        for cell in (meta.mediator, plain.generator)
    )
    assert float(found) == pytest.approx(np.sum(scipy.special.rel_entr(m, g)), rel=1e-3)


def test_smoothed_real_rows_hold_only_what_the_generator_could_write():
    rows = (
        tiny("gsgan", TINY, real_smoothing=0.12).real_text({"ids": tf.constant([[2, 0, 0]])}, Noise(0)).tokens
    )
    np.testing.assert_allclose(
        rows[0, :2], [[0, 0, 0.92, 0.04, 0.04], [0.91, 0, 0.03, 0.03, 0.03]], atol=1e-6
    )


@pytest.mark.full
def test_the_meta_gradient_matches_finite_differences():
    family, first = (tiny("meta-cotgan", meta_rate=0.1, first_order=flag, hidden=8) for flag in (False, True))
    for each in (family, first):
        for seed, network in enumerate([each.generator, each.mediator, each.discriminator]):
            scramble(network, 0.5, seed)
    weights = family.generator.weights

    def slope_and_loss(family):
        def both():
            loss, _ = family.generator_loss(BATCH, Noise(0))
            found = tf.gradients(loss, [weight.value for weight in family.generator.weights])
            return list(map(tf.convert_to_tensor, found)), loss

        return traced(both)

    exact, rough = slope_and_loss(family), slope_and_loss(first)
    slopes, rough_slopes = exact()[0], rough()[0]
    second_order = [
        a - b for a, b in zip(slopes, rough_slopes, strict=True)
    ]  # look where the two differ most
    size, start, losses = np.linalg.norm(flat(second_order)), [weight.numpy() for weight in weights], []
    for step in (1e-3, -1e-3):
        for weight, value, direction in zip(weights, start, second_order, strict=True):
            weight.assign(value + step * direction / size)
        losses.append(float(exact()[1]))
    measured = (losses[0] - losses[1]) / 2e-3
    assert flat(slopes) @ flat(second_order) / size == pytest.approx(measured, abs=0.1 * float(size))


def test_the_mediator_begins_as_the_generator_and_then_goes_its_own_way():
    family = tiny("meta-cotgan", mediator_rate=1e-3)
    step = traced(family.mediator_step)
    scramble(family.generator, 0.3)
    pretrained = flat(family.generator.weights)
    step(BATCH)
    scramble(family.generator, 0.3, seed=1)
    step(BATCH)
    assert 0 < np.abs(flat(family.mediator.weights) - pretrained).max() < 3e-3
