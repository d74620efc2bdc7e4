"""One index of n-gram counts, which every n-gram metric reads."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple, TypeVar

import numpy as np

Sentences = Sequence[Sequence[str]]
Item = TypeVar("Item")


class Counts(NamedTuple):
    """A row for each distinct n-gram of each sentence, sorted by n-gram."""

    gram: np.ndarray
    sentence: np.ndarray
    times: np.ndarray
    grams: int  # how many distinct n-grams all the indexed sets hold

    def totals(self) -> np.ndarray:
        """How often the whole set holds each n-gram."""
        return np.bincount(self.gram, self.times, self.grams)


class Ngrams(NamedTuple):
    """One set of sentences: their lengths, and their counts at orders 1, 2, ..."""

    lengths: np.ndarray
    orders: list[Counts]

    def select(self, kept: np.ndarray) -> "Ngrams":
        """The index of the sentences where `kept` is true."""
        renumbered, orders = np.cumsum(kept) - 1, []
        for gram, sentence, times, grams in self.orders:
            rows = kept[sentence]
            orders.append(Counts(gram[rows], renumbered[sentence[rows]], times[rows], grams))
        return Ngrams(self.lengths[kept], orders)


def spread(total: int, most: int) -> list[int]:
    """At most `most` of `total` rows, in order: a random choice that never changes."""
    return sorted(np.random.RandomState(0).permutation(total)[:most].tolist())


def some(items: Sequence[Item], most: int) -> list[Item]:
    return [items[row] for row in spread(len(items), most)]


def index_ngrams(*sets: Sentences, highest: int = 5) -> list[Ngrams]:
    """Counts each set's n-grams under one numbering, with two sorts per order."""
    sentences = list(itertools.chain(*sets))
    words = list(itertools.chain.from_iterable(sentences))
    numbers = {word: number for number, word in enumerate(dict.fromkeys(words))}
    tokens = np.fromiter(map(numbers.__getitem__, words), np.int64, len(words))
    lengths = np.fromiter(map(len, sentences), np.int64, len(sentences))
    owners = np.repeat(np.arange(len(sentences)), lengths)
    bounds = list(itertools.pairwise([0, *itertools.accumulate(map(len, sets))]))
    indexed = [Ngrams(lengths[first:last], []) for first, last in bounds]

    starts, grams, distinct = np.arange(len(tokens)), tokens, len(numbers)
    room = np.repeat(np.cumsum(lengths), lengths) - starts  # tokens from here to the sentence's end
    for order in range(1, highest + 1):
        if order > 1:  # an n-gram is an (n-1)-gram and one more token
            fits = room[starts] >= order
            starts = starts[fits]
            known, grams = np.unique(
                grams[fits] * len(numbers) + tokens[starts + order - 1], return_inverse=True
            )
            distinct = len(known)
        pairs, times = np.unique(grams * len(sentences) + owners[starts], return_counts=True)
        gram, sentence = np.divmod(pairs, len(sentences))
        for ngrams, (first, last) in zip(indexed, bounds, strict=True):
            own = (first <= sentence) & (sentence < last)
            ngrams.orders.append(Counts(gram[own], sentence[own] - first, times[own], distinct))
    return indexed
