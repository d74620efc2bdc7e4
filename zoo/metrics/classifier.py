"""A text classifier that shares nothing with any generator, and the metrics that it judges."""

import itertools
import statistics
from collections.abc import Sequence
from typing import Any

import numpy as np

from zoo.data.corpus import NO_LABEL
from zoo.errors import unknown
from zoo.metrics.ngrams import Sentences, spread
from zoo.metrics.text import SOURCES
from zoo.metrics.trial import Metric, Need, Reference, Trial


def _words_and_pairs(tokens: Sequence[str]) -> list[str]:
    return [*tokens, *map(" ".join, itertools.pairwise(tokens))]


def train_classifier(sentences: Sentences, labels: Sequence[str]) -> Any:
    """Logistic regression on the TF-IDF of words and pairs, with every class weighted alike."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline

    features = TfidfVectorizer(analyzer=_words_and_pairs, sublinear_tf=True)
    regression = LogisticRegression(C=10, class_weight="balanced", max_iter=1000)
    return make_pipeline(features, regression).fit(sentences, labels)


def judge_of(reference: Reference) -> tuple[Any, dict[str, Any]]:
    """A classifier, and how far it can be trusted: a tenth of each class is kept from it to show that."""
    if judge_of not in reference.memos:
        lines, labels = reference.folded_training, np.array([*map(str.casefold, reference.training_labels)])
        kept_back = np.zeros(len(lines), bool)
        for rows in (np.flatnonzero(labels == label) for label in classes_of(reference)):
            kept_back[rows[spread(len(rows), len(rows) // 10)]] = True
        used = ~kept_back & (labels != NO_LABEL)
        judge = train_classifier(list(itertools.compress(lines, used)), labels[used].tolist())
        real = list(itertools.compress(lines, kept_back))
        accuracy = float(judge.score(real, labels[kept_back])) if real else None
        reference.memos[judge_of] = judge, {"trained_on": int(used.sum()), "accuracy_on_real_text": accuracy}
    return reference.memos[judge_of]


def classes_of(reference: Reference) -> list[str]:
    return sorted({*map(str.casefold, reference.training_labels)} - {NO_LABEL})


def _accuracy(trial: Trial, sentences: Sentences) -> float:
    """An empty sample has no class."""
    if strangers := {*map(str.casefold, trial.labels)} - {*classes_of(trial.reference)}:
        raise unknown("label", min(strangers), classes_of(trial.reference))
    judge, trial.protocol["classifier"] = judge_of(trial.reference)
    verdicts = zip(sentences, judge.predict(sentences), trial.labels, strict=True)
    return statistics.fmean(bool(tokens) and found == meant.casefold() for tokens, found, meant in verdicts)


def _transfer(trial: Trial) -> dict[str, float]:
    return {
        "transfer_strength": _accuracy(trial, trial.samples),
        "transfer_strength_of_sources": _accuracy(trial, trial.reference.split(trial.sources)),
    }


_NEEDS = [
    Need(lambda trial: trial.labels, "the label that each sample was meant to have: give --labels FILE"),
    Need(
        lambda trial: len(classes_of(trial.reference)) > 1,
        "real text of two or more classes: give a labelled --reference, or --training with --training-labels",
    ),
]
_METHOD = "by logistic regression on the words and word pairs of the real training text"
CLASSIFIER_METRICS = {
    "label_accuracy": Metric(
        lambda trial: {"label_accuracy": _accuracy(trial, trial.samples)},
        f"share of samples given their label {_METHOD}",
        _NEEDS,
        "task",
        default=True,
    ),
    "transfer_strength": Metric(
        _transfer,
        f"share of rewrites, and of their unchanged sources, given the target label {_METHOD}",
        [
            *_NEEDS,
            SOURCES,
            Need(
                lambda trial: not trial.model or "transfer" in trial.model.header.abilities,
                "a model that changes a label",
            ),
        ],
        "task",
        default=True,
    ),
}
