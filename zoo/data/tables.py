"""Tables as people keep them: CSV, TSV and JSON Lines, gzipped or not, and data frames."""

import csv
import gzip
import io
import itertools
import json
import statistics
from collections.abc import Iterator, Mapping, Sequence, Sized
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import regex

from zoo.data.reading import LINE_END, clean, read_text
from zoo.errors import ZooError, unknown
from zoo.files import atomic

_SEPARATORS = {".csv": ",", ".tsv": "\t"}
_JSON_LINES = (".jsonl", ".ndjson")
_OTHERS = (".json", ".xls", ".xlsx", ".ods", ".parquet")
_HEADER_WITHIN = 20  # rows
_BY_PLACE = regex.compile(r"column[0-9]+")
_MISSING = ("None", "nan", "<NA>", "NaT")  # how the values that stand for an empty cell print
_LINE_BREAK = regex.compile(r"[\r\n]\s*")
_FORMULA = tuple("=+-@＝＋－＠")
_NUMBER = regex.compile(r"[+-]?[0-9.,]*[0-9](?:[eE][+-]?[0-9]+)?%?")


@dataclass(frozen=True)
class Table:
    origin: str
    header: Sequence[str]
    rows: Mapping[int, Sequence[Any]] = field(repr=False)  # by the number that a spreadsheet shows
    empty: int = 0  # rows that were skipped as empty, or as the header again
    separator: str = ","
    above: int = 0  # rows of text before the header

    def place(self, name: str) -> int:
        """Of the column with this name, in any case."""
        places = [at for at, title in enumerate(self.header) if _fold(title) == _fold(name)]
        if not places:
            raise unknown("column", name, [title[:40] for title in self.header if title])
        if len(places) > 1:
            raise ZooError(f"{self.origin} has two columns named {name!r}.")
        return places[0]

    def column(self, name: str) -> list[str]:
        """Each cell as one line of text."""
        place, cells = self.place(name), []
        for number, row in self.rows.items():
            value = row[place] if place < len(row) else None
            if isinstance(value, Sized) and not isinstance(value, str):
                raise ZooError(f"{self.origin}, row {number}: {name} must be one value, not {value!r:.40}.")
            cells.append(_LINE_BREAK.sub(" ", clean(_spelt(value), f"{self.origin}, row {number}")).strip())
        return cells

    @property
    def overfull(self) -> int | None:
        """The first row that has a cell beyond the last column."""
        width, usual = _width(self.header), statistics.mode(map(len, self.rows.values() or [()]))
        longest = max(usual, len(self.header))
        return next((n for n, row in self.rows.items() if any(row[width:]) or len(row) > longest), None)


def _fold(name: str) -> str:
    return name.strip().casefold()


def _spelt(value: Any) -> str:
    if isinstance(value, str):
        return value
    return "" if str(value) in _MISSING else str(value).removesuffix(".0")  # a gap turns integers to floats


def kind_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def is_table(path: Path) -> bool:
    return kind_of(path) in (*_SEPARATORS, *_JSON_LINES, *_OTHERS)


def read_table(path: Path, columns: Sequence[str], encoding: str = "utf-8", errors: str = "strict") -> Table:
    """Its header is an early row that names the `columns`, split by commas, semicolons or tabs.

    If they are all like "column2", and no row names them, it has no header.
    """
    if kind_of(path) in _OTHERS:
        raise ZooError(f"{path}: tables are read as CSV, TSV or JSON Lines. Save it as one of those.")
    text = read_text(path, encoding, errors)
    if not text.strip():
        raise ZooError(f"{path} is empty.")
    if kind_of(path) in _JSON_LINES:
        return _of_records(str(path), dict(_json_lines(text, path)))

    readings = []
    for separator in dict.fromkeys(_SEPARATORS.get(kind_of(path), "") + ",\t;"):
        lines, fault = _split(text, separator, kind_of(path) == ".tsv")
        if rows := {number: cells for number, cells in enumerate(lines, 1) if _width(cells)}:
            top, named = _header(rows, columns)
            header, fit = rows[top], _width(rows[top])
            if not named and all(map(_BY_PLACE.fullmatch, map(_fold, columns))):
                top, (header, fit) = 0, _by_place(rows)
            body = {
                n: list(map(_unguarded, cells)) for n, cells in rows.items() if n > top and cells != header
            }
            above = sum(number < top for number in rows)
            table = Table(str(path), header, body, len(lines) - top - len(body), separator, above)
            readings.append(((named, fit, not fault, not table.overfull), table, fault))
    if not readings:
        raise ZooError(f"{path} has no header row.")
    (named, *_), table, fault = max(readings, key=lambda reading: reading[0])
    try:
        for name in columns:
            table.place(name)
    except ZooError as error:
        hint = "\nIf the table has no header, add one, or name columns by place: --text-column column2."
        raise ZooError(f"{error}{hint * (not named)}") from None
    if fault:
        raise ZooError(f"{path}, {fault}. Inside a quoted cell, a quotation mark is written twice.")
    return table


def _width(cells: Sequence[str]) -> int:
    return max((at for at, cell in enumerate(cells, 1) if cell.strip()), default=0)


def _header(rows: Mapping[int, Sequence[str]], columns: Sequence[str]) -> tuple[int, int]:
    """Its number, and how many of the `columns` it names. One name below a row as wide is only a value."""
    best, widest = (0, 0, 0), 0
    for number, cells in itertools.islice(rows.items(), _HEADER_WITHIN):
        named, width = len({*map(_fold, cells)} & {*map(_fold, columns)}), _width(cells)
        best = max(best, (0 if named == 1 and 1 < width <= widest else named, width, -number))
        widest = max(widest, width)
    return -best[2], best[0]


def _by_place(rows: Mapping[int, Sequence[str]]) -> tuple[list[str], int]:
    """A header for rows that have none, and how well they fit it. Commas in a text make rows uneven."""
    width = statistics.mode(map(len, rows.values()))
    even = all(len(cells) == width for cells in rows.values())
    return [f"column{place}" for place in range(1, width + 1)], (width > 1) * (1 + even)


def _split(text: str, separator: str, named_tsv: bool) -> tuple[list[list[str]], str]:
    """The rows, as far as they can be read, and what is wrong with their quoting."""
    rows, fault = [], ""
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    try:
        for row in csv.reader(io.StringIO(text, ""), delimiter=separator, strict=True, skipinitialspace=True):
            rows.append(row)
    except csv.Error as error:
        fault = f"row {len(rows) + 1}: a quotation is not closed properly ({error})"
    if separator != "\t":
        return rows, fault
    for number, row in enumerate(rows, 1):
        if any("\t" in cell and _LINE_BREAK.search(cell) for cell in row):
            fault = fault or f"row {number}: a quotation runs over whole rows"
    if fault:  # many such files have no quoting, and a quotation mark is only text
        plain = [line.split("\t") for line in LINE_END.split(text.rstrip("\r\n"))]
        widths = [len(row) for row in plain if any(row)]
        if len({*itertools.dropwhile((1).__eq__, widths)}) == 1 or (named_tsv and max(widths) == 1):
            return plain, ""
    return rows, fault


def _json_lines(text: str, path: Path) -> Iterator[tuple[int, Mapping[str, Any]]]:
    wanted = 'each line must be an object, as in {"text": "..."}'
    for number, line in enumerate(LINE_END.split(text.rstrip("\r\n")), 1):
        try:
            record = json.loads(line.strip() or "{}")
        except json.JSONDecodeError as error:
            raise ZooError(f"{path}, line {number}: this is not JSON ({error.msg}); {wanted}.") from None
        if not isinstance(record, dict):
            raise ZooError(f"{path}, line {number}: {wanted}.")
        yield number, record


def _of_records(origin: str, records: Mapping[int, Mapping[Any, Any]]) -> Table:
    keys = list(dict.fromkeys(key for record in records.values() for key in record))
    rows = {number: list(map(record.get, keys)) for number, record in records.items() if record}
    return Table(origin, list(map(str, keys)), rows, len(records) - len(rows))


def table_of(data: Any) -> Table:
    """From a data frame, a mapping of columns, or a list of strings or of records."""
    if isinstance(data, Mapping) or hasattr(data, "columns"):
        names = list(getattr(data, "columns", data))
        if len(set(names)) < len(names):
            raise ZooError("Two columns of the data have the same name.")
        columns = {
            name: list(data[name].values() if isinstance(data[name], Mapping) else data[name])
            for name in names
        }
        if len({*map(len, columns.values())}) > 1:
            raise ZooError("The columns of the data are not equally long.")
        data = (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
    records = (row if isinstance(row, Mapping) else {"text": row} for row in data)
    return _of_records("the data", dict(enumerate(records, 1)))


def not_a_formula(cell: str) -> str:
    """With an apostrophe in front, where a spreadsheet would compute it."""
    return f"'{cell}" if cell.lstrip().startswith(_FORMULA) and not _NUMBER.fullmatch(cell.strip()) else cell


def _unguarded(cell: str) -> str:
    return cell[1:] if cell[:1] == "'" and not_a_formula(cell[1:]) == cell else cell


def as_text(cell: str) -> str:
    """With an apostrophe in front, where a spreadsheet would take it for a number or a date."""
    return f"'{cell}" if cell and not any(map(str.isalpha, cell)) else cell


def check_writable(path: Path, header: Sequence[str]) -> None:
    if kind_of(path) not in (*_SEPARATORS, *_JSON_LINES):
        raise ZooError(f"{path} must end in .csv, .tsv or .jsonl, with or without .gz.")
    if kind_of(path) in _JSON_LINES and len(set(header)) < len(header):
        raise ZooError(f"Two columns have the same name, or none, so {path} cannot be JSON Lines.")


def _plain(value: Any) -> Any:
    """As JSON has it: a data frame's gaps and NumPy's numbers are not."""
    if not isinstance(value, str) and str(value) in _MISSING:
        return None
    return value.item() if isinstance(value, np.generic) else value


def write_table(path: Path, header: Sequence[str], rows: Sequence[Sequence[Any]], comma: str = ",") -> None:
    """No cell of a CSV or TSV file is a formula, and a byte-order mark tells Excel that it is UTF-8."""
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    lines = kind_of(path) in _JSON_LINES
    with (
        atomic(path) as draft,
        opener(draft, "wt", encoding="utf-8" if lines else "utf-8-sig", newline="") as file,
    ):
        if lines:
            records = (dict(zip(header, map(_plain, row), strict=True)) for row in rows)
            file.writelines(json.dumps(record, ensure_ascii=False, default=str) + "\n" for record in records)
        else:
            writer = csv.writer(
                file, delimiter="\t" if kind_of(path) == ".tsv" else comma, quoting=csv.QUOTE_ALL
            )
            writer.writerows([not_a_formula(_spelt(cell)) for cell in row] for row in [header, *rows])
