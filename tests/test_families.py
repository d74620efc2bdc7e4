"""What every family in the registry must do."""

import re

import keras
import numpy as np
import pytest
import tensorflow as tf
from gpu_fitness import unfit_for_gpu
from helpers import (
    SHAPE,
    assert_near,
    batch_for,
    random_ids,
    runnable,
    scramble,
    slow_unless,
    tied_if_possible,
    tiny,
    traced,
    update_of,
)

import zoo
from zoo.families.registry import FAMILIES, get_family
from zoo.ops.compiling import compiled
from zoo.training.checkpoint import snapshot, variables_of

BATCH = {"ids": random_ids(8)}
ROLES_OF = {
    "mle_step": ["mle"],
    "interleaved_step": ["interleaved"],
    "discriminator_step": ["discriminator"],
    "swap_step": ["discriminator"],
    "mediator_step": ["mediator"],
    "generator_step": ["generator", "worker", "manager", "value", "control", "critic"],
    "critic_step": ["critic"],
    "early_step": [],
    **{f"{role}_step": [role] for role in ("encoder", "decoder", "text_critic", "scorer")},
}
# Settings that a step at `smoke` need not read: the runner's, and those that wait on another setting.
UNREAD = {
    "": {"batch_size", "temperature", "self_bleu", "samples", "critics_every"},
    "maligan": {"rollouts"},
    "textgan": {"ridge", "memory"},
    "agnl": {"teacher_forcing"},
    "sobolev-gan": {"real_blur", "real_blur_steps"},
    "trangan": {"embedding"},
    "textgail": {"embedding"},
}
ONE_OF_EACH_KIND = ("mle", "seqgan", "gsgan", "wgan-gp", "csgan", "latextgan", "vae")


def organs_parts(family, batch):
    ids = tf.constant(batch["ids"])
    return [
        (family._draw, batch),
        (family._complete, ids, tf.constant(0)),
        (family._reinforce, ids, np.zeros(ids.shape, np.float32), batch, {}),
    ]


def unread_settings(name, monkeypatch):
    """A set of the family's settings, from which each one is struck as the family reads it."""
    kind = get_family(name)
    settings = kind.settings_for("smoke", {})
    unread = vars(settings).keys() - kind.unfit.keys()

    def reading(self, field):
        unread.discard(field)
        return object.__getattribute__(self, field)

    monkeypatch.setattr(kind, "settings_for", staticmethod(lambda *_: settings))
    monkeypatch.setattr(type(settings), "__getattribute__", reading)
    return unread


def test_what_a_gpu_cannot_compile_is_found():
    count = tf.Variable(0)

    def step(values):
        inner = tf.while_loop(
            lambda x: x[0] < 1, lambda x: [tf.reshape(tf.numpy_function(np.exp, [x], x.dtype), [2])], [values]
        )
        return inner, tf.where(values > 0), count.assign_add(1)

    assert unfit_for_gpu(traced(step), tf.zeros([2])) == {"PyFunc", "Where", "a variable of int32"}


@pytest.mark.parametrize("name", slow_unless(*ONE_OF_EACH_KIND))
def test_each_step_is_finite_fits_a_gpu_and_moves_its_own_weights_alone(name, monkeypatch):
    """And no setting is ignored."""
    unread = unread_settings(name, monkeypatch)
    family = tiny(name)
    assert family.family_name == name
    turns = {turn.name: turn for phase in family.phases(1) if phase.rounds for turn in phase.turns}
    weights = {key: weight for key, weight in variables_of(family).items() if weight.trainable}
    weights = {key: weight for key, weight in weights.items() if not key.startswith("slow_")}  # copies
    for turn in turns.values():
        before = snapshot(family)
        step, batch = runnable(turn), batch_for(family.shape)
        logs = step(batch)
        parts = [(step, batch)] if not turn.python else organs_parts(family, batch)
        assert not [fault for step, *given in parts for fault in unfit_for_gpu(step, *given)], turn.name
        assert np.isfinite(list(logs.values())).all()
        roles = [family.learners[role] for role in ROLES_OF[turn.name] if role in family.learners]
        own = {
            key for key, weight in weights.items() for role in roles if id(weight) in map(id, role.weights)
        }
        moved = {key for key, weight in weights.items() if (weight.numpy() != before[key]).any()}
        assert moved <= own, turn.name
        # Some losses ignore a shift of the critic's scores, or its head; all else must get a gradient.
        ignored = r"critics\.0\.(bias|kernel|body\.stack\.outer\.1\.bias)$|code_head"
        idle = {key for key in own - moved if not re.search(ignored, key)}
        assert not idle, (turn.name, idle)
    assert unread <= UNREAD[""] | UNREAD.get(name, set())


@pytest.mark.parametrize("name", slow_unless(*ONE_OF_EACH_KIND))
def test_the_seed_decides_the_weights(name):
    first, again, other = (snapshot(tiny(name, seed=seed)) for seed in (1, 1, 2))
    np.testing.assert_equal(first, again)
    assert any((first[key] != other[key]).any() for key in first)


@pytest.mark.parametrize("name", FAMILIES)
def test_stored_names_cover_every_weight(name):
    family = tiny(name, **tied_if_possible(name))
    named = {id(weight) for weight in variables_of(family).values()}
    logs = {id(variable) for mean in family.means.values() for variable in mean.variables}
    assert {id(weight) for weight in family.weights} - logs <= named


@pytest.mark.parametrize("name", slow_unless("mle"))
def test_plain_fit_works_with_stock_callbacks_and_a_saved_model_goes_on_exactly(name, corpus, tmp_path):
    family, path = tiny(name, corpus=corpus), tmp_path / "model.keras"
    callbacks = [
        keras.callbacks.ModelCheckpoint(path),
        keras.callbacks.TerminateOnNaN(),
        keras.callbacks.CSVLogger(tmp_path / "log.csv"),
    ]
    batches = corpus.batches(32)
    validation = batches if "likelihood" in family.generator.abilities else None
    history = family.fit(
        batches, epochs=2, validation_data=validation, callbacks=callbacks, verbose=0
    ).history
    assert family.jit_compile == (name != "organ")
    assert history.keys() == {*family.logged, *["val_nll"] * (validation is not None)}
    assert np.isfinite(list(history.values())).all()
    if name == "mle":  # compiling twice more is slow, and the code under test is shared
        loaded = keras.models.load_model(path)
        for model in (family, loaded):
            model.fit(corpus.batches(32, seed=1), verbose=0)
        np.testing.assert_equal(snapshot(loaded, optimizers=True), snapshot(family, optimizers=True))
    else:
        np.testing.assert_equal(
            snapshot(keras.models.load_model(path), optimizers=True), snapshot(family, optimizers=True)
        )


def test_optimizers_are_given_by_role():
    family = zoo.families.SeqGAN(SHAPE, preset="smoke")
    family.compile({"generator": keras.optimizers.SGD(0.5)})
    assert isinstance(family.learners["generator"].optimizer, keras.optimizers.SGD)
    for wrong in [{"optimizers": {"critic": "sgd"}}, {"optimizer": "adam"}, {"optimizers": "adam"}]:
        with pytest.raises(zoo.ZooError, match="generator, discriminator, mle"):
            family.compile(**wrong)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"rolouts": 2}, "Did you mean 'rollouts'"),
        ({"rollouts": "0"}, "rollouts=0.*greater than 0"),
        ({"mle_rate": "nan"}, "mle_rate=nan"),
        ({"hidden": "wide"}, "hidden=wide.*integer"),
        ({"critic_widths": "2,3"}, "same number"),
        ({"tied": True, "embedding": 64}, "as wide as hidden"),
        ({"minibatch": 10}, "does not fit seqgan: a rollout"),
        ({"self_bleu": 0.5, "temperature": 0.8}, "not both"),
    ],
)
def test_a_bad_setting_is_named(changes, cause):
    with pytest.raises(zoo.ZooError, match=cause):
        get_family("seqgan").settings_for("paper", changes)


def test_the_learning_rate_moves_inside_the_compiled_step():
    family = zoo.families.MLE(SHAPE, preset="smoke", one_cycle=True, mle_epochs=1)
    family.compile(epoch_steps=20)
    step, sizes = compiled(family.mle_step), []
    for _ in range(20):
        before = family.generator.words.bias.numpy()
        step(BATCH)
        sizes.append(np.abs(family.generator.words.bias.numpy() - before).max())
    assert max(sizes) > 10 * max(sizes[0], sizes[-1])


def test_scheduled_sampling_reads_more_of_its_own_tokens_as_it_goes():
    from zoo.ops.noise import Noise

    family, ids = tiny("mle", scheduled_sampling=0.3), random_ids(400)
    mix = compiled(lambda step: family.mix_in_own_tokens(keras.ops.array(ids), Noise(0, step)))
    histories = [mix(keras.ops.array(step)).numpy() for step in (0, 1000, 3000)]
    changed = [(history != ids).mean() for history in histories]
    assert 0 == changed[0] < changed[1] < changed[2]
    np.testing.assert_array_equal(histories[2] == 0, ids == 0)
    plain = tiny("mle").mle_loss({"ids": keras.ops.array(ids)}, Noise(0, 3000))[0]
    assert family.mle_loss({"ids": keras.ops.array(ids)}, Noise(0, 3000))[0] != plain


def test_mixed_precision_rounds_the_products_of_training_alone():
    plain, mixed = tiny("mle"), tiny("mle", precision="bfloat16")
    for family in (plain, mixed):
        scramble(family.generator)
    np.testing.assert_array_equal(*(family({"ids": tf.constant(BATCH["ids"])}) for family in (plain, mixed)))
    exact, rounded = (update_of(family, "train_step", "mle", BATCH)[0] for family in (plain, mixed))
    assert (exact != rounded).any()
    assert_near(rounded, exact, 0.03)
    assert {weight.dtype for weight in mixed.weights} == {"float32"}


@pytest.mark.full
@pytest.mark.parametrize("name", ["leakgan", "relgan", "wgan-gp", "trangan", "vae"])
def test_a_compiled_step_runs_in_mixed_precision(name):
    family = tiny(name, precision="bfloat16")
    step = compiled(family.train_step)
    assert np.isfinite(list(step(BATCH).values())).all()
    assert "DT_BFLOAT16" in str(step.get_concrete_function(BATCH).graph.as_graph_def())
