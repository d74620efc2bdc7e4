"""A user's own text, from lines or a table, with a count of all that was skipped or changed."""

import contextlib
import dataclasses
import math
import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import regex

from zoo.data.catalog import DATASETS
from zoo.data.corpus import NO_LABEL, Split, remarks_on, tokenize
from zoo.data.reading import read_lines
from zoo.data.tables import Table, is_table, read_table, table_of
from zoo.data.tokenizers import Tokenizer, get_tokenizer
from zoo.data.wordpiece import learn_wordpiece
from zoo.errors import ZooError


class Columns(NamedTuple):
    text: str | None = None  # by default the one named "text"
    label: str | None = None
    source: str | None = None
    score: str | None = None

    @property
    def wanted(self) -> list[str]:
        return [self.text or "text", *filter(None, self[1:])]


def name_of(data: Any) -> str:
    return Path(data).name if isinstance(data, str | os.PathLike) else "data"


def open_table(data: Any, columns: Columns, encoding: str) -> Table:
    if len({name.casefold() for name in columns.wanted}) < len(columns.wanted):
        raise ZooError("The text and any label, source or score must be different columns.")
    table = (
        read_table(Path(data), columns.wanted, encoding)
        if isinstance(data, str | os.PathLike)
        else table_of(data)
    )
    if not table.rows:
        raise ZooError(f"{table.origin} has no rows.")
    if row := table.overfull:
        raise ZooError(
            f"{table.origin}, row {row} has more cells than the header. Put quotation marks around text "
            f"that holds {table.separator!r}, and name every column."
        )
    return table


def read_own(
    data: Any, columns: Columns, tokenizer: str, encoding: str, cut: int | None = None, to_train: bool = False
) -> tuple[Tokenizer, Split]:
    """Rows with an empty label are kept, under NO_LABEL."""
    chosen = get_tokenizer(tokenizer)
    if isinstance(data, str | os.PathLike) and not Path(data).exists():
        raise ZooError(f"There is no file {data}, and no data set of that name ({', '.join(DATASETS)}).")
    if isinstance(data, str | os.PathLike) and not any(columns) and not is_table(Path(data)):
        lines = read_lines(Path(data), encoding)
        chosen = learn_wordpiece(lines) if tokenizer == "wordpiece" else chosen
        samples, shortened = tokenize(lines, chosen, str(data), cut, to_train=to_train)
        counts = {"blank lines skipped": samples.count([]), f"lines cut to {cut} tokens": shortened}
        places = [number for number, tokens in enumerate(samples) if tokens]
        return chosen, Split([*filter(None, samples)], remarks=remarks_on(str(data), counts), places=places)
    table = data if isinstance(data, Table) else open_table(data, columns, encoding)
    texts = [table.column(name) for name in (columns.wanted[0], columns.source) if name]
    chosen = (
        learn_wordpiece(line for lines in texts for line in lines) if tokenizer == "wordpiece" else chosen
    )
    parts, cuts = zip(
        *(tokenize(lines, chosen, table.origin, cut, table.rows, "row", to_train) for lines in texts),
        strict=True,
    )
    given = table.column(columns.label) if columns.label else []
    labels, kept = (
        one_spelling(given),
        [row for row, pair in enumerate(zip(*parts, strict=True)) if all(pair)],
    )
    counts = {
        "rows above the header skipped": table.above,
        "empty rows skipped": table.empty,
        f"rows with no text{' or no source' * bool(columns.source)} skipped": len(table.rows) - len(kept),
        f"cells cut to {cut} tokens": sum(cuts),
        "labels given their commonest spelling": sum(map(str.__ne__, given, labels)),
    }
    split = Split(parts[0], labels, parts[1] if columns.source else (), places=list(table.rows)).select(kept)
    split = dataclasses.replace(split, remarks=remarks_on(table.origin, counts))
    return chosen, _with_scores(split, table, columns.score) if columns.score else split


def _with_scores(split: Split, table: Table, column: str) -> Split:
    """The lowest becomes 0 and the highest 1. Rows with none are skipped."""
    cells = dict(zip(table.rows, table.column(column), strict=True))
    kept = split.select([row for row, number in enumerate(split.places) if cells[number]])
    values = [_number(cells[number], f"{table.origin}, row {number}: {column}") for number in kept.places]
    if len({*values}) < 2:
        raise ZooError(f"The column {column} of {table.origin} needs at least two different numbers.")
    low, high = min(values), max(values)
    remarks = [
        *split.remarks,
        *remarks_on(table.origin, {"rows with no score skipped": len(split) - len(kept)}),
        f"A score of 0 stands for {column} {low:g}, and 1 for {high:g}.",
    ]
    return dataclasses.replace(
        kept, scores=[(value - low) / (high - low) for value in values], remarks=remarks
    )


def _number(cell: str, place: str) -> float:
    """A comma is a decimal point, unless it might as well part thousands."""
    if regex.fullmatch(r"[+-]?[1-9][0-9]{0,2},[0-9]{3}", cell):
        raise ZooError(
            f"{place} is {cell}, whose comma may mark decimals or thousands. Write it without one."
        )
    with contextlib.suppress(ValueError):
        if math.isfinite(value := float(cell.replace(",", "."))):
            return value
    raise ZooError(f"{place} must be a number, not {cell[:40]!r}.")


def one_spelling(labels: Sequence[str]) -> list[str]:
    """Labels that differ only in case are one, as are 1 and 1.0."""
    labels = [
        regex.sub(r"(?<=^-?[0-9]+)\.0+$", "", label) if label[-1:] == "0" else label for label in labels
    ]
    counts = Counter(labels)
    best = {label.casefold(): label for label in sorted(counts, key=lambda label: (counts[label], label))}
    return [best[label.casefold()] for label in labels]


def with_labels(split: Split, origin: str) -> Split:
    if NO_LABEL not in split.labels:
        return split
    kept = split.select([row for row, label in enumerate(split.labels) if label != NO_LABEL])
    skipped = remarks_on(origin, {"rows with no label skipped": len(split) - len(kept)})
    return dataclasses.replace(kept, remarks=[*split.remarks, *skipped])
