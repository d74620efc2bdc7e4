"""Generators that take a label, a source or keywords: their probabilities, promises and exports."""

import dataclasses
import json

import numpy as np
import onnxruntime
import pytest
import tensorflow as tf
from helpers import (
    CONDITIONAL_KINDS,
    LABELLED,
    TINY,
    counting_table,
    every_sequence,
    python,
    random_ids,
    scramble,
    slow_unless,
    tiny,
    traced,
)

import zoo
from zoo.data.vocabulary import END, FREE
from zoo.decoding.choice import Controls
from zoo.errors import ZooWarning
from zoo.families.conditional.bfgan import left_half, turned
from zoo.families.registry import FAMILIES
from zoo.metrics.trial import Reference, Trial
from zoo.models.requests import request
from zoo.models.scoring import score_model
from zoo.ops.sequences import lengths_of

EVERY = every_sequence(TINY)
SMALL = dataclasses.replace(TINY, classes=2, source_length=3)


def cell_of(name, shape=SMALL):
    return scramble(tiny(name, shape).generator)


@pytest.mark.parametrize("name", ["cdgan", "fagan", "c-sentigan"])
def test_teacher_forcing_equals_stepping_and_each_condition_counts(name):
    cell, rows = cell_of(name), len(EVERY)

    @traced
    def both(label, source):
        given = {"label": tf.fill([rows], label), "source": tf.tile(source[None], [rows, 1])}
        stepped = cell.respond(tf.zeros([rows, cell.noise_size]), Controls(), EVERY, given, lanes=8).log_probs
        return cell.given(given).log_probs(tf.constant(EVERY)), stepped

    found = []
    for label, source in [(0, [2, 3, END]), (1, [2, 3, END]), (0, [3, 2, END])]:
        forced, stepped = both(tf.constant(label), tf.constant(source))
        np.testing.assert_allclose(forced, stepped, atol=1e-4)
        assert np.exp(np.sum(forced, axis=1)).sum() == pytest.approx(1, abs=1e-4)
        found.append(forced)
    assert all(np.abs(found[0] - other).max() > 0.01 for other in found[1:])


@pytest.mark.parametrize("source", [[FREE, 3, END], [2, FREE, FREE], [FREE, FREE, 4], [FREE] * 3], ids=str)
def test_an_infiller_is_a_distribution_over_the_texts_that_fit(source):
    fits = EVERY[np.all((source == EVERY) | np.equal(source, FREE), axis=1)]
    fits = fits if max(source) == FREE else fits[np.all((fits == END) == np.equal(source, END), axis=1)]
    writer = cell_of("maskgan").given({"source": tf.constant([source] * len(fits))})
    assert np.exp(np.sum(writer.log_probs(tf.constant(fits)), axis=1)).sum() == pytest.approx(1, abs=1e-4)


def test_splitting_and_joining_restores_a_sentence_at_every_word():
    ids = tf.constant(random_ids(14))
    for kept in (tf.minimum(lengths_of(ids), most) for most in range(1, 8)):
        np.testing.assert_array_equal(
            turned(left_half(ids, kept)), np.where(np.arange(7) < kept[:, None], ids, FREE)
        )


def test_the_two_way_likelihood_sums_to_that_of_its_samples():
    """Each choice of the first word gives n times one path, so their mean is the whole sum."""
    from zoo.decoding.loop import sample
    from zoo.ops.noise import Noise

    cell = scramble(tiny("bfgan", TINY).generator, 0.3)
    bound = traced(
        lambda step: tf.exp(tf.reduce_sum(cell.log_probs(tf.constant(EVERY), Noise(0, step)), axis=1))
    )
    chances = np.mean([bound(tf.constant(step)) for step in range(300)], axis=0)
    drawn = traced(lambda: sample(cell, 8000, Noise(1)))().numpy()
    np.testing.assert_allclose(chances, np.all(drawn[:, None] == EVERY, axis=2).mean(axis=0), atol=0.015)
    assert chances.sum() == pytest.approx(1, abs=0.03)


def test_replacement_takes_the_nearest_keyword_and_spares_the_rest():
    cell = tiny("ctgan", embedding=2, spared_words=1, replace_above=0.9).generator
    east, north, west, south = np.array([[1, 0], [0, 1], [-1, 0], [0, -1]], np.float32)
    cell.core.words.embedding.assign(np.stack([west, west, east, east, east, north, north, west, 2 * south]))
    ids = tf.constant([[2, 3, 5, 7, 8, END, END]])
    assert cell.replace(ids, tf.constant([[4, 6, END]])).numpy().tolist() == [[2, 4, 6, 7, 8, END, END]]
    np.testing.assert_array_equal(cell.replace(ids, tf.zeros([1, 3], tf.int32)), ids)


ASKED = {
    "conditional": {"source": "two three four", "label": "low"},
    "mixture": {"label": "low"},
    "customizer": {"keywords": "nine", "label": "high"},
    "infiller": {"source": "two ___ four ___ ___"},
    "two-way": {"keywords": "nine two"},
}


@pytest.mark.parametrize("kind", slow_unless("conditional", among=CONDITIONAL_KINDS))
def test_conditions_are_inputs_of_the_stored_model_and_of_both_exports(kind, labelled, tmp_path):
    settings = {"spared_words": 0, "replace_above": 0.0} if kind == "customizer" else {}
    family, asked = tiny(CONDITIONAL_KINDS[kind], labelled.shape, **settings), ASKED[kind]
    scramble(family.generator, 0.4)
    model = zoo.TextGenerator.of(family, labelled)
    assert model.cell.kind == kind
    for path in ("model.onnx", "saved"):
        model.export(tmp_path / path)
    onnx = zoo.load(tmp_path / "model.onnx")
    texts = onnx.generate(300, seed=0, **asked)
    assert onnx.generate(1, seed=0, **asked) == texts[:1]
    assert len(set(texts)) > 20
    for name, value in asked.items():
        other = {
            "label": {"low": "high", "high": "low"}.get(value),
            "source": "five ___" if kind == "infiller" else "five",
        }
        assert onnx.generate(300, seed=0, **asked | {name: other.get(name, "six")}) != texts

    saved = tf.saved_model.load(tmp_path / "saved")
    names = {"label": "label", "source": "sources", "keywords": "keywords"}
    inputs = {names[name]: value if name == "label" else [value] for name, value in asked.items()}
    served = [text.decode() for text in saved.generate(count=300, seed=0, **inputs)["text"].numpy()]
    greedy = saved.generate(temperature=0.0, **inputs)["text"].numpy()[0].decode()
    assert [greedy] == onnx.generate(temperature=0, **asked)
    for text in (*texts, *served):
        if kind == "infiller":
            assert (text.split()[:3:2], len(text.split())) == (["two", "four"], 5)
        if kind == "two-way":
            assert "nine two" in text

    required = [entry.name for entry in onnxruntime.InferenceSession(tmp_path / "model.onnx").get_inputs()]
    assert required == ["noise", *["source"] * (kind == "conditional")]
    if kind == "conditional":
        with pytest.raises(tf.errors.InvalidArgumentError, match="Give sources"):
            saved.generate()
    else:
        lengths = [len(text.split()) for text in onnx.generate(2000, seed=0)]
        assert np.mean(saved.generate(count=2000, seed=0)["lengths"]) == pytest.approx(
            np.mean(lengths), abs=0.2
        )


@pytest.mark.parametrize(
    ("name", "asked", "cause"),
    [
        ("csgan", {"label": "middle"}, "Unknown label 'middle'.*high, low"),
        ("csgan", {"label": ["low"]}, "must have 2 entries"),
        ("csgan", {"keywords": "two"}, "takes no keywords. These families can: ctgan, bfgan"),
        ("bfgan", {"source": "two"}, "takes no source.*maskgan, cdgan, dialogue-gan"),
        ("bfgan", {"keywords": "Twoo"}, "'Twoo', in the keywords.*'two'"),
        ("bfgan", {"prompt": "two"}, "takes no prompt"),
        ("maskgan", {"source": "zebra ___"}, "'zebra', in the source"),
        ("maskgan", {"source": "___ " * 7}, "at most 6 tokens, not 7"),
        ("maskgan", {"source": "___", "prompt": "two"}, "not both"),
        ("cdgan", {"label": "low"}, "needs a text to rewrite: give --source"),
        ("dialogue-gan", {"source": " "}, "is empty"),
        ("dialogue-gan", {"source": "zebra"}, "No word of the source"),
    ],
)
def test_a_request_that_cannot_be_met_is_refused(name, asked, cause, labelled):
    with pytest.raises(zoo.ZooError, match=cause):
        zoo.TextGenerator.of(tiny(name, labelled.shape), labelled).stream(2, **asked)


def test_an_unknown_word_in_a_source_is_reported(labelled):
    model = zoo.TextGenerator.of(tiny("dialogue-gan", labelled.shape), labelled)
    with pytest.warns(ZooWarning, match="'zebra'"):
        model.stream(1, source="from zebra")


@pytest.mark.parametrize("name", [name for name, entry in FAMILIES.items() if entry.takes])
def test_the_registry_names_the_conditions_that_a_family_takes(name):
    optional = {"mle": {"labels": True, "sources": True}, "agnl": {"labels": True}}
    abilities = tiny(name, LABELLED, **optional.get(name, {})).generator.abilities
    assert abilities & {"label", "source", "keywords", "score"} == set(FAMILIES[name].takes.split())


def test_filled_is_the_share_of_blanks_that_get_their_word_back(counting):
    family = tiny("maskgan", counting.shape)
    family.generator.core.words.bias.assign(100 * np.equal(counting.vocabulary.spellings, "two"))
    trial = Trial(Reference(counting.tokenizer, "", [["two", "five", "six", "seven"]] * 500))
    scores = score_model(zoo.TextGenerator.of(family, counting), trial, 10, metrics=["filled"])
    assert scores["filled"] == pytest.approx(0.25, abs=0.04)


def test_a_rewriter_is_not_scored_against_its_own_sources(labelled):
    header = zoo.TextGenerator.of(tiny("cdgan", labelled.shape), labelled).header
    lines, labels = [[str(number)] for number in range(40)], ["low", "high"] * 20
    asked, against = request(header, Reference(header.tokenizer, "", lines, held_out_labels=labels), 100)
    assert (asked.count, sorted([*asked.sources, *against.held_out])) == (20, sorted(lines))
    assert {*asked.labels} == {"low", "high"}
    assert against.seen >= {*map(tuple, asked.sources)}
    assert all(
        label != labels[int(source[0])] for source, label in zip(asked.sources, asked.labels, strict=True)
    )


@pytest.mark.full
@pytest.mark.parametrize("classes", [1, 5])
def test_a_table_with_uneven_classes_becomes_a_labelled_subword_model(classes, tmp_path):
    table = counting_table(600)
    firsts = [text.split()[0] for text in table["text"]]
    rows = [
        {"Body": f"{text}ish", "kind": first if classes > 1 else "all"}
        for row, (text, first) in enumerate(zip(table["text"], firsts, strict=True))
        if first == "one" or row % 3 == 0
    ]
    (tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    options = ["--data", tmp_path / "rows.jsonl", "--text-column", "body", "--label-column", "kind"]
    options += [
        "--tokenizer",
        "wordpiece",
        "--preset",
        "smoke",
        "--set",
        "mle_epochs=40",
        "--out",
        tmp_path / "run",
    ]
    done = python("-m", "zoo", "train", "csgan" if classes > 1 else "mle", *options)
    assert done.returncode == 0, done.stderr
    model = zoo.load(tmp_path / "run/model.onnx")
    assert len(model.header.labels) == classes
    for label in model.header.labels:
        texts = model.generate(100, label=label.upper(), seed=0)
        assert sum(text.endswith("ish") and label in ("all", text.split()[0]) for text in texts) > 80
    prompt = model.header.vocabulary.ids(model.header.tokenizer.split("two"))
    saved = tf.saved_model.load(tmp_path / "run/saved_model")
    assert saved.generate(prompts=[prompt])["text"].numpy()[0].startswith(b"two")
