"""Reading and writing tables that people open in a spreadsheet."""

import csv
import io
from collections.abc import Iterable, Sequence
from pathlib import Path

from zoo.data.reading import read_text
from zoo.errors import ZooError
from zoo.files import atomic

_FORMULA = tuple("=+-@＝＋－＠")


def read_table(
    path: Path, columns: Sequence[str], encoding: str = "utf-8", errors: str = "strict"
) -> list[tuple[int, list[str]]]:
    """The row number and the `columns` of each row that is not empty.

    The header is the first row that names them all, in any case, split by commas, semicolons or tabs.
    """
    text, wanted = read_text(path, encoding, errors), [name.casefold() for name in columns]
    for separator in ",;\t":
        try:
            rows = [
                [cell.strip() for cell in row]
                for row in csv.reader(io.StringIO(text, ""), delimiter=separator)
            ]
        except csv.Error:
            continue
        for at, row in enumerate(rows):
            header = [cell.casefold() for cell in row]
            if all(name in header for name in wanted):
                if twice := [name for name in wanted if header.count(name) > 1]:
                    raise ZooError(f"{path} has two columns named {twice[0]!r}.")
                places = [header.index(name) for name in wanted]
                return [
                    (number, [cells[place] if place < len(cells) else "" for place in places])
                    for number, cells in enumerate(rows[at + 1 :], at + 2)
                    if any(cells)
                ]
    raise ZooError(f"{path} has no header row that names the columns {', '.join(columns)}.")


def as_text(cell: str) -> str:
    """With an apostrophe in front, where a spreadsheet would take it for a formula, a number or a date."""
    risky = cell.lstrip().startswith(_FORMULA) or (cell and not any(map(str.isalpha, cell)))
    return f"'{cell}" if risky else cell


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """CSV, with the byte-order mark that tells Excel that it is UTF-8."""
    with atomic(path) as draft, draft.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, quoting=csv.QUOTE_ALL).writerows([header, *(map(as_text, row) for row in rows)])
