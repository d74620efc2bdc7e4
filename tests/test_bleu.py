import math
import os
from pathlib import Path

import numpy as np
import pytest
from helpers import needs_corpora
from hypothesis import given, settings
from hypothesis import strategies as st
from nltk.translate.bleu_score import SmoothingFunction, sentence_bleu

import zoo
from zoo import ZooError
from zoo.evaluation.api import evaluate_samples
from zoo.metrics.bleu import bleu, self_bleu
from zoo.metrics.ngrams import index_ngrams
from zoo.models.scoring import likelihood_scores

SENTENCES = st.lists(st.lists(st.sampled_from("abcd"), max_size=9), min_size=2, max_size=7)


def nltk_bleu(sample, references, order):
    return sentence_bleu(references, sample, [1 / order] * order, SmoothingFunction().method1)


def of(samples, references):
    return bleu(*index_ngrams([text.split() for text in samples], [text.split() for text in references]))


@settings(derandomize=True, deadline=None, max_examples=150)
@given(SENTENCES, SENTENCES)
def test_bleu_and_self_bleu_equal_nltk(samples, references):
    ours, theirs = index_ngrams(samples, references)
    for order in range(1, 6):
        against_all = [nltk_bleu(sample, references, order) for sample in samples]
        against_rest = [
            nltk_bleu(sample, samples[:at] + samples[at + 1 :], order) for at, sample in enumerate(samples)
        ]
        assert bleu(ours, theirs)[order] == pytest.approx(np.mean(against_all), abs=1e-12)
        assert self_bleu(ours)[order] == pytest.approx(np.mean(against_rest), abs=1e-12)


def test_hand_worked_values():
    # Precisions 4/4, 3/3, 1/2 and 0.1/1; the closest reference length is 3, so there is no penalty.
    scores = of(["a b c d"], ["a b x", "b c d e f"])
    assert [scores[2], scores[3], scores[4]] == pytest.approx([1, 0.5 ** (1 / 3), 0.05 ** (1 / 4)])
    assert of(["a b c"], ["x y z"])[2] == 0
    assert of(["a b c"], ["x y z"] * 2000 + ["a b c"])[3] == 1


def test_self_bleu_leaves_one_out_and_keeps_no_state():
    same, disjoint = [list("abcde")] * 3, [list("abcde"), list("fghij")]
    assert [self_bleu(*index_ngrams(lines))[5] for lines in (same, disjoint, same)] == [1, 0, 1]


def test_molecules_keep_their_case_and_words_do_not():
    assert evaluate_samples(["C1CC1", "c1cc1"], tokenizer="smiles")["unique"] == 1
    assert evaluate_samples(["A dog.", "a dog ."])["unique"] == 0.5


def test_nll_is_per_scored_token():
    scores = likelihood_scores(np.array([[-1.0, -3.0, -99.0]]), np.array([[True, True, False]]))
    assert scores == pytest.approx({"nll": 2, "perplexity": math.exp(2)})


@pytest.mark.parametrize(
    ("metric", "cause"), [("bleu", "--reference"), ("nll", "MODEL"), ("blue", "Did you mean 'bleu'")]
)
def test_a_metric_that_cannot_be_computed_is_refused(metric, cause):
    with pytest.raises(ZooError, match=cause):
        evaluate_samples(["a b", "c d"], metrics=[metric])


def test_a_named_grammar_gives_validity():
    scores = evaluate_samples(["x+x", "x+x", "x+", "x"], "arithmetic")
    assert (scores["valid"], scores["valid_distinct"]) == (0.75, 0.5)


@needs_corpora
@pytest.mark.parametrize(
    ("name", "published"),
    [
        ("mle", [0.731, 0.497, 0.305, 0.189, 0.916, 0.769, 0.583, 0.408, 0.998, 0.003]),
        ("leakgan", [0.746, 0.528, 0.355, 0.230, 0.966, 0.913, 0.848, 0.780, 0.707, 0.002]),
    ],
)
def test_texygens_samples_reproduce_its_table(name, published):
    scores = evaluate_samples(Path(os.environ["ZOO_DATA"], "texygen_samples", f"{name}.txt"), "coco")
    names = [f"{metric}_{order}" for metric in ("bleu", "self_bleu") for order in (2, 3, 4, 5)] + [
        "unique",
        "copied",
    ]
    assert [scores[name] for name in names] == pytest.approx(published, abs=0.002)


def test_no_reference_is_left_out_and_the_protocol_counts_them(tmp_path):
    (tmp_path / "real.txt").write_text("some other words stand here\n" * 9999 + "the one match is last\n")
    scores = zoo.evaluate_samples(["the one match is last"] * 3, tmp_path / "real.txt", metrics=["bleu"])
    assert (scores["bleu_5"], scores["protocol"]["samples"], scores["protocol"]["references"]) == (
        1,
        3,
        10_000,
    )
