"""ORGAN's rewards, the user's own objective, and the data that it comes with."""

import json

import numpy as np
import pytest
import tensorflow as tf
from helpers import (
    SHAPE,
    TINY,
    assert_near,
    corpus_of,
    every_sequence,
    flat,
    gradient_of,
    needs_corpora,
    python,
    scramble,
    tiny,
)

import zoo
from zoo.data.melodies import pitches, signature
from zoo.data.molecules import Chemist
from zoo.families.policy.organ import uniqueness
from zoo.metrics.objectives import OBJECTIVES, Objective


def test_copies_share_their_objective():
    # The first batch has 3 distinct texts among 4, and the second has 1.
    found = uniqueness(np.array([[7, 7], [7, 7], [1, 7], [2, 7]]))
    np.testing.assert_allclose(found, [[3 / 8, 1 / 16], [3 / 8, 1 / 16], [3 / 4, 1 / 16], [3 / 4, 1 / 16]])
    gan = tiny("organ", TINY)
    gan.objective = lambda text: 0.5
    gan.prepare(corpus_of(TINY))
    np.testing.assert_allclose(
        gan.merits(np.int32([[[2, 3, 0]], [[2, 3, 0]], [[2, 0, 0]]]))[:, 0], [1 / 6, 1 / 6, 1 / 3]
    )


def test_the_update_is_the_exact_gradient_of_the_blend():
    gan, every = (
        tiny("organ", TINY, critic_share=0.25, penalise_copies=False, baseline=True),
        every_sequence(TINY),
    )
    scramble(gan.generator, 0.3)
    gan.objective, gan.discriminator.score = (
        lambda text: text.endswith("w4"),
        lambda ids: tf.cast(ids[:, 0] == 2, "float32"),
    )
    gan.prepare(corpus_of(TINY))
    gan.compile({"generator": "sgd"})
    blend = np.float32([0.25 * (row[0] == 2) + 0.75 * (row[row > 0][-1] == 4) for row in every])
    log_probs = lambda: tf.reduce_sum(gan.generator.log_probs(tf.constant(every)), axis=1)  # noqa: E731
    exact = gradient_of(lambda: tf.reduce_sum(tf.exp(log_probs()) * blend), gan.generator.weights)
    before = flat(gan.generator.weights)
    gan.generator_step({"ids": np.zeros((40_000, 3), np.int32)})
    assert_near((flat(gan.generator.weights) - before) / 0.01, exact, 0.05)


def test_pg_bleu_trains_no_discriminator_and_pays_for_the_training_texts_ngrams(counting):
    gan = tiny("organ", corpus=counting, critic_share=0.0)
    assert {turn.name for phase in gan.phases(1) for turn in phase.turns} == {"mle_step", "generator_step"}
    real, poor = gan.judge.of_texts(["two three four five", "five four three two"])
    assert (real, poor) == pytest.approx((1, (0.1 / 3 * 0.1 / 2 * 0.1) ** 0.25))


@pytest.mark.parametrize(
    ("reward", "cause"),
    [
        (len, r"builtins:len must give a number from 0 to 1, and gave \d+ for '"),
        (lambda text: float("nan"), "gave nan"),
        (lambda text: None, "gave None"),
        (lambda text: 1 / len(text.split()[1]), "failed on .*IndexError"),
        ("no_such_module:f", "Cannot load no_such_module"),
        ("steps", "failed on"),
        ("druglikeness", "--tokenizer smiles"),
        ("blue", "Did you mean 'bleu'"),
        (0.5, "a function or a name"),
    ],
)
def test_a_bad_reward_is_refused_before_anything_is_written(reward, cause, counting, tmp_path):
    with pytest.raises(zoo.ZooError, match=cause):
        zoo.train("organ", counting, reward=reward, preset="smoke", out=tmp_path / "run")
    assert not list(tmp_path.iterdir())


def test_two_functions_of_one_name_have_different_checksums_and_a_noisy_one_keeps_its_own(counting):
    def liking(word):
        return lambda text: word in text

    functions = [liking("ten"), liking("two"), liking("ten"), *[lambda text: np.random.random()] * 2]
    ten, two, again, noisy, same = (Objective("mine", function, counting).checksum for function in functions)
    assert ten == again != two != noisy == same


def test_only_organ_takes_a_reward_and_a_stored_name_is_never_imported(counting):
    with pytest.raises(zoo.ZooError, match="organ and fcgan do"):
        zoo.train("seqgan", counting, reward="bleu")
    loaded = zoo.families.ORGAN.from_config(tiny("organ").get_config() | {"reward": "builtins:bool"})
    with pytest.raises(zoo.ZooError, match="--reward MODULE:FUNCTION"):
        loaded.prepare(corpus_of(SHAPE))


@pytest.mark.full
def test_a_function_in_the_present_folder_is_raised_from_the_command_line(
    counting_file, tmp_path, monkeypatch
):
    (tmp_path / "mine.py").write_text("def has_ten(text):\n    return 'ten' in text\n")
    monkeypatch.chdir(tmp_path)
    settings = [
        f"--set={pair}"
        for pair in ("iterations=40", "mle_epochs=8", "baseline=true", "penalise_copies=false")
    ]
    options = ["--data", counting_file, "--preset", "smoke", "--out", "run", *settings]
    done = python("-P", "-m", "zoo", "train", "organ", "--reward", "mine:has_ten", *options)
    assert done.returncode == 0, done.stderr
    results = json.loads((tmp_path / "run/metrics.json").read_bytes())
    assert results["before"]["scores"]["objective"] < 0.3 < 0.7 < results["scores"]["objective"]


def test_the_built_in_objectives_on_known_molecules_and_melodies():
    aspirin = "CC(=O)Oc1ccccc1C(=O)O"  # its QED is 0.55, and Crippen's log P 1.31
    assert OBJECTIVES["druglikeness"](aspirin) == pytest.approx(0.55, abs=0.01)
    assert OBJECTIVES["solubility"](aspirin) == pytest.approx(3.31 / 8, abs=0.001)
    assert (
        OBJECTIVES["synthesizability"](aspirin)
        > 0.9
        > 0.5
        > OBJECTIVES["synthesizability"]("OC12CC(C1)C1CC2O1")
    )
    assert OBJECTIVES["druglikeness"]("C1CC") == OBJECTIVES["druglikeness"]("CCO (") == 0
    assert [OBJECTIVES[name]("60 62 63 70 70") for name in ("steps", "tonality")] == [2 / 4, 1 / 4]
    assert Chemist().judge(["CCO", "OCC", "C(C", "N"]) == {"valid": 3 / 4, "valid_distinct": 2 / 4}


def test_abc_notes_by_hand():
    assert (signature("A"), signature("Gm"), signature("Bb")) == (
        {"F": 1, "C": 1, "G": 1},
        *[{"B": -1, "E": -1}] * 2,
    )
    tune = 'X: 1\nT:Fade\n% a b c\nK:G\n"Am"C,2 F/2 =ff|f !trill!{g}^c\'z [CE]|[1 _B:|[2 B||\nK:F\nB-|B B'
    assert pitches(tune) == [48, 66, 77, 77, 78, 85, 64, 70, 71, 70, 70]


@needs_corpora
def test_the_molecules_are_valid_and_the_melodies_are_runs_of_32_notes():
    molecules, melodies = map(zoo.load_corpus, ["qm9", "nottingham"])
    assert molecules.judge.judge(molecules.test.samples)["valid"] == 1
    assert (melodies.shape.min_length, melodies.shape.max_length) == (32, 32)
    assert not {*melodies.test.samples} & {*melodies.train.samples}
    assert 0.3 < Objective("steps", None, melodies).of_ids(melodies.arrays(melodies.test)["ids"]).mean() < 0.6
