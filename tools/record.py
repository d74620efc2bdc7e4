"""Fills `exported/results.json`, the one source of the figures in the docs, and redraws those.

python tools/record.py run RECIPE... [--seeds 0 1 2]    train what is not yet recorded; it resumes
python tools/record.py add RUN_FOLDER...                record finished runs of recipes
python tools/record.py compare DATA|MODEL...            sweep pretrained models: a data set's, or one
"""

import argparse
import json
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import filelock
import tables

import zoo
from zoo.families.registry import get_family
from zoo.files import write_json
from zoo.models.loading import pretrained
from zoo.training.folder import RunFolder
from zoo.training.recipe import get_recipe, recipe_name

Row = dict[str, Any]


def identity(row: Row) -> tuple[Any, ...]:
    return row["recipe"], row["preset"], json.dumps(row["changes"], sort_keys=True), row["seed"]


def changes_from_recipe(name: str, preset: str, settings: dict[str, Any]) -> dict[str, Any]:
    recipe = get_recipe(name)
    intended = get_family(recipe.family).settings_for(preset, getattr(recipe, preset))
    actual = intended.changed(settings)
    return {key: value for key, value in settings.items() if getattr(actual, key) != getattr(intended, key)}


def row_of(run: RunFolder) -> Row:
    if not run.metrics.exists():
        raise zoo.ZooError(f"{run.path} is not a finished run.")
    results, stored = (json.loads(path.read_bytes()) for path in (run.metrics, run.settings))
    name = recipe_name(results["family"], results["data"])
    changes = changes_from_recipe(name, results["preset"], stored["settings"])
    if stored["init_checksum"]:
        changes["init"] = "MODEL"
    return _brief({"recipe": name, "changes": changes, **results}) | {"settings": stored["settings"]}


def judged(run: RunFolder) -> Row:
    """The run's row, with the further metrics that its recipe names."""
    row = row_of(run)
    if metrics := get_recipe(row["recipe"]).metrics:
        for stage, model in [(row, run.model), *([(row["before"], run.before)] if "before" in row else [])]:
            stage["scores"] |= _brief(zoo.evaluate(model, metrics=metrics, n=stage["scores"]["samples"]))
    return row


def _brief(value: Any) -> Any:
    """Five decimals, and of each protocol only what varies."""
    if isinstance(value, list):
        return list(map(_brief, value))
    if isinstance(value, dict):
        protocol = value.get("protocol", {})
        kept = {key: protocol[key] for key in ("temperature", "samples", "references") if key in protocol}
        return kept | {key: _brief(part) for key, part in value.items() if key != "protocol"}
    return round(value, 5) if isinstance(value, float) else value


@contextmanager
def editing(path: Path) -> Iterator[dict[str, Any]]:
    """Several copies of this tool may share the file."""
    with filelock.FileLock(path.with_suffix(".lock")):
        results = read(path)
        yield results
        write_json(path, results)


def read(path: Path) -> dict[str, Any]:
    return json.loads(path.read_bytes()) if path.exists() else {"runs": [], "comparisons": {}}


def add(folders: list[Path], path: Path) -> None:
    """A run takes the place of an earlier one with the same recipe, preset, changes and seed."""
    new = [judged(RunFolder(folder)) for folder in folders]
    with editing(path) as results:
        rows = {identity(row): row for row in [*results["runs"], *new]}
        results["runs"] = [rows[key] for key in sorted(rows)]


def run(recipes: list[str], seeds: list[int], preset: str, folder: Path, path: Path) -> None:
    """Each run has a process of its own, and one that fails does not stop the rest."""
    names, failed = [recipe_name(each.family, each.data) for each in map(get_recipe, recipes)], []
    for seed in seeds:
        for name in names:
            rows = [row for row in read(path)["runs"] if identity(row) == (name, preset, "{}", seed)]
            if rows and not changes_from_recipe(name, preset, rows[0]["settings"]):
                print(f"{name}, seed {seed}, is already recorded.", file=sys.stderr)
                continue
            out = folder / f"{name}-{preset}-{seed}"
            options = ["--preset", preset, "--seed", str(seed), "--out", str(out)]
            if subprocess.call([sys.executable, "-m", "zoo", "recipe", name, *options]):
                failed.append(str(out))
            else:
                add([out], path)
    if failed:
        raise zoo.ZooError(f"These runs failed: {', '.join(failed)}.")


def compare(wanted: list[str], path: Path) -> None:
    """The models must share a data set. Its other models keep their entries."""
    names = [name for name in pretrained() if any(f"-{name}".endswith(f"-{each}") for each in wanted)]
    found = zoo.compare(names)
    data = found["protocol"]["reference"].removesuffix(" (test)")
    shown = ("name", "kind", "count", "scores", "intervals", "curve")
    entries = [{key: _brief(entry[key]) for key in shown if key in entry} for entry in found["entries"]]
    with editing(path) as results:
        earlier = results["comparisons"].get(data, {"entries": []})["entries"]
        kept = {entry["name"]: entry for entry in earlier if entry["name"] in pretrained()}
        merged = (kept | {entry["name"]: entry for entry in entries}).values()
        in_order = sorted(
            merged, key=lambda entry: (entry["kind"], entry["name"] * (entry["kind"] == "model"))
        )
        results["comparisons"][data] = found | {"entries": in_order}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("action", choices=["run", "add", "compare"])
    parser.add_argument("names", nargs="+")
    parser.add_argument("--seeds", nargs="+", type=int, default=[0])
    parser.add_argument("--preset", default="compact")
    parser.add_argument("--runs", type=Path, default=Path("runs"), help="where run folders go")
    parser.add_argument("--results", type=Path, default=tables.RESULTS)
    given = parser.parse_args()
    try:
        if given.action == "run":
            run(given.names, given.seeds, given.preset, given.runs, given.results)
        elif given.action == "add":
            add(list(map(Path, given.names)), given.results)
        else:
            compare(given.names, given.results)
        if given.results == tables.RESULTS:
            tables.refresh()
    except zoo.ZooError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
