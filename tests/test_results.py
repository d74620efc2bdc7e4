"""The results file, the tools that fill it, and the docs that are drawn from it."""

import copy
import json

import pytest
import record
import tables
from helpers import python

from zoo.families.registry import FAMILIES
from zoo.models.loading import pretrained
from zoo.training.recipe import get_recipe, recipe_names

RESULTS = json.loads(tables.RESULTS.read_bytes())


def test_the_docs_agree_with_the_results_file():
    assert not list(tables.stale(RESULTS)), "Run: python tools/tables.py"


def test_a_changed_result_makes_the_docs_stale():
    changed = copy.deepcopy(RESULTS)
    changed["comparisons"]["coco"]["entries"][0]["scores"]["bleu_5"] += 0.01
    assert {path.name for path in tables.stale(changed)} == {
        "README.md",
        "results.md",
        "quality-diversity.svg",
    }


def test_every_recipe_and_family_has_a_row_made_with_todays_settings():
    for row in RESULTS["runs"]:
        changes = {name: value for name, value in row["changes"].items() if name != "init"}
        assert record.changes_from_recipe(row["recipe"], row["preset"], row["settings"]) == changes, row[
            "recipe"
        ]
    plain = {row["recipe"] for row in RESULTS["runs"] if not row["changes"]}
    assert plain == set(recipe_names())
    assert {get_recipe(name).family for name in plain} == FAMILIES.keys()


def test_the_sweep_is_of_the_shipped_models():
    entries = {entry["name"]: entry for data in RESULTS["comparisons"].values() for entry in data["entries"]}
    for name in (name for name in pretrained() if name.endswith("-coco")):
        folder = pretrained()[name]
        card = json.loads((folder / "card.json").read_bytes())
        assert entries[name]["scores"]["bleu_5"] == pytest.approx(card["scores"]["bleu_5"], abs=0.001)


def test_a_table_gives_the_mean_and_spread_of_seeds():
    runs = [
        {
            "recipe": "a_b",
            "preset": "compact",
            "changes": {},
            "scores": {"nll": nll},
            "before": {"scores": {"nll": 9}},
        }
        for nll in (1, 2, 3)
    ]
    page = tables.fill("<!-- runs recipes=a_* columns=nll -->\nold\n<!-- end -->", {"runs": runs})
    assert page.splitlines()[3:5] == [
        "| `a_b` | before the game | 3 | 9.000 ± 0.000 |",
        "| `a_b` | **after** | 3 | 2.000 ± 1.000 |",
    ]


@pytest.mark.full
def test_the_runner_records_each_seed_once(tmp_path, stock_compiler):
    options = ["leakgan_scenes", "--preset", "smoke", "--runs", tmp_path, "--results", tmp_path / "r.json"]
    assert python(record.__file__, "run", *options, "--seeds", 3).returncode == 0
    (row,) = json.loads((tmp_path / "r.json").read_bytes())["runs"]
    metrics = json.loads((tmp_path / "leakgan_scenes-smoke-3/metrics.json").read_bytes())
    assert (row["seed"], row["changes"]) == (3, {})
    assert row["scores"]["bleu_2"] == pytest.approx(metrics["scores"]["bleu_2"], abs=1e-5)
    assert "already recorded" in python(record.__file__, "run", *options, "--seeds", 3).stderr
