"""Gradient penalties, and WGAN-GP, Sobolev GAN, AltGAN and AGNL."""

import numpy as np
import pytest
import tensorflow as tf
from helpers import SHAPE, random_ids, scramble, tiny, traced

import zoo
from zoo.data.vocabulary import TextShape
from zoo.losses.adversarial import LOSSES, gradient_penalty, sobolev_constraint
from zoo.networks.critic import Text
from zoo.ops.compiling import compiled
from zoo.ops.derivatives import differentiate
from zoo.ops.noise import Noise
from zoo.ops.packing import twice_differentiable

BATCH = {"ids": tf.constant(random_ids(64))}


@pytest.mark.parametrize(
    ("name", "critic", "generator"),
    [  # for a real logit of 2 and a fake one of -1; softplus gives 0.1269, 0.3133, 1.3133, 0.0486 and 3.0486
        ("standard", (0.1269 + 0.3133) / 2, 1.3133),
        ("logit", (0.1269 + 0.3133) / 2, 1),
        ("relativistic", 0.0486, 3.0486),
        ("least_squares", 1, 2),
        ("wasserstein", -3, 1),
    ],
)
def test_the_losses_by_hand(name, critic, generator):
    found = [float(loss(tf.constant([2.0]), tf.constant([-1.0]))) for loss in LOSSES[name]]
    assert found == pytest.approx([critic, generator], abs=1e-4)


def test_the_sobolev_constraint_binds_only_the_mean():
    squares = tf.constant([0.0, 2.0])
    assert sobolev_constraint(squares) == 0
    assert float(gradient_penalty(squares)) == pytest.approx((1 + (2**0.5 - 1) ** 2) / 2, abs=1e-5)


def linear(name, **changes):
    """A family whose critic is linear, and the squared norm of that critic's weights on one-hots."""
    family = tiny(name, **changes)
    (critic,) = scramble(family.discriminator, 0.3).critics
    for weight in critic.body.blocks.weights:
        weight.assign(0 * weight)
    return family, np.sum((critic.kernel.numpy().reshape(7, -1) @ critic.body.embedding.numpy().T) ** 2)


def test_a_linear_critic_pays_exactly_its_penalty_and_a_flat_one_stays_finite():
    family, squared = linear("wgan-gp")
    texts = family.real_text(BATCH, Noise(0)), family.fake_text(BATCH, Noise(0))
    loss, logs = family.critic_loss(*texts, Noise(0))
    assert float(loss - logs["critic_loss"]) == pytest.approx(10 * (squared**0.5 - 1) ** 2, rel=1e-4)
    family.discriminator.critics[0].kernel.assign(np.zeros(56))
    assert float(traced(family.discriminator_step)(BATCH)["penalty"]) == pytest.approx(1, abs=1e-4)
    assert all(np.isfinite(weight).all() for weight in family.discriminator.weights)


@pytest.mark.parametrize("name", ["wgan-gp", "altgan", "relgan"])
def test_slopes_equal_the_gradient_with_respect_to_the_rows(name):
    (critic,) = scramble(tiny(name).discriminator, 0.4).critics
    text = Text(tf.nn.softmax(Noise(0).normal([3, 7, 9])), tf.range(7) < [[7], [4], [1]])
    with twice_differentiable(), tf.GradientTape() as tape:
        tape.watch(text.tokens)
        scores = tf.reduce_mean(critic.logits(text), axis=1)
    expected = np.sum(tape.gradient(scores, text.tokens) ** 2, axis=(1, 2))
    np.testing.assert_allclose(critic.squared_slopes(critic.embed(text)), expected, rtol=1e-3)


def test_the_penalty_is_taken_between_each_real_text_and_its_sample():
    family = tiny("wgan-gp")
    (critic,) = family.discriminator.critics
    real, fake = family.real_text(BATCH, Noise(0)), family.fake_text(BATCH, Noise(0))
    start, end = (critic.embed(text).tokens.numpy().reshape(64, -1) for text in (real, fake))
    point = family.points(critic, real, fake, Noise(0)).tokens.numpy().reshape(64, -1)
    shares = np.sum((point - start) * (end - start), axis=1) / np.sum((end - start) ** 2, axis=1)
    np.testing.assert_allclose(point, start + shares[:, None] * (end - start), atol=1e-5)
    assert 0 <= shares.min() < 0.1 < 0.9 < shares.max() <= 1


def test_a_second_derivative_through_a_loop_uses_no_nested_tapes():
    """They wrap the loop in a call of this name, and XLA then compiles the step again each time."""
    family = tiny("altgan")
    step = compiled(family.discriminator_step)
    graph = step.get_concrete_function(BATCH).graph
    assert "cflow_gradient_wrapper" not in str(
        [function.signature.name for function in graph.as_graph_def().library.function]
    )


@pytest.mark.parametrize("settings", [{}, {"measure": "mixture", "real_blur": 1.5}])
def test_the_multiplier_moves_by_rho_times_the_constraint(settings):
    family, squared = linear("sobolev-gan", rho=0.25, **settings)
    family.multiplier.assign(2.0)
    texts = family.real_text(BATCH, Noise(0)), family.fake_text(BATCH, Noise(0))
    loss, logs = family.critic_loss(*texts, Noise(0))
    assert float(loss - logs["critic_loss"]) == pytest.approx(
        2 * (squared - 1) + (squared - 1) ** 2 / 8, rel=1e-4
    )
    traced(family.discriminator_step)(BATCH)
    assert float(family.multiplier) == pytest.approx(2 + 0.25 * (squared - 1), rel=1e-4)


def test_sobolevs_mixture_is_blurred_real_text_and_samples():
    family = tiny("sobolev-gan", measure="mixture", real_blur=2, real_blur_steps=10, critic_hidden=9)
    (critic,) = family.discriminator.critics
    critic.body.embedding.assign(np.eye(9))
    real, fake = family.real_text(BATCH, Noise(0)), family.fake_text(BATCH, Noise(0))
    blurred, samples = tf.split(family.points(critic, real, fake, Noise(0, 5)).tokens, 2)
    assert np.std(blurred - tf.one_hot(real.tokens, 9)) == pytest.approx(1, rel=0.05)
    np.testing.assert_allclose(samples, fake.tokens, atol=1e-6)


def test_the_penaltys_gradient_through_a_loop_matches_finite_differences():
    family = tiny("altgan", stage_iterations=0)
    weight = scramble(family.discriminator, 0.4).critics[0].body.rnn.recurrent_kernel
    texts = family.real_text(BATCH, Noise(0)), family.fake_text(BATCH, Noise(0))
    both = traced(
        lambda: differentiate(lambda: family.constraint(*texts, tf.ones([1, 1]), Noise(0)), weight.value)[::2]
    )
    slope, start, values = both()[1].numpy(), weight.numpy(), []
    for step in (0.01, -0.01):
        weight.assign(start + step * slope / np.linalg.norm(slope))
        values.append(float(both()[0]))
    assert (values[0] - values[1]) / 0.02 == pytest.approx(np.linalg.norm(slope), rel=0.01)


def test_a_curriculum_always_reaches_the_whole_length():
    family = tiny("agnl", network="lstm", stage_iterations=1000, iterations=70)
    for step, limit in {0: 1, 25: 3, 69: 7}.items():
        family.learners["generator"].optimizer.iterations.assign(step)
        assert set(np.sum(family.real_text(BATCH, Noise(0)).live, axis=1)) == {limit}


def test_agnls_teacher_forced_rows_read_the_real_tokens_before_them():
    family = tiny("agnl", network="lstm", teacher_forcing=True)
    changed = {"ids": tf.where(tf.range(7) == 2, 1, BATCH["ids"])}
    first, second = (family.fake_text(batch, Noise(0)).tokens for batch in (BATCH, changed))
    assert np.any(first != second, axis=(0, 2)).tolist() == [False] * 3 + [True] * 4


def test_weights_are_clipped_when_asked():
    family = tiny("agnl", penalty=0, weight_clip=0.01)
    traced(family.discriminator_step)(BATCH)
    assert float(max(np.abs(weight).max() for weight in family.critic_weights())) == pytest.approx(0.01)


def test_altgans_samples_are_real_but_for_their_last_row_and_grow_by_stages():
    family = tiny("altgan", stage_iterations=10, iterations=100)
    write = traced(lambda: (family.real_text(BATCH, Noise(0)), family.fake_text(BATCH, Noise(0))))
    for step, limit in {0: 1, 35: 4, 1000: 7}.items():
        family.learners["generator"].optimizer.iterations.assign(step)
        real, fake = write()
        lengths = np.sum(real.live, axis=1)
        assert set(lengths) == set(range(1, limit + 1))
        np.testing.assert_array_equal(real.live, fake.live)
        differs = np.any(fake.tokens != tf.one_hot(real.tokens, 9), axis=2)
        np.testing.assert_array_equal(differs, np.arange(7) == lengths[:, None] - 1)


def test_altgans_aids_can_be_turned_off():
    family = tiny("altgan", stage_iterations=0, variable_length=False, teacher_helping=False)
    fake = traced(lambda: family.fake_text(BATCH, Noise(0)))()
    assert np.all(fake.live)
    assert np.max(fake.tokens) < 1


@pytest.mark.parametrize("network", ["cnn", "lstm"])
def test_agnl_writes_the_argmax_of_the_rows_that_its_critic_reads(network):
    from zoo.decoding.choice import Controls
    from zoo.decoding.loop import decode

    family = tiny("agnl", TextShape(9, 7, min_length=7), network=network)
    cell = scramble(family.generator)
    uniform = Noise(0).fork("code").uniform([64, cell.noise_size])
    rows = family.fake_text(BATCH, Noise(0)).tokens
    np.testing.assert_array_equal(decode(cell, uniform, Controls(0.0)).ids, np.argmax(rows, axis=2))


def test_codes_are_standard_normal():
    cell = tiny("wgan-gp", latent=3).generator
    code = cell.code(Noise(0).uniform([20_000, cell.code_noise])).numpy()
    np.testing.assert_allclose(np.cov(code.T), np.eye(3), atol=0.04)
    assert np.mean(code > 1.645) == pytest.approx(0.05, abs=0.004)


@pytest.mark.parametrize("network", ["cnn", pytest.param("lstm", marks=pytest.mark.full)])
def test_an_attribute_that_fixes_the_last_token_flips_it(network):
    labels = np.arange(32, dtype=np.int32) % 2
    batch = {"ids": np.stack([0 * labels + 4, 2 + labels], axis=1), "label": labels}
    rates = {"generator_rate": 3e-3, "critic_rate": 3e-3}
    family = tiny("agnl", TextShape(5, 2, classes=2), network=network, labels=True, **rates)
    critic, generator = compiled(family.discriminator_step), compiled(family.generator_step)
    for _ in range(300):
        for step in (critic, critic, critic, generator):
            step(batch)
    for wanted in (labels, 1 - labels):
        rows = family.fake_text(batch | {"label": wanted}, Noise(0)).tokens
        assert np.mean(np.argmax(rows[:, 1], axis=1) == 2 + wanted) > 0.9


def test_attributes_need_labels():
    with pytest.raises(zoo.ZooError, match="--label-column"):
        tiny("agnl", SHAPE, labels=True)
