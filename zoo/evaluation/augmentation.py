"""`zoo.augment`: more rows for a labelled table, and a measure of whether they help a classifier."""

import dataclasses
import statistics
import tempfile
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from zoo.data.corpus import Corpus, Split
from zoo.data.own import Columns, name_of, one_spelling, open_table, read_own, with_labels
from zoo.data.tables import Table, check_writable, write_table
from zoo.data.tokenizers import Tokenizer
from zoo.data.wordpiece import learn_wordpiece
from zoo.errors import ZooError
from zoo.families.registry import FAMILIES, family_entry
from zoo.files import PathLike
from zoo.metrics.classifier import train_classifier
from zoo.metrics.trial import Reference
from zoo.models.generator import TextGenerator
from zoo.models.requests import Request
from zoo.training.api import fit
from zoo.training.building import build
from zoo.training.display import Display
from zoo.training.folder import RunFolder
from zoo.training.recipe import check_preset

MARK = "generated"  # the column that says which rows are
HELD_OUT = 0.2
LEAST_ROWS, MOST_ROWS = 20, 1_000_000
_DRAWS = 5  # times that the missing rows are asked for
# Those that write new text from a label alone, or from a label and a row of it.
AUGMENTERS = [
    name
    for name, entry in FAMILIES.items()
    if not entry.unlabelled and (entry.columns == "label" or entry.group == "baseline")
]

Key = tuple[str, ...]


def augment(
    data: Any,
    out: PathLike,
    *,
    text_column: str = "text",
    label_column: str = "label",
    family: str = "mle",
    n: int | None = None,
    balance: bool = False,
    seeds: int = 3,
    preset: str = "compact",
    settings: dict[str, Any] | None = None,
    tokenizer: str = "word",
    encoding: str = "utf-8",
    max_length: int | None = None,
    say: Callable[[str], None] = lambda _: None,
) -> dict[str, Any]:
    """Writes the table to `out` with up to `n` generated rows, by default as many as it has.

    Their labels follow the table's, or with `balance` go to the smallest classes first. Each of the `seeds`
    holds out other rows, and trains a generator and both classifiers on the rest. The first's are written.
    """
    target, columns = Path(out), Columns(text_column, label_column)
    _check(target, family, n, seeds, preset)
    table = open_table(data, columns, encoding)
    check_writable(target, table.header)
    if MARK in (title.strip().casefold() for title in table.header):
        raise ZooError(f"{table.origin} already has a column named {MARK!r}. Augment the original table.")
    split_by, everything = read_own(table, columns, tokenizer, encoding, max_length)
    rows = with_labels(everything, table.origin)
    if len(rows) < LEAST_ROWS or len({*rows.labels}) < 2:
        raise ZooError(
            f"Augmenting needs {LEAST_ROWS} labelled rows and two labels; {table.origin} has fewer."
        )
    for remark in rows.remarks:
        say(remark)
    scoring = Reference(split_by.whole)
    keys = scoring.split(list(map(split_by.join, rows.samples)))
    taken = {*scoring.split(table.column(text_column)), *keys}
    wanted = _labels_wanted(rows.labels, len(rows) if n is None else n, balance)

    trials, written = [], []
    for seed in range(seeds):
        seen, unseen = _divide(keys, rows.labels, seed)
        say(f"Seed {seed}: training {family} on {len(seen):,} rows, with {len(unseen):,} held out.")
        model = _trained(family, name_of(data), split_by, rows.select(seen), preset, seed, settings or {})
        new, dropped = _new_rows(model, rows.select(seen), wanted, taken, scoring, seed)
        lines, labels = [keys[row] for row in seen], [rows.labels[row] for row in seen]
        test = [keys[row] for row in unseen], [rows.labels[row] for row in unseen]
        more = [*lines, *scoring.split([text for text, _ in new])], [*labels, *(label for _, label in new)]
        without, with_ = (float(train_classifier(*given).score(*test)) for given in ((lines, labels), more))
        trials.append(
            {
                "seed": seed,
                "held_out": len(unseen),
                "without": without,
                "with": with_,
                "generated": len(new),
                **dropped,
            }
        )
        if seed == 0:
            written = new
            _write(target, table, columns, new)
    return {
        "out": str(target),
        "wanted": len(wanted),
        "generated": len(written),
        **_summary(trials),
        "seeds": trials,
    }


def _check(target: Path, family: str, n: int | None, seeds: int, preset: str) -> None:
    check_preset(preset)
    if target.exists():
        raise ZooError(f"{target} already exists. Remove it, or choose another --out.")
    if family_entry(family) and family not in AUGMENTERS:
        raise ZooError(f"{family} does not write new rows for a label. These do: {', '.join(AUGMENTERS)}.")
    if seeds < 1 or (n is not None and not 1 <= n <= MOST_ROWS):
        raise ZooError(f"Give one seed or more, and from 1 to {MOST_ROWS:,} rows.")
    target.parent.mkdir(parents=True, exist_ok=True)


def _labels_wanted(labels: Sequence[str], count: int, balance: bool) -> list[str]:
    """Each goes to the class that is furthest behind: in its size, or in its share of the new rows."""
    names, sizes = np.unique(labels, return_counts=True)
    added, wanted = np.zeros(len(names)), []
    for _ in range(count):
        behind = np.argmin(sizes + added if balance else (added + 0.5) / sizes)
        added[behind] += 1
        wanted.append(str(names[behind]))
    return wanted


def _divide(keys: Sequence[Key], labels: Sequence[str], seed: int) -> tuple[list[int], list[int]]:
    """The rows to train on, and a share of each class to hold out. Equal texts stay on one side."""
    first_label = dict(zip(reversed(keys), reversed(labels), strict=True))
    quota = {label: int(size * HELD_OUT) for label, size in Counter(first_label.values()).items()}
    texts, held_out = sorted(first_label), set()
    for key in (texts[at] for at in np.random.default_rng(seed).permutation(len(texts))):
        if quota[first_label[key]] > 0:
            quota[first_label[key]] -= 1
            held_out.add(key)
    if not held_out:
        raise ZooError("No label has five different texts, so none can be held out. Check the columns.")
    seen, unseen = (
        [row for row, key in enumerate(keys) if (key in held_out) == side] for side in (False, True)
    )
    return seen, unseen


def _trained(
    family: str,
    name: str,
    tokenizer: Tokenizer,
    rows: Split,
    preset: str,
    seed: int,
    settings: dict[str, Any],
) -> TextGenerator:
    if tokenizer.pieces:  # those of the whole table would know the held-out rows
        texts = list(map(tokenizer.join, rows.samples))
        tokenizer = learn_wordpiece(texts)
        rows = dataclasses.replace(rows, samples=list(map(tokenizer.split, texts)))
    corpus = Corpus.of(name, tokenizer, rows)
    model = build(family, corpus, preset, seed, settings, ["label"])
    with tempfile.TemporaryDirectory() as folder, Display(False) as display:
        model.compile(epoch_steps=corpus.epoch_steps(model.settings.batch_size))
        fit(model, corpus, RunFolder(Path(folder)), display)
    return TextGenerator.of(model, corpus)


def _new_rows(
    model: TextGenerator, rows: Split, wanted: Sequence[str], taken: set[Key], scoring: Reference, seed: int
) -> tuple[list[tuple[str, str]], dict[str, int]]:
    """Text and label. Copies of the table's rows and repeats are dropped, counted, and asked for again."""
    rng, header = np.random.default_rng(seed), model.header
    of_label: dict[str, list[Any]] = {label: [] for label in header.labels}
    for tokens, label in zip(rows.samples, rows.labels, strict=True):
        of_label[label].append(tokens)
    found: dict[Key, tuple[str, str]] = {}
    missing, dropped = [label for label in wanted if label in of_label], {"copies": 0, "duplicates": 0}
    for draw in range(_DRAWS):
        sources = [
            of_label[label][rng.integers(len(of_label[label]))] for label in missing if header.needs_source
        ]
        texts = Request(len(missing), missing, sources).write(model, header.temperature, seed * _DRAWS + draw)
        asked, missing = missing, []
        for text, key, label in zip(texts, scoring.split(texts), asked, strict=True):
            if key in taken or key in found:
                dropped["copies" if key in taken else "duplicates"] += 1
                missing.append(label)
            else:
                found[key] = (text, label)
    return list(found.values()), dropped


def _write(target: Path, table: Table, columns: Columns, new: Sequence[tuple[str, str]]) -> None:
    """A generated row's label is spelt as a real row's cell is, and its other cells are empty."""
    width, (text_at, label_at) = len(table.header), map(table.place, columns.wanted)
    rows = [[*row, *[None] * width][:width] for row in table.rows.values()]
    cells: dict[str, Any] = {}
    for label, row in zip(one_spelling(table.column(columns.wanted[1])), rows, strict=True):
        cells.setdefault(label.casefold(), row[label_at])
    made = [
        [{text_at: text, label_at: cells[label.casefold()]}.get(at) for at in range(width)]
        for text, label in new
    ]
    marked = [[*row, False] for row in rows] + [[*row, True] for row in made]
    write_table(target, [*table.header, MARK], marked, ";" if table.separator == ";" else ",")


def _summary(trials: Sequence[dict[str, Any]]) -> dict[str, Any]:
    series = {name: [trial[name] for trial in trials] for name in ("without", "with")}
    series["gain"] = [trial["with"] - trial["without"] for trial in trials]
    return {
        name: {
            "mean": statistics.fmean(values),
            "deviation": statistics.stdev(values) if values[1:] else None,
        }
        for name, values in series.items()
    }
