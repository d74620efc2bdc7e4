import json
import os
from pathlib import Path

import pytest
from helpers import python

import zoo
from zoo.data.catalog import DATASETS
from zoo.families.registry import get_family
from zoo.training.recipe import PRESETS, get_recipe, recipe_names

every_recipe = pytest.mark.parametrize("name", recipe_names())


@every_recipe
def test_a_recipe_is_named_for_its_experiment_and_its_settings_exist(name):
    recipe = get_recipe(name)
    assert name == f"{recipe.family}_{recipe.data}".replace("-", "_")
    for preset in PRESETS:
        settings = get_family(recipe.family).settings_for(preset, getattr(recipe, preset))
        assert all(getattr(settings, key) == value for key, value in getattr(recipe, preset).items())


@pytest.mark.full
@every_recipe
def test_a_recipes_script_runs_to_the_end(name, tmp_path):
    if not (os.environ.get("ZOO_DATA") or DATASETS[get_recipe(name).data].startswith("Built in")):
        pytest.skip("ZOO_DATA is not set")
    done = python(Path(__file__).parents[1] / f"recipes/{name}.py", "--preset", "smoke", "--out", tmp_path)
    assert done.returncode == 0, done.stderr
    first, *following = done.stderr.splitlines()[:3]  # a remark on the data may come between
    assert "smoke preset, on " in first
    assert any("of training to go" in line for line in following)
    assert "WARNING" not in done.stderr
    assert "self_bleu_5" in done.stdout
    assert json.loads((tmp_path / "metrics.json").read_text())["scores"]["length"] >= 1
    # At temperature 1, since a greedy model this young may write one line whatever its code.
    model = zoo.load(tmp_path / "model.onnx")
    source = " ".join(model.header.tokens[5:11]) if model.header.needs_source else None
    assert len(set(model.generate(200, temperature=1, seed=0, source=source))) > 100


def test_a_users_choice_overrules_the_recipes(monkeypatch):
    monkeypatch.setattr("zoo.training.api.train", lambda family, **options: options)
    options = get_recipe("leakgan_coco").run(preset="compact", settings={"temperature": 0.8})
    assert options["settings"] == {"temperature": 0.8}
    assert options["out"] == "runs/leakgan_coco-compact-0"
    assert "mle_epochs" not in get_recipe("seqgan_poems").run(preset="compact", init="model.npz")["settings"]
