"""A corpus: tokenized splits, their vocabulary, and batches of ids."""

import functools
import hashlib
import itertools
import json
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, Self

import numpy as np

from zoo.data.tokenizers import Tokenizer
from zoo.data.vocabulary import TextShape, Vocabulary
from zoo.errors import ZooError

MAX_LENGTH = 1024
MAX_VOCABULARY = 200_000
VALIDATION_SHARE, MAX_VALIDATION = 0.05, 5000

Tokens = Sequence[str]


class Judge(Protocol):
    """The known source of a synthetic corpus, which can score samples exactly."""

    metric: str

    def judge(self, samples: Sequence[Tokens]) -> dict[str, float]: ...


@dataclass(frozen=True)
class Split:
    """Tokenized samples, with a label and a tokenized source for each where the data has them."""

    samples: Sequence[Tokens]
    labels: Sequence[str] = ()
    sources: Sequence[Tokens] = ()
    remarks: Sequence[str] = ()  # what was dropped or cut in reading them

    def __len__(self) -> int:
        return len(self.samples)

    def select(self, rows: Sequence[int]) -> "Split":
        columns: list[Any] = [self.samples, self.labels, self.sources]
        return Split(*([column[row] for row in rows] if column else [] for column in columns))


def tokenize(lines: Sequence[str], tokenizer: Tokenizer, origin: str, cut: int | None = None) -> Split:
    """Splits the lines, and counts the blank ones that it drops and the long ones that it cuts."""
    if cut is not None and not 1 <= cut <= MAX_LENGTH:
        raise ZooError(f"The maximum length must be from 1 to {MAX_LENGTH}, not {cut}.")
    samples, shortened = [], 0
    for number, line in enumerate(lines, 1):
        tokens = tokenizer.split(line)
        if cut is None and len(tokens) > MAX_LENGTH:
            raise ZooError(
                f"{origin}, line {number}: {len(tokens):,} tokens, and the limit is {MAX_LENGTH:,}. "
                "Split the line, or cut long lines with --max-length N."
            )
        shortened += cut is not None and len(tokens) > cut
        if tokens:
            samples.append(list(map(sys.intern, tokens[:cut])))
    counts = {"blank lines skipped": len(lines) - len(samples), f"lines cut to {cut} tokens": shortened}
    return Split(
        samples, remarks=[f"{origin}: {what}: {count:,}." for what, count in counts.items() if count]
    )


def batches_for(rows: int, size: int) -> int:
    return -(-rows // size)


class Batches:
    """Shuffled batches as a function of the step. Each epoch is a fresh permutation of the rows,
    and its last batch is filled from its start, so that every batch has the same shape."""

    def __init__(self, arrays: Mapping[str, np.ndarray], size: int, seed: Sequence[int]) -> None:
        self.arrays, self.size, self.seed = arrays, size, seed
        self.rows = len(arrays["ids"])
        self.per_epoch = batches_for(self.rows, size)
        self._order = functools.lru_cache(1)(self._permutation)

    def _permutation(self, epoch: int) -> np.ndarray:
        return np.random.default_rng([*self.seed, epoch]).permutation(self.rows)

    def __getitem__(self, step: int) -> dict[str, np.ndarray]:
        epoch, index = divmod(step, self.per_epoch)
        rows = self._order(epoch).take(range(index * self.size, (index + 1) * self.size), mode="wrap")
        return {name: array[rows] for name, array in self.arrays.items()}


@dataclass(frozen=True)
class Corpus:
    """Training, validation and, for named sets, test samples."""

    name: str
    tokenizer: Tokenizer
    vocabulary: Vocabulary
    shape: TextShape
    train: Split = field(repr=False)
    validation: Split = field(repr=False)
    test: Split | None = field(default=None, repr=False)
    judge: Judge | None = None
    terms: str = ""  # of a named set
    remarks: Sequence[str] = ()

    @classmethod
    def of(
        cls,
        name: str,
        tokenizer: Tokenizer,
        data: Split,
        vocabulary: Vocabulary | None = None,
        shape: TextShape | None = None,
        **rest: Any,
    ) -> Self:
        """Takes the validation samples out of `data`, the same ones whatever the run's seed."""
        if len(data) < 2:
            raise ZooError(f"{name} has {len(data)} sample; at least 2 are needed, one a line.")
        vocabulary = vocabulary or Vocabulary.of([*data.samples, *data.sources])
        if len(vocabulary) > MAX_VOCABULARY:
            raise ZooError(
                f"{name} has {len(vocabulary):,} distinct tokens, and the limit is {MAX_VOCABULARY:,}. "
                "Try --tokenizer char."
            )
        lengths = set(map(len, data.samples))
        shortest = max(lengths) if len(lengths) == 1 else 1
        shape = shape or TextShape(len(vocabulary), max(lengths), shortest, len(set(data.labels)))
        held_out = int(np.clip(len(data) * VALIDATION_SHARE, 1, MAX_VALIDATION))
        train, validation = hold_out(data, held_out)
        return cls(name, tokenizer, vocabulary, shape, train, validation, remarks=data.remarks, **rest)

    @property
    def held_out(self) -> Split:
        """The references for final scores: the test split, or the validation split if there is none."""
        return self.test or self.validation

    @functools.cached_property
    def labels(self) -> list[str]:
        return sorted({*self.train.labels, *self.validation.labels})

    @functools.cached_property
    def checksum(self) -> str:
        content = [vars(self.train), vars(self.validation), self.vocabulary.tokens]
        return hashlib.sha256(json.dumps(content).encode()).hexdigest()

    def epoch_steps(self, batch_size: int) -> int:
        return batches_for(len(self.train), batch_size)

    def arrays(self, split: Split) -> dict[str, np.ndarray]:
        """`ids` `[n, max_length]`, with `label` `[n]` and `source` `[n, length]` if the data has them."""
        arrays = {"ids": self.vocabulary.encode(split.samples, self.shape.max_length)}
        if split.labels:
            arrays["label"] = np.searchsorted(self.labels, split.labels).astype(np.int32)
        if split.sources:
            length = max(map(len, [*self.train.sources, *self.validation.sources]))
            arrays["source"] = self.vocabulary.encode(split.sources, length)
        return arrays

    def batches(self, size: int, seed: int = 0) -> Any:
        """One epoch of the training split as a `tf.data.Dataset` for `fit`, reshuffled on each pass."""
        import tensorflow as tf

        batches, steps = Batches(self.arrays(self.train), size, [seed]), itertools.count()

        def epoch() -> Any:
            first = next(steps) * batches.per_epoch
            return (batches[first + index] for index in range(batches.per_epoch))

        signature = {name: tf.TensorSpec(array.shape, tf.int32) for name, array in batches[0].items()}
        dataset = tf.data.Dataset.from_generator(epoch, output_signature=signature)
        return dataset.apply(tf.data.experimental.assert_cardinality(batches.per_epoch))


def hold_out(data: Split, count: int) -> tuple[Split, Split]:
    """The rest and `count` rows, chosen by a generator whose stream NumPy promises never to change."""
    order = np.random.RandomState(0).permutation(len(data)).tolist()
    return data.select(sorted(order[count:])), data.select(sorted(order[:count]))
