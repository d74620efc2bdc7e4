"""The commands in `tools/` that the docs name, at their smallest."""

import json

import bench
import pytest
import ship
import survey
import tables
from helpers import needs_corpora, python

import zoo
from zoo.training.folder import RunFolder

pytestmark = pytest.mark.full


def test_a_recorded_result_comes_again_and_ships(tmp_path, monkeypatch, stock_compiler):
    """Another processor rounds differently, and so draws other samples."""
    runs = json.loads(tables.RESULTS.read_bytes())["runs"]
    (recorded,) = (run["scores"] for run in runs if run["recipe"] == "cot_arithmetic")
    done = python("-m", "zoo", "recipe", "cot_arithmetic", "--preset=compact", "--out", tmp_path / "run")
    assert done.returncode == 0, done.stderr
    monkeypatch.setattr(ship, "EXPORTED", tmp_path)
    folder = ship.ship(RunFolder(tmp_path / "run"))
    card = json.loads((folder / "card.json").read_bytes())
    for name in ("bleu_4", "self_bleu_4", "nll", "valid"):
        assert card["scores_in_float32"][name] == pytest.approx(recorded[name], abs=0.02)
    assert zoo.load(folder).generate(8, seed=0) == card["samples"]
    assert card["command"] in (folder / "README.md").read_text(encoding="utf-8")


def test_the_benchmark_times_a_case_and_a_familys_steps():
    done = python(bench.__file__, "--json", "--data=scenes", "lstm.sample", "metrics.bleu", "gsgan")
    assert done.returncode == 0, done.stderr
    steps = [f"gsgan.compact.{step}" for step in ("generator_step", "discriminator_step", "compilation")]
    assert {name for name, time in json.loads(done.stdout).items() if time > 0} == {
        "lstm.sample",
        "metrics.bleu",
        *steps,
    }


@pytest.mark.parametrize(
    ("arguments", "row"),
    [
        (["corpus", "1000"], "1,000 training lines"),
        (["generate", "organ-qm9"], "organ-qm9: SavedModel"),
        pytest.param(["metrics", "rouge", "--most=100"], "rouge", marks=needs_corpora),
    ],
    ids=["corpus", "generate", "metrics"],
)
def test_the_survey_prints_its_rows(arguments, row):
    done = python(survey.__file__, *arguments)
    assert done.returncode == 0, done.stderr
    assert any(line.startswith(row) for line in done.stdout.splitlines())
