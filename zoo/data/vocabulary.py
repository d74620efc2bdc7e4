"""The mapping between tokens and ids, and the shape of the id sequences that networks see."""

import itertools
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

# Reserved ids have no spelling, so no input can collide with them.
END = 0  # ends a sample, pads what follows, and is a generator's first input
UNKNOWN = 1  # a held-out token outside the vocabulary: read by networks, never written or scored
RESERVED = 2
FREE = -1  # in a prompt or among forced tokens: the generator chooses
CONDITIONS = ("label", "source", "keywords", "score")


@dataclass(frozen=True)
class TextShape:
    """All that a network knows of a corpus.

    Ids come as `[batch, max_length]`. A sample of `max_length` tokens has no END. A generator cannot
    end before `min_length` tokens, which is 1, or `max_length` if all samples are that long.
    """

    vocabulary_size: int
    max_length: int
    min_length: int = 1
    classes: int = 0  # of the labels, if there are any
    source_length: int = 0  # of the sources, if there are any


class Vocabulary:
    """Tokens in id order, after the reserved ids."""

    def __init__(self, tokens: Iterable[str]) -> None:
        self.tokens = list(tokens)
        self.spellings = [""] * RESERVED + self.tokens
        self._ids = {token: id_ for id_, token in enumerate(self.tokens, RESERVED)}

    @classmethod
    def of(cls, samples: Iterable[Sequence[str]]) -> Self:
        """Commonest first, ties by code point: neither line order nor the hash seed matters."""
        counts = Counter(itertools.chain.from_iterable(samples))
        return cls(sorted(counts, key=lambda token: (-counts[token], token)))

    def __len__(self) -> int:
        return len(self.spellings)

    def __contains__(self, token: str) -> bool:
        return token in self._ids

    def ids(self, tokens: Iterable[str]) -> list[int]:
        return [self._ids.get(token, UNKNOWN) for token in tokens]

    def encode(self, samples: Sequence[Sequence[str]], length: int, padding: int = END) -> np.ndarray:
        """Ids `[len(samples), length]`; a longer sample is cut."""
        ids = np.full((len(samples), length), padding, np.int32)
        lengths = np.fromiter(map(len, samples), int, len(samples))
        tokens = itertools.chain.from_iterable(sample[:length] for sample in samples)
        ids[np.arange(length) < lengths[:, None]] = self.ids(tokens)
        return ids

    def decode(self, ids: np.ndarray) -> list[list[str]]:
        """The tokens of each row, up to its first END."""
        return [[self.spellings[id_] for id_ in itertools.takewhile(END.__ne__, row)] for row in ids.tolist()]
