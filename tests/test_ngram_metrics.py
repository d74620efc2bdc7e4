"""Each metric of text against an answer worked out another way."""

import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from nltk import ngrams
from nltk.translate.bleu_score import SmoothingFunction, sentence_bleu
from rouge_score.rouge_scorer import RougeScorer
from scipy.spatial.distance import jensenshannon

from zoo import ZooError
from zoo.data.tokenizers import WORD
from zoo.metrics.ngrams import index_ngrams
from zoo.metrics.text import TEXT_METRICS
from zoo.metrics.trial import Reference, Trial, choose_metrics, run_metrics

LINES = st.lists(
    st.lists(st.sampled_from(["a", "bb", "c", "ad"]), min_size=4, max_size=9), min_size=2, max_size=7
)
seeded = settings(derandomize=True, deadline=None, max_examples=60)


def score(metric, samples, references=(), training=(), **rest):
    trial = Trial(
        Reference(WORD, "test", references, "train", training), list(map(" ".join, samples)), **rest
    )
    return run_metrics(choose_metrics(TEXT_METRICS, metric, trial, len(samples)), trial)


def counted(lines, order):
    return Counter(gram for line in lines for gram in ngrams(line, order))


def mean_bleu(samples, references, order):
    smoothing = SmoothingFunction().method1
    return np.mean([sentence_bleu(references, line, [1 / order] * order, smoothing) for line in samples])


def divergence(ours, theirs):
    keys = list(ours | theirs)
    return jensenshannon([ours[key] for key in keys], [theirs[key] for key in keys], base=2) ** 2


@seeded
@given(LINES, LINES)
def test_counting_metrics_equal_plain_counters(samples, references):
    scores, jaccards = score("ngram", samples, references), []
    for order in (1, 2, 3, 4):
        ours, theirs = counted(samples, order), counted(references, order)
        assert scores[f"distinct_{order}"] == pytest.approx(len(ours) / ours.total())
        assert scores[f"in_test_{order}"] == pytest.approx(sum(ours[g] for g in theirs) / ours.total())
        assert scores[f"coverage_{order}"] == pytest.approx(len(ours.keys() & theirs.keys()) / ours.total())
        rates = [(ours[g] / len(samples), theirs[g] / len(references)) for g in ours | theirs]
        jaccards.append(sum(map(min, rates)) / sum(map(max, rates)))
        characters = (counted(map(" ".join, lines), order) for lines in (samples, references))
        assert scores[f"char_js_{order}"] == pytest.approx(divergence(*characters), abs=1e-9)
    assert scores["ms_jaccard_4"] == pytest.approx(math.prod(jaccards) ** 0.25)
    assert scores["ms_jaccard_2"] == pytest.approx(math.prod(jaccards[:2]) ** 0.5)
    assert scores["word_js"] == pytest.approx(
        divergence(counted(samples, 1), counted(references, 1)), abs=1e-9
    )


@seeded
@given(LINES, LINES)
def test_backward_and_harmonic_bleu_equal_nltk(samples, references):
    scores = score(["backward_bleu", "harmonic_bleu"], samples, references)
    forward, backward = mean_bleu(samples, references, 3), mean_bleu(references, samples, 3)
    assert scores["backward_bleu_3"] == pytest.approx(backward)
    assert scores["harmonic_bleu_3"] == pytest.approx(2 * forward * backward / (forward + backward or 1))


@seeded
@given(LINES, LINES, LINES)
def test_nearest_line_metrics_equal_a_full_search(samples, references, training):
    def distance(line, others):
        return 1 - max(len({*line} & {*other}) / len({*line, *other}) for other in others)

    scores = score(["novelty", "diversity", "rouge"], samples, references, training)
    assert scores["novelty"] == pytest.approx(
        np.mean([distance(line, training) for line in samples]), abs=1e-6
    )
    apart = [distance(line, samples[:at] + samples[at + 1 :]) for at, line in enumerate(samples)]
    assert scores["diversity"] == pytest.approx(np.mean(apart), abs=1e-6)
    scorer, targets = RougeScorer(["rouge1", "rouge2"]), list(map(" ".join, references))
    best = [scorer.score_multi(targets, " ".join(line)) for line in samples]
    for order in (1, 2):
        expected = np.mean([each[f"rouge{order}"].fmeasure for each in best])
        assert scores[f"rouge_{order}"] == pytest.approx(expected, abs=1e-6)


def test_ms_jaccard_is_one_for_a_set_and_its_double():
    lines = [list("abcde"), list("bcdefg")]
    assert score("ms_jaccard", lines * 2, lines)["ms_jaccard_5"] == pytest.approx(1)


def test_empty_samples_earn_nothing():
    scores = score("ngram", [[], []], [list("abcde")], [list("abc")])
    assert scores["bleu_2"] == scores["ms_jaccard_2"] == scores["in_test_1"] == scores["rouge_1"] == 0
    assert scores["word_js"] == 1


@seeded
@given(LINES)
def test_a_selection_of_an_index_scores_as_those_lines_alone(lines):
    from zoo.metrics.bleu import self_bleu

    lines = lines * 2
    kept = np.arange(len(lines)) % 3 != 1
    alone = index_ngrams([line for line, keep in zip(lines, kept, strict=True) if keep])
    assert self_bleu(index_ngrams(lines)[0].select(kept)) == pytest.approx(self_bleu(*alone))


@pytest.mark.parametrize("pairs", [False, True])
def test_pos_bleu_compares_tags(pairs):
    tags = {"dogs": "N", "cats": "N", "run": "V", "sleep": "V"}

    def tagger(tokens):
        return [(token, tags[token]) if pairs else tags[token] for token in tokens]

    scores = score(
        ["pos_bleu", "bleu"], [["dogs", "run"], ["run", "dogs"]], [["cats", "sleep"]], tagger=tagger
    )
    assert scores["bleu_2"] == 0
    assert scores["pos_bleu_2"] == pytest.approx((1 + 0.1**0.5) / 2)  # "V N" has no bigram match
    assert scores["protocol"]["tagger"].endswith("tagger")


@pytest.mark.parametrize(("tagger", "cause"), [(lambda _: ["N"], "1 tags for 2 tokens"), (int, "failed on")])
def test_a_broken_tagger_is_named(tagger, cause):
    with pytest.raises(ZooError, match=cause):
        score("pos_bleu", [["a", "b"]], [["a", "b"]], tagger=tagger)


def test_word_overlap_leaves_out_punctuation():
    scores = score("word_overlap", [["good", "food", "."], ["no"]], sources=["Bad food.", "yes"])
    assert scores["word_overlap"] == pytest.approx((1 / 3 + 0) / 2)


def test_a_group_names_what_it_skipped():
    protocol = score("ngram", [list("abc")] * 2, [list("abc")])["protocol"]
    assert protocol["skipped"].keys() == {"novelty", "pos_bleu"}
    assert "smoothing method 1" in protocol["methods"]["bleu"]
