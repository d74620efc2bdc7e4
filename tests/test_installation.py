"""The package as a stranger gets it: a wheel of the last commit, with no extras, far from the checkout."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import needs_hub

from zoo.models.loading import pretrained

ROOT = Path(__file__).resolve().parents[1]


@pytest.mark.full
@needs_hub
@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="this is not a clone")
def test_a_wheel_from_a_git_url_trains_generates_and_exports(tmp_path):
    """ZOO_TEST_PYTHON names another Python to try."""
    clean = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "ZOO_DATA")}

    def run(*command):
        done = subprocess.run(command, cwd=tmp_path, env=clean, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr[-3000:]
        return done.stdout

    run(os.environ.get("ZOO_TEST_PYTHON", sys.executable), "-m", "venv", "venv")
    pip, zoo = (tmp_path / "venv/bin" / name for name in ("pip", "zoo"))
    run(pip, "wheel", "--no-deps", f"git+{ROOT.as_uri()}")
    (wheel,) = tmp_path.glob("*.whl")
    assert wheel.stat().st_size < 50e6
    run(pip, "install", "--no-compile", wheel)

    listed = json.dumps(json.loads(run(zoo, "list", "--json")))
    assert all(name in listed for name in pretrained())
    (tmp_path / "mine.txt").write_text("a cat sits.\na dog runs.\n" * 20)
    run(zoo, "train", "mle", "--data=mine.txt", "--preset=smoke", "--out=mine")
    run(zoo, "recipe", "leakgan_scenes", "--preset=smoke", "--out=scenes")
    run(zoo, "compare", "scenes", "-n", "100", "--temperatures=0.8,1")
    run(zoo, "export", "leakgan-coco", "--out=leakgan.onnx")
    ours, exported = (
        run(zoo, "generate", model, "-n1", "--seed=0") for model in ("leakgan-coco", "leakgan.onnx")
    )
    assert ours == exported != ""
