"""Writes the docs' tables of results, and the README's figure, from `exported/results.json`.

    python tools/tables.py

A page asks for a table with a pair of comments, and all between them is replaced:

    <!-- runs recipes=*_oracle columns=oracle_nll,nll -->    recipes' runs, before and after their game
    <!-- pretrained data=coco columns=bleu_5,gap -->         shipped models, real text and published points
    <!-- gaps recipe=leakgan_coco -->                        each seed against the curve of `mle-coco`
    <!-- papers -->                                          each checked figure of a paper, beside ours
    <!-- end -->

It also rewrites the reference page.
"""

import fnmatch
import hashlib
import json
import math
import re
import statistics
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import reference

from zoo.errors import ZooError
from zoo.evaluation import figures
from zoo.evaluation.published import PAPERS, Published
from zoo.files import write_text

ROOT = Path(__file__).resolve().parent.parent
RESULTS = ROOT / "exported" / "results.json"
FIGURE = ROOT / "docs" / "quality-diversity.svg"
REFERENCE = ROOT / "docs" / "reference.md"
_BLOCK = re.compile(r"(<!-- (runs|pretrained|papers|gaps) (.*?)-->\n).*?(<!-- end -->)", re.DOTALL)
_HEADINGS = {
    "gap": "Over the MLE curve",
    "nll": "Held-out NLL",
    "oracle_nll": "Oracle NLL",
    "nll_at_temperature": "Held-out NLL, cooled",
    "core_minutes": "Core minutes",
    "valid_distinct": "Valid and distinct",
    "lm_score": "LM score",
    "kl": "KL",
    "iw_nll": "Weighted NLL",
}

Results = dict[str, Any]


def heading(name: str) -> str:
    for old, new in {"self_bleu_": "Self-BLEU-", "bleu_": "BLEU-", "ms_jaccard_": "MS-Jaccard-"}.items():
        name = name.replace(old, new)
    return _HEADINGS.get(name, name[0].upper() + name[1:].replace("_", " "))


def markdown(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    rows = list(rows)
    for title, column in zip(header, zip(*rows, strict=True), strict=True):
        if not any(column):
            raise ZooError(f"No result has a value for the column {title!r}.")
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, ["---"] * len(header), *rows])


def cells(seeds: Sequence[dict[str, Any]], names: Sequence[str]) -> list[str]:
    """The mean of each score, and its standard deviation where there are several seeds."""

    def cell(name: str) -> str:
        values = [scores[name] for scores in seeds if scores.get(name) is not None]
        if name in ("core_minutes", "active_units") or not values:
            return str(math.ceil(statistics.fmean(values))) if values else ""
        return f"{statistics.fmean(values):.3f}" + (
            f" ± {statistics.stdev(values):.3f}" if values[1:] else ""
        )

    return list(map(cell, names))


def _minutes(stage: dict[str, Any]) -> dict[str, float]:
    """Of the whole run, times the cores that it had."""
    if "seconds" not in stage:
        return {}
    cores = re.match(r"(\d+) CPU", stage["device"])
    return {"core_minutes": stage["seconds"]["total"] / 60 * int(cores[1])} if cores else {}


def _shows(published: Sequence[Published], names: Sequence[str]) -> bool:
    return any(name in each.scores for each in published for name in names)


def runs(results: Results, recipes: str, columns: str, cooled: str = "yes") -> str:
    names, rows, at = columns.split(","), [], {"yes": "scores", "no": "scores_at_temperature_1"}[cooled]
    for pattern in recipes.split(","):
        groups: dict[tuple[str, str], list[dict[str, Any]]] = {}
        for run in results["runs"]:
            if fnmatch.fnmatch(run["recipe"], pattern) and run["preset"] == "compact":
                changes = [f"`{key}={value}`" for key, value in run["changes"].items()]
                groups.setdefault((run["recipe"], " ".join(changes)), []).append(run)
        if not groups:
            raise ZooError(f"No run of {pattern} is recorded.")
        for (recipe, changes_), own in sorted(groups.items()):
            if recipe in PAPERS and not changes_ and at == "scores" and _shows(PAPERS[recipe], names):
                for name, _, scores in PAPERS[recipe]:
                    rows.append([f"`{recipe}`", f"*{name}*", "", *cells([scores], names)])
            stages = {"trained": own}
            if "before" in own[0] and not changes_:
                stages = {"before the game": [run["before"] for run in own], "**after**": own}
            for stage, seeds in stages.items():
                label = f"with {changes_}" if changes_ else stage
                found = [seed.get(at, seed["scores"]) | _minutes(seed) for seed in seeds]
                rows.append([f"`{recipe}`", label, str(len(seeds)), *cells(found, names)])
    return markdown(["Recipe", "Stage", "Seeds", *map(heading, names)], rows)


def pretrained(results: Results, data: str, columns: str, kinds: str = "model,real,published") -> str:
    if data not in results["comparisons"]:
        raise ZooError(f"No comparison on {data} is recorded. Run: python tools/record.py compare {data}")
    comparison, names, rows = results["comparisons"][data], columns.split(","), []
    for entry in comparison["entries"]:
        if entry["kind"] in kinds:
            row = dict(zip(names, cells([entry["scores"]], names), strict=True))
            if row.get("gap"):
                gap, high = entry["scores"]["gap"], entry["intervals"]["gap"][1]
                row["gap"] = f"{gap:+.3f} ± {high - gap:.3f}"
            rows.append([f"`{entry['name']}`" if entry["kind"] == "model" else entry["name"], *row.values()])
    for point in comparison["published"] if "published" in kinds else []:
        rows.append([f"*{point['name']} ({point['source']})*", *cells([point["scores"]], names)])
    return markdown(["", *map(heading, names)], rows)


def gaps(results: Results, recipe: str) -> str:
    entries = {entry["name"]: entry for entry in results["comparisons"]["coco"]["entries"]}
    curve = sorted((point["self_bleu_5"], point["bleu_5"]) for point in entries["mle-coco"]["curve"])
    self_bleu, bleu = np.transpose(curve)

    def gap(scores: dict[str, float]) -> str:
        bar = np.interp(scores["self_bleu_5"], self_bleu, bleu, left=np.nan, right=np.nan)
        return "beyond its ends" if np.isnan(bar) else f"{scores['bleu_5'] - bar:+.3f}"

    names = ["bleu_5", "self_bleu_5", "copied", "length"]
    rows = [
        [str(run["seed"]), *cells([run["scores"]], names), gap(run["before"]["scores"]), gap(run["scores"])]
        for run in _plain_runs(results, recipe)
    ]
    return markdown(["Seed", *map(heading, names), "Over the curve, before the game", "After"], rows)


def _plain_runs(results: Results, recipe: str) -> list[dict[str, Any]]:
    own = [run for run in results["runs"] if run["recipe"] == recipe]
    return [run for run in own if run["preset"] == "compact" and not run["changes"]]


def papers(results: Results) -> str:
    rows = []
    for recipe, figures_ in PAPERS.items():
        own = [run["scores"] for run in _plain_runs(results, recipe)]
        name, source, scores = figures_[-1]  # any before it are the paper's baselines
        for metric, theirs in scores.items():
            lead = statistics.fmean(seed[metric] for seed in own) - theirs
            reached = lead <= 0 if metric.endswith("nll") else lead >= 0
            published = f"{theirs:.3f} ({source}{name.removeprefix('published')})"
            ours, sameness = cells(own, [metric, "self_bleu_4"])
            verdict = "met" if reached else "**missed**"
            rows.append([f"`{recipe}`", heading(metric), published, ours, verdict, sameness, str(len(own))])
    return markdown(["Recipe", "Measure", "Published", "Ours", "", "Our Self-BLEU-4", "Seeds"], rows)


def fill(page: str, results: Results) -> str:
    def block(found: re.Match[str]) -> str:
        table: Any = {"runs": runs, "pretrained": pretrained, "papers": papers, "gaps": gaps}[found[2]]
        return found[1] + table(results, **dict(pair.split("=") for pair in found[3].split())) + found[4]

    return _BLOCK.sub(block, page)


def stale(results: Results) -> dict[Path, str]:
    """The files that do not agree with `results`, and what each should hold.

    Other releases of Matplotlib draw other bytes, so the figure is known by a digest of its numbers.
    """
    pages = {path: path.read_text(encoding="utf-8") for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}
    wanted = {path: fill(old, results) for path, old in pages.items()} | {REFERENCE: reference.page()}
    found = {path: new for path, new in wanted.items() if new != pages.get(path)}
    if numbers := results["comparisons"].get("coco"):
        digest = hashlib.sha256(json.dumps(numbers).encode()).hexdigest()
        if not FIGURE.exists() or digest not in FIGURE.read_text(encoding="utf-8"):
            found[FIGURE] = figures.render(figures.quality_and_diversity, numbers, "svg", digest).decode()
    return found


def refresh() -> None:
    for path, text in stale(json.loads(RESULTS.read_bytes())).items():
        write_text(path, text)


if __name__ == "__main__":
    refresh()
