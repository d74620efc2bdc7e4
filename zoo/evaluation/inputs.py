"""Reading what a user names: real text to hold samples against, and files that go line for line."""

import dataclasses
import os
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from zoo.data.catalog import DATASETS
from zoo.data.corpus import MAX_LENGTH
from zoo.data.datasets import load_corpus, refuse_table
from zoo.data.reading import read_lines
from zoo.data.tokenizers import Tokenizer, get_tokenizer
from zoo.errors import ZooError
from zoo.files import PathLike
from zoo.metrics.trial import Reference
from zoo.models.generator import TextGenerator

Lines = PathLike | Sequence[str]  # a file, or its lines


def aligned(columns: dict[str, Lines | None], encoding: str) -> tuple[list[list[str]], int]:
    """The columns, which go line for line, and how many lines were skipped as blank in all their files.

    A line that is blank in only some files stays, so an empty sample counts against its label.
    """
    given, from_files = {}, True
    for name, lines in columns.items():
        if isinstance(lines, str | os.PathLike):
            refuse_table(Path(lines))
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


def refuse_long(lines: Sequence[Sequence[str]], origin: str) -> None:
    if len(longest := max(lines, key=len)) > MAX_LENGTH:
        raise ZooError(
            f"{origin}: the line that begins {' '.join(longest[:6])[:60]!r} has {len(longest):,} tokens, "
            f"and the limit is {MAX_LENGTH:,}. Give one sample a line."
        )


def find_reference(
    held_out: PathLike | None,
    training: PathLike | None,
    tokenizer: Tokenizer | None,
    encoding: str,
    training_labels: PathLike | None = None,
) -> Reference:
    """A named set brings its own training text. A file of held-out text does not."""
    if isinstance(held_out, str) and held_out in DATASETS:
        reference = Reference.of(load_corpus(held_out))
        if tokenizer and tokenizer.name != reference.tokenizer.name:
            raise ZooError(
                f"{held_out} is split by {reference.tokenizer.name}, but these samples by {tokenizer.name}."
            )
    else:
        reference = Reference(tokenizer or get_tokenizer("word"))
        if held_out:
            path = Path(held_out)
            if not path.exists():
                raise ZooError(
                    f"There is no file {path}, and no data set of that name ({', '.join(DATASETS)})."
                )
            (texts,), _ = aligned({"references": path}, encoding)
            real = list(map(reference.tokenizer.split, texts))
            refuse_long(real, path.name)
            reference = Reference(reference.tokenizer, path.name, real)
    if not training:
        if training_labels:
            raise ZooError("--training-labels go line for line with --training FILE, which is missing.")
        return reference
    (texts, labels), _ = aligned({"training lines": training, "labels": training_labels}, encoding)
    lines = list(map(reference.tokenizer.split, texts))
    return dataclasses.replace(
        reference, training_name=Path(training).name, training=lines, training_labels=labels
    )


def reference_for(
    model: TextGenerator, held_out: PathLike | None, training: PathLike | None, encoding: str
) -> Reference:
    """By default the named set that the model was trained on, which is also what it could have copied."""
    dataset = model.header.dataset
    reference = find_reference(held_out or dataset, training, model.header.tokenizer, encoding)
    if dataset and reference.training_name != dataset and not training:
        own = Reference.of(load_corpus(dataset))
        return dataclasses.replace(
            reference, training_name=dataset, training=own.training, training_labels=own.training_labels
        )
    return reference
