"""Mean sentence BLEU against a whole set of references, equal to NLTK's with smoothing method 1."""

from collections.abc import Iterable

import numpy as np

from zoo.metrics.ngrams import Counts, Ngrams

_EPSILON = 0.1  # the matches that an order with none is given


def bleu(samples: Ngrams, references: Ngrams) -> dict[int, float]:
    """BLEU-n for each indexed order n. Both arguments come from one call of `index_ngrams`."""
    return _means(sentence_bleu(samples, references))


def sentence_bleu(samples: Ngrams, references: Ngrams) -> dict[int, np.ndarray]:
    """Each sample's own score."""
    pairs = zip(samples.orders, references.orders, strict=True)
    ceilings = (_most_times(theirs)[ours.gram] for ours, theirs in pairs)
    return _scores(samples, ceilings, _closest_lengths(samples.lengths, references.lengths, False))


def self_bleu(samples: Ngrams) -> dict[int, float]:
    """BLEU-n of each sample against all the others. Duplicates of it stay among them."""

    def in_others(counts: Counts) -> np.ndarray:
        most = _most_times(counts)[counts.gram]
        leads = counts.times == most
        alone = leads & (np.bincount(counts.gram[leads], minlength=counts.grams)[counts.gram] == 1)
        runner_up = _most_times(counts._replace(times=np.where(alone, 0, counts.times)))
        return np.where(alone, runner_up[counts.gram], most)

    closest = _closest_lengths(samples.lengths, samples.lengths, True)
    return _means(_scores(samples, map(in_others, samples.orders), closest))


def _most_times(counts: Counts) -> np.ndarray:
    """For each n-gram, the most times that one sentence holds it."""
    most = np.zeros(counts.grams, np.int64)
    np.maximum.at(most, counts.gram, counts.times)
    return most


def _closest_lengths(lengths: np.ndarray, references: np.ndarray, leave_one_out: bool) -> np.ndarray:
    """For each length the nearest reference length, the shorter on a tie."""
    own, back = np.unique(lengths, return_inverse=True)
    theirs, supply = np.unique(references, return_counts=True)
    distance = np.abs(own[:, None] - theirs).astype(float)
    if leave_one_out:
        distance[(distance == 0) & (supply == 1)] = np.inf
    return theirs[distance.argmin(axis=1)][back]


def _means(scores: dict[int, np.ndarray]) -> dict[int, float]:
    return {order: float(values.mean()) for order, values in scores.items()}


def _scores(samples: Ngrams, ceilings: Iterable[np.ndarray], closest: np.ndarray) -> dict[int, np.ndarray]:
    lengths = samples.lengths
    scale = np.exp(np.minimum(0, 1 - closest / np.maximum(lengths, 1)))  # the brevity penalty
    log_precisions, scores = np.zeros(len(lengths)), {}
    for order, (counts, ceiling) in enumerate(zip(samples.orders, ceilings, strict=True), 1):
        matches = np.bincount(counts.sentence, np.minimum(counts.times, ceiling), len(lengths))
        if order == 1:
            scale *= matches > 0
        log_precisions += np.log(np.maximum(matches, _EPSILON) / np.maximum(lengths - order + 1, 1))
        scores[order] = scale * np.exp(log_precisions / order)
    return scores
