"""Metrics of each sample's most similar sentence: novelty, diversity and ROUGE.

An exact search for every sample is quadratic. So a fixed number of samples each search all the
candidates, through the index's lists of the sentences that hold each n-gram.
"""

from collections.abc import Iterator

import numpy as np

from zoo.metrics.ngrams import Ngrams, spread

QUERIES = 2000


def word_set_distance(samples: Ngrams, candidates: Ngrams) -> float:
    """The mean of `1 - max Jaccard` of word sets (Wang and Wan 2018). A sample is not its own neighbour.

    It is novelty against the training text, and diversity against the samples themselves.
    """
    best = []
    for row, shared, size, sizes in _overlaps(samples, candidates, 1, as_sets=True):
        if candidates is samples:
            shared[row] = 0
        best.append((shared / np.maximum(size + sizes - shared, 1)).max())
    return 1 - float(np.mean(best, dtype=np.float64))


def rouge(samples: Ngrams, references: Ngrams, order: int) -> float:
    """The mean ROUGE-n F1 (Lin 2004) of each sample with the reference that suits it best."""
    overlaps = _overlaps(samples, references, order, as_sets=False)
    best = [2 * (shared / np.maximum(size + sizes, 1)).max() for _, shared, size, sizes in overlaps]
    return float(np.mean(best, dtype=np.float64))


def _overlaps(
    samples: Ngrams, candidates: Ngrams, order: int, as_sets: bool
) -> Iterator[tuple[int, np.ndarray, float, np.ndarray]]:
    """For each query: its row, the n-grams that each candidate shares with it, its size and theirs."""
    ours, theirs = samples.orders[order - 1], candidates.orders[order - 1]
    our_times, their_times = (
        (np.ones_like(counts.times) if as_sets else counts.times).astype(np.float32)
        for counts in (ours, theirs)
    )
    sizes = np.bincount(theirs.sentence, their_times, len(candidates.lengths)).astype(np.float32)
    holders = np.searchsorted(theirs.gram, np.arange(theirs.grams + 1))
    by_sentence = np.argsort(ours.sentence, kind="stable")
    bounds = np.searchsorted(ours.sentence[by_sentence], np.arange(len(samples.lengths) + 1))
    for row in spread(len(samples.lengths), QUERIES):
        own, shared = by_sentence[bounds[row] : bounds[row + 1]], np.zeros_like(sizes)
        for gram, times in zip(ours.gram[own], our_times[own], strict=True):
            held = slice(holders[gram], holders[gram + 1])
            np.add.at(shared, theirs.sentence[held], np.minimum(their_times[held], times))
        yield row, shared, float(our_times[own].sum()), sizes
