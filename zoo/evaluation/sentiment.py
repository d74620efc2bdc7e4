"""Sentiment by a pretrained classifier that shares nothing with the zoo: DistilBERT, tuned on SST-2."""

import statistics
from collections.abc import Sequence

import numpy as np

from zoo.data.labelled import SENTIMENTS
from zoo.evaluation.distilbert import DistilBERT
from zoo.evaluation.encoder import PRETRAINED, TEXTS, equal_lengths
from zoo.metrics.ngrams import some
from zoo.metrics.trial import Metric, Need, Trial

CLASSIFIER = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"  # Sanh et al. 2019; Apache-2.0


class Sentiment(DistilBERT):
    def __init__(self) -> None:
        super().__init__(CLASSIFIER)

    def logits(self, texts: Sequence[str]) -> np.ndarray:
        found = np.zeros((len(texts), len(SENTIMENTS)), np.float32)
        for rows, ids in equal_lengths(self.tokenizer.encode_batch(list(texts))):
            found[rows] = self.dense(
                "classifier", np.maximum(self.dense("pre_classifier", self.states(ids)[:, 0]), 0)
            )
        return found


def _accuracy(trial: Trial) -> dict[str, float]:
    judge, (texts, labels) = Sentiment(), (some(values, TEXTS) for values in (trial.texts, trial.labels))
    trial.protocol["sentiment"] = {"name": CLASSIFIER, "sha256": judge.checksum, "samples": len(texts)}
    verdicts = zip(texts, judge.logits(texts).argmax(axis=1), labels, strict=True)
    right = (bool(text.strip()) and SENTIMENTS[found] == meant.casefold() for text, found, meant in verdicts)
    return {"sentiment_accuracy": statistics.fmean(right)}


_POLAR = Need(
    lambda trial: trial.labels and {*map(str.casefold, trial.labels)} <= {*SENTIMENTS},
    "samples that were each meant to be negative or positive: give --labels FILE, or a model of those labels",
)
SENTIMENT_METRICS = {
    "sentiment_accuracy": Metric(
        _accuracy,
        f"share of at most {TEXTS:,} samples given their label by {CLASSIFIER}",
        [_POLAR, PRETRAINED],
        "embedding",
    )
}
