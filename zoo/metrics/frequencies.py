"""Metrics of how often two sets hold each n-gram. Arrays are `Counts.totals()` of one order."""

import numpy as np

from zoo.metrics.ngrams import Ngrams


def ms_jaccard(samples: Ngrams, references: Ngrams) -> dict[int, float]:
    """The geometric mean of `sum min / sum max` of counts per sentence (Alihosseini et al. 2019)."""
    product, scores = 1.0, {}
    for order, (own, other) in enumerate(zip(samples.orders, references.orders, strict=True), 1):
        ours, theirs = own.totals() / len(samples.lengths), other.totals() / len(references.lengths)
        product *= _share(np.minimum(ours, theirs).sum(), np.maximum(ours, theirs).sum())
        scores[order] = product ** (1 / order)
    return scores


def distinct(ours: np.ndarray) -> float:
    """Distinct n-grams over all n-grams."""
    return _share(np.count_nonzero(ours), ours.sum())


def in_references(ours: np.ndarray, theirs: np.ndarray) -> float:
    """The share of our n-grams, with repeats, that they hold too: %-IN-TEST (Press et al. 2017)."""
    return _share(ours[theirs > 0].sum(), ours.sum())


def feature_coverage(ours: np.ndarray, theirs: np.ndarray) -> float:
    """Our distinct n-grams that they hold too, over all our n-grams."""
    return _share(np.count_nonzero(ours[theirs > 0]), ours.sum())


def jensen_shannon(ours: np.ndarray, theirs: np.ndarray) -> float:
    """In bits, so from 0 for equal frequencies to 1 where nothing is shared."""
    if not (ours.any() and theirs.any()):
        return 1.0
    p, q = ours / ours.sum(), theirs / theirs.sum()
    middle = (p + q) / 2
    return float(sum(x[x > 0] @ np.log2(x[x > 0] / middle[x > 0]) for x in (p, q)) / 2)


def _share(part: float | np.integer, whole: float) -> float:
    """A set too short to hold any n-gram earns nothing."""
    return float(part / whole) if whole else 0.0
