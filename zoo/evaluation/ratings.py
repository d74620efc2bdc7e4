"""Human evaluation: a blind sheet to rate, and scores from the filled sheets."""

import hashlib
import json
import os
import random
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from zoo.data.own import Columns
from zoo.data.tables import as_text, read_table, write_table
from zoo.errors import ZooError
from zoo.evaluation.contestants import Entrant, gather, shared_reference
from zoo.export.header import FORMAT, check_format
from zoo.files import PathLike, write_json
from zoo.metrics.trial import Trial

REAL = "Real text"
WORST, BEST = 1, 5
_DRAWS = 2000


def rating_sheet(
    models: Sequence[Entrant],
    out: PathLike,
    *,
    reference: PathLike | None = None,
    n: int = 50,
    seed: int = 0,
    text_column: str | None = None,
    tokenizer: str | None = None,
    encoding: str = "utf-8",
) -> Path:
    """Writes `n` lines from each model or file and from real text, shuffled. Returns the key's path.

    Every line is split and joined again in the same case, so its spacing does not give away its writer.
    """
    sheet, key = Path(out), Path(out).with_suffix(".key.json")
    if sheet.suffix.lower() != ".csv":
        raise ZooError(f"The sheet's name must end in .csv, not {sheet.name!r}.")
    for path in (sheet, key):
        if path.exists():
            raise ZooError(f"{path} already exists, and may hold ratings or their key. Choose another --out.")
    columns = Columns(text_column)
    contestants = gather(models, encoding, columns)
    real = shared_reference(contestants, reference, None, tokenizer, encoding, columns)
    supply = {each.name: len(each.lines) for each in contestants if each.lines} | {REAL: len(real.held_out)}
    scarcest = min(supply, key=supply.__getitem__)
    if not 2 <= n <= supply[scarcest]:
        raise ZooError(f"-n must be from 2 to {supply[scarcest]:,}, the lines of {scarcest}.")
    rng = random.Random(seed)
    lines = {REAL: rng.sample(real.folded_held_out, n)}
    for each in contestants:
        trial = Trial(real, each.draw(n, seed) if each.model else rng.sample(each.lines, n))
        each.inspect(trial, insist=tokenizer is not None)
        lines[each.name] = trial.samples
    items = [(name, real.tokenizer.join(tokens)) for name, own in lines.items() for tokens in own]
    rng.shuffle(items)
    prefix = "s" + hashlib.sha256(json.dumps(items).encode()).hexdigest()[:6]  # ties a sheet to its key
    rows = {f"{prefix}x{number}": item for number, item in enumerate(items, 1)}
    write_json(key, {"format": FORMAT, "writers": {id_: name for id_, (name, _) in rows.items()}})
    write_table(
        sheet, ["text", "rating", "id"], [[as_text(text), "", id_] for id_, (_, text) in rows.items()]
    )
    return key


def score_ratings(key: PathLike, sheets: Sequence[PathLike], *, encoding: str = "utf-8") -> dict[str, Any]:
    """Each writer's mean rating, from one filled sheet a rater.

    Its 95% interval is a bootstrap over both lines and raters. Lines left blank are counted.
    """
    writers = _read_key(Path(key))
    if isinstance(sheets, str | os.PathLike) or not sheets:
        raise ZooError("Give a list of filled sheets, one for each rater.")
    if len({Path(sheet).resolve() for sheet in sheets}) < len(sheets):
        raise ZooError("A sheet is named twice, which would count its rater twice.")
    ratings = np.array([_read_sheet(Path(sheet), writers, encoding) for sheet in sheets])  # [raters, lines]
    rng, scores = np.random.default_rng(0), {}
    for name in sorted(set(writers.values())):
        own = ratings[:, [writer == name for writer in writers.values()]]
        rated, values = ~np.isnan(own), np.nan_to_num(own)
        if rated.any(axis=0).sum() < 2:
            raise ZooError(f"Fewer than two lines of {name} are rated. Fill in more of the rating column.")
        raters, lines = (rng.multinomial(size, [1 / size] * size, _DRAWS) for size in own.shape)
        totals, counts = (np.sum(raters @ table * lines, axis=1) for table in (values, rated))
        means = totals[counts > 0] / counts[counts > 0]
        scores[name] = {
            "mean": float(np.nanmean(own)),
            "interval": np.quantile(means, [0.025, 0.975]).tolist(),
            "ratings": int(rated.sum()),
        }
    protocol = {
        "raters": len(sheets),
        "scale": [WORST, BEST],
        "unrated": int(np.isnan(ratings).sum()),
        "intervals": f"95%, from {_DRAWS:,} bootstrap draws of lines and of raters",
    }
    return {"scores": scores, "protocol": protocol}


def _read_key(path: Path) -> dict[str, str]:
    try:
        key = json.loads(path.read_bytes())
        found, writers = key["format"], dict(key["writers"])
    except (ValueError, KeyError, TypeError):
        raise ZooError(f"{path} is not the key of a rating sheet. Give its .key.json file first.") from None
    check_format(found, str(path))
    return writers


def _read_sheet(path: Path, writers: dict[str, str], encoding: str) -> list[float]:
    """Only ids and ratings are read, so it does not matter how a spreadsheet saved the text's accents."""
    found: dict[str, float] = {}
    table = read_table(path, ["id", "rating"], encoding, errors="replace")
    for row, id_, rating in zip(table.rows, table.column("id"), table.column("rating"), strict=True):
        where, id_ = f"{path}, row {row}", id_.lower()
        if not id_:
            if rating:
                raise ZooError(f"{where} has a rating and no id. If it is a total or a note, delete it.")
            continue
        if id_ not in writers or id_ in found:
            fault = "stands twice" if id_ in found else "is not in the key. Is this the key of another sheet?"
            raise ZooError(f"{where}: the id {id_!r} {fault}")
        try:
            found[id_] = float(rating.replace(",", ".") or "nan")
        except ValueError:
            found[id_] = np.inf
        if rating and not WORST <= found[id_] <= BEST:
            raise ZooError(f"{where}: a rating is a number from {WORST} to {BEST}, not {rating!r}.")
    if np.isnan(list(found.values())).all():
        raise ZooError(f"{path} has no ratings. Fill in its rating column, from {WORST} to {BEST}.")
    return [found.get(id_, np.nan) for id_ in writers]
