"""Reading what a user names: real text to hold samples against, and files that go line for line."""

import dataclasses
import os
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from zoo.data.catalog import DATASETS
from zoo.data.corpus import Split, tokenize
from zoo.data.datasets import load_corpus
from zoo.data.own import Columns, open_table, read_own, with_labels
from zoo.data.reading import read_lines
from zoo.data.tables import is_table
from zoo.data.tokenizers import Tokenizer, get_tokenizer
from zoo.errors import ZooError
from zoo.files import PathLike
from zoo.metrics.trial import Reference
from zoo.models.generator import TextGenerator

Lines = PathLike | Sequence[str]  # a file, or its lines


def is_table_file(lines: Lines | None) -> bool:
    return isinstance(lines, str | os.PathLike) and is_table(Path(lines))


def read_samples(
    samples: Lines,
    encoding: str,
    labels: Lines | None = None,
    sources: Lines | None = None,
    named: Columns = Columns(),  # noqa: B008
) -> tuple[list[list[str]], int]:
    """As `aligned`. A table gives its text, and any labels and sources that its `named` columns hold."""
    given, empty = {"samples": samples, "labels": labels, "sources": sources}, 0
    if is_table_file(samples):
        table = open_table(samples, named, encoding)
        given["samples"], empty = table.column(named.wanted[0]), table.empty
        for name, column in {"labels": named.label, "sources": named.source}.items():
            if column and given[name] is None:
                given[name] = table.column(column)
    columns, blank = aligned(given, encoding)
    return columns, blank + empty


def aligned(columns: dict[str, Lines | None], encoding: str) -> tuple[list[list[str]], int]:
    """The columns, which go line for line, and how many lines were skipped as blank in all their files.

    A line that is blank in only some files stays, so an empty sample counts against its label.
    """
    given, from_files = {}, True
    for name, lines in columns.items():
        if isinstance(lines, str | os.PathLike):
            if is_table(Path(lines)):
                raise ZooError(f"{lines} is a table. Give the {name} as a text file, one a line.")
            given[name] = read_lines(Path(lines), encoding)
        elif lines is not None:
            given[name], from_files = [unicodedata.normalize("NFC", line) for line in lines], False
    total = max(map(len, given.values()))
    if from_files:
        used = max(at for lines in given.values() for at, line in enumerate(lines, 1) if line)
        given = {name: lines[:used] for name, lines in given.items()}
    if len({*map(len, given.values())}) > 1:
        counts = " and ".join(f"{len(lines):,} {name}" for name, lines in given.items())
        raise ZooError(f"There are {counts}, but they must go line for line.")
    kept = [at for at, row in enumerate(zip(*given.values(), strict=True)) if any(row) or not from_files]
    found = [[given[name][at] for at in kept] if name in given else [] for name in columns]
    return found, total - len(kept)


def find_reference(
    held_out: PathLike | None,
    training: PathLike | None,
    tokenizer: Tokenizer | None,
    encoding: str,
    training_labels: PathLike | None = None,
    columns: Columns = Columns(),  # noqa: B008
) -> Reference:
    """A named set brings its own training text. A file of held-out text does not."""

    def read(path: PathLike) -> Split:
        own = columns if is_table(Path(path)) else Columns()
        return with_labels(read_own(path, own, reference.tokenizer.name, encoding)[1], str(path))

    if isinstance(held_out, str) and held_out in DATASETS:
        reference = Reference.of(load_corpus(held_out, keep_unlabelled=True))
        if tokenizer and tokenizer.name != reference.tokenizer.name:
            raise ZooError(
                f"{held_out} is split by {reference.tokenizer.name}, but these samples by {tokenizer.name}."
            )
    else:
        reference = Reference(tokenizer or get_tokenizer("word"))
        if held_out:
            real = read(held_out)
            conditions: dict[str, Any] = {"held_out_labels": real.labels, "held_out_sources": real.sources}
            reference = Reference(reference.tokenizer, Path(held_out).name, real.samples, **conditions)
    if not training:
        if training_labels:
            raise ZooError("--training-labels go line for line with --training FILE, which is missing.")
        return reference
    if training_labels:
        (texts, labels), _ = aligned({"training lines": training, "labels": training_labels}, encoding)
        seen = Split(tokenize(texts, reference.tokenizer, str(training))[0], labels)
    else:
        seen = read(training)
    return dataclasses.replace(
        reference, training_name=Path(training).name, training=seen.samples, training_labels=seen.labels
    )


def require_table(columns: Columns, *files: Lines | None) -> None:
    if any(columns) and not any(map(is_table_file, files)):
        raise ZooError("Columns are those of a table, and no file here is CSV, TSV or JSON Lines.")


def reference_for(
    model: TextGenerator,
    held_out: PathLike | None,
    training: PathLike | None,
    encoding: str,
    columns: Columns = Columns(),  # noqa: B008
) -> Reference:
    """By default the named set that the model was trained on, which is also what it could have copied."""
    dataset, tokenizer = model.header.dataset, model.header.tokenizer.whole
    dataset = dataset if dataset in DATASETS else None  # a model's file names no file of the user's
    reference = find_reference(held_out or dataset, training, tokenizer, encoding, columns=columns)
    if dataset and reference.training_name != dataset and not training:
        own = Reference.of(load_corpus(dataset, keep_unlabelled=True))
        return dataclasses.replace(
            reference, training_name=dataset, training=own.training, training_labels=own.training_labels
        )
    return reference
