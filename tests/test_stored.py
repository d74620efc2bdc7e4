"""What format 1 stored must open in every later release. Never write the files in tests/format1 again."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import counting_lines

import zoo
from zoo.files import read_arrays

STORED = Path(__file__).parent / "format1"


@pytest.mark.parametrize("name", ["model.npz", "model.onnx"])
def test_a_stored_model_writes_what_it_wrote(name):
    assert zoo.load(STORED / name).generate(8, seed=0) == (STORED / "samples.txt").read_text().splitlines()


@pytest.mark.full
def test_a_run_that_was_stopped_in_its_game_goes_on(tmp_path, capsys):
    out = shutil.copytree(STORED / "run", tmp_path / "run")
    (arrays, about), log = read_arrays(out / "checkpoint.npz"), (out / "log.jsonl").read_text()
    settings = json.loads((out / "settings.json").read_text())["settings"]
    zoo.train("seqgan", counting_lines(400), preset="smoke", out=out, settings=settings)
    assert f"Resuming from step {about['step']}." in capsys.readouterr().err
    assert (out / "log.jsonl").read_text().startswith(log)
    for name, weight in read_arrays(out / "before.npz")[0].items():
        np.testing.assert_array_equal(weight, arrays[f"start/generator.{name}"])
