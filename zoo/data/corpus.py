"""A corpus: tokenized splits, their vocabulary, and batches of ids."""

import functools
import hashlib
import itertools
import json
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, Self

import numpy as np

from zoo.data.tokenizers import Tokenizer
from zoo.data.vocabulary import FREE, TextShape, Vocabulary
from zoo.errors import ZooError

MAX_LENGTH = 1024
MAX_CHARACTERS = 100_000  # of a line
MAX_VOCABULARY = 200_000
MAX_CLASSES = 1000
NO_LABEL = ""  # of a row from a domain that has no labels; its id is FREE
VALIDATION_SHARE, MAX_VALIDATION = 0.05, 5000
NEIGHBOURS = {"previous": -1, "next": 1}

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
    scores: Sequence[float] = ()  # from 0 to 1
    places: Sequence[int] = ()  # in reading order; a gap parts two samples

    def __len__(self) -> int:
        return len(self.samples)

    def select(self, rows: Sequence[int]) -> "Split":
        columns: dict[str, Any] = vars(self) | {"remarks": ()}
        kept: Any = {
            name: [column[row] for row in rows] if column else () for name, column in columns.items()
        }
        return Split(**kept)


def tokenize(
    lines: Sequence[str],
    tokenizer: Tokenizer,
    origin: str,
    cut: int | None = None,
    numbers: Iterable[int] | None = None,
    unit: str = "line",
    to_train: bool = False,
) -> tuple[list[list[str]], int]:
    """The tokens of each line, and how many lines were cut."""
    if cut is not None and not 1 <= cut <= MAX_LENGTH:
        raise ZooError(f"The maximum length must be from 1 to {MAX_LENGTH}, not {cut}.")
    samples, shortened, seen = [], 0, set[str]()
    for number, line in zip(numbers or itertools.count(1), lines, strict=False):
        if len(line) > MAX_CHARACTERS:
            raise ZooError(
                f"{origin}, {unit} {number}: {len(line):,} characters, and the limit is {MAX_CHARACTERS:,}. "
                "Put each sample on a line of its own."
            )
        tokens = tokenizer.split(line)
        refuse_long(tokens[:cut], f"{origin}, {unit} {number}")
        shortened += cut is not None and len(tokens) > cut
        samples.append(list(map(sys.intern, tokens[:cut])))
        if to_train:
            seen.update(samples[-1])
            _refuse_wide(len(seen), origin)
    return samples, shortened


def _refuse_wide(distinct: int, name: str) -> None:
    if distinct > MAX_VOCABULARY:
        raise ZooError(
            f"{name} has over {MAX_VOCABULARY:,} distinct tokens, which is the limit. "
            "Try --tokenizer wordpiece or char."
        )


def refuse_long(tokens: Tokens, place: str) -> None:
    if len(tokens) > MAX_LENGTH:
        raise ZooError(
            f"{place}: {len(tokens):,} tokens, and the limit is {MAX_LENGTH:,}. "
            "Split it, or in training cut long ones with --max-length N."
        )


def remarks_on(origin: str, counts: Mapping[str, int]) -> list[str]:
    return [f"{origin}: {what}: {count:,}." for what, count in counts.items() if count]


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

    def rows_at(self, step: int) -> np.ndarray:
        epoch, index = divmod(step, self.per_epoch)
        return self._order(epoch).take(range(index * self.size, (index + 1) * self.size), mode="wrap")

    def __getitem__(self, step: int) -> dict[str, np.ndarray]:
        rows = self.rows_at(step)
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
            raise ZooError(
                " ".join(
                    [f"{name} has {len(data)} to train on; at least 2 samples are needed.", *data.remarks]
                )
            )
        vocabulary = vocabulary or Vocabulary.of([*data.samples, *data.sources, tokenizer.pieces])
        _refuse_wide(len(vocabulary.tokens), name)
        classes = len({*data.labels} - {NO_LABEL})
        if classes > MAX_CLASSES:
            raise ZooError(
                f"{name} has {classes:,} labels, and the limit is {MAX_CLASSES:,}. Check the column."
            )
        lengths = set(map(len, data.samples))
        shortest = max(lengths) if len(lengths) == 1 else 1
        shape = shape or TextShape(
            len(vocabulary), max(lengths), shortest, classes, max(map(len, data.sources), default=0)
        )
        held_out = int(np.clip(len(data) * VALIDATION_SHARE, 1, MAX_VALIDATION))
        train, validation = hold_out(data, held_out)
        if not validation:
            raise ZooError(f"Every row of {name} has a label of its own. Is that the right column?")
        return cls(name, tokenizer, vocabulary, shape, train, validation, remarks=data.remarks, **rest)

    @property
    def held_out(self) -> Split:
        """The references for final scores: the test split, or the validation split if there is none."""
        return self.test or self.validation

    def without_test(self) -> Self:
        return replace(self, test=None)

    def scored(self, judge: Callable[[Sequence[str]], Iterable[float]]) -> Self:
        """With the score, from 0 to 1, that `judge` gives each of a list of texts."""

        def with_scores(split: Split) -> Split:
            return replace(
                split, scores=list(map(float, judge(list(map(self.tokenizer.join, split.samples)))))
            )

        test = self.test and with_scores(self.test)
        return replace(
            self, train=with_scores(self.train), validation=with_scores(self.validation), test=test
        )

    @functools.cached_property
    def labels(self) -> list[str]:
        return sorted({*self.train.labels} - {NO_LABEL})

    @functools.cached_property
    def checksum(self) -> str:
        content = [vars(self.train), vars(self.validation), self.vocabulary.tokens]
        return hashlib.sha256(json.dumps(content).encode()).hexdigest()

    def epoch_steps(self, batch_size: int) -> int:
        return batches_for(len(self.train), batch_size)

    def arrays(self, split: Split) -> dict[str, np.ndarray]:
        """`ids` `[n, max_length]`, and any `label`, `source` and `score`.

        Text in reading order has the ids of its NEIGHBOURS, which are empty where this split lacks one.
        """
        arrays = {"ids": self.vocabulary.encode(split.samples, self.shape.max_length)}
        if split.labels:
            ids = {label: id_ for id_, label in enumerate(self.labels)}
            arrays["label"] = np.array([ids.get(label, FREE) for label in split.labels], np.int32)
        if split.sources:
            arrays["source"] = self.vocabulary.encode(split.sources, self.shape.source_length)
        if split.scores:
            arrays["score"] = np.array(split.scores, np.float32)
        if split.places:
            rows, ids_or_none = (
                {place: row for row, place in enumerate(split.places)},
                np.pad(arrays["ids"], [(0, 1), (0, 0)]),
            )
            for name, step in NEIGHBOURS.items():
                arrays[name] = ids_or_none[[rows.get(place + step, -1) for place in split.places]]
        return arrays

    def batches(self, size: int, seed: int = 0) -> Any:
        """One epoch of the training split as a `tf.data.Dataset` for `fit`, reshuffled on each pass."""
        import tensorflow as tf

        batches, steps = Batches(self.arrays(self.train), size, [seed]), itertools.count()

        def epoch() -> Any:
            first = next(steps) * batches.per_epoch
            return (batches[first + index] for index in range(batches.per_epoch))

        signature = {name: tf.TensorSpec(array.shape, array.dtype) for name, array in batches[0].items()}
        dataset = tf.data.Dataset.from_generator(epoch, output_signature=signature)
        return dataset.apply(tf.data.experimental.assert_cardinality(batches.per_epoch))


def hold_out(data: Split, count: int) -> tuple[Split, Split]:
    """The rest and `count` rows, chosen by a generator whose stream NumPy promises never to change.

    The rest keeps a row of every label, and all rows that lack one where others have it.
    """
    order = np.random.RandomState(0).permutation(len(data)).tolist()
    kept = set({data.labels[row]: row for row in order}.values()) if data.labels else set()
    kept |= {row for row, label in enumerate(data.labels) if label == NO_LABEL}
    chosen = set(itertools.islice((row for row in order if row not in kept), count))
    return data.select(sorted({*order} - chosen)), data.select(sorted(chosen))
