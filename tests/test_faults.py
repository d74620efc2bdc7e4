"""Kills, a full disk, rival runs and damaged files: nothing is lost, and no half is taken for whole."""

import io
import json
import os
import random
import shutil
import signal
import subprocess
import sys
import time
import zipfile
from contextlib import suppress

import numpy as np
import pytest
import tensorflow as tf
from helpers import python

import zoo
from zoo.files import read_arrays

KILLS = int(os.environ.get("ZOO_TEST_KILLS", 3))
OFTEN = "from zoo.training import runner; runner.CHECKPOINT_SECONDS = 0.05\n"
# It dies at the first of these files that it has not died at before, with the draft half written.
DYING = """
import os, pathlib, zoo.files
def settle(draft, path, settle=zoo.files.settle):
    if path.name in {names} and not (mark := pathlib.Path(path.parent.parent, path.name)).exists():
        if path.name != "checkpoint.npz" or path.exists():
            mark.touch()
            if draft.is_file():
                os.truncate(draft, draft.stat().st_size // 2)
            os.kill(os.getpid(), 9)
    settle(draft, path)
zoo.files.settle = settle
"""
# The disk doubles after each failure. Status 2 is that of a clear message, and anything raised fails.
ON_A_SMALL_DISK = """
import shutil, subprocess, sys
from zoo.cli.main import main
disk, kept, *arguments = sys.argv[1:]
subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8k", "none", disk], check=True)
for size in (24, 96, 192, 384, 8192):
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"remount,size={size}k", "none", disk], check=True)
    try:
        main(arguments)
    except SystemExit as end:
        print("status", end.code)
shutil.copytree(disk + "/run", kept)
"""


def arguments(data, out, family="mle"):
    return ["train", family, "--data", data, "--preset=smoke", "--set=mle_epochs=20", "--out", out]


def command(*given, first=""):
    return [sys.executable, "-c", f"{first}{OFTEN}import zoo.__main__", *arguments(*given)]


@pytest.fixture(scope="module")
def unbroken(counting_file, tmp_path_factory):
    """A run's folder, and its seconds."""
    out, began = tmp_path_factory.mktemp("unbroken") / "run", time.monotonic()
    subprocess.run(command(counting_file, out), check=True, capture_output=True)
    return out, time.monotonic() - began


def assert_whole(folder, unbroken):
    np.testing.assert_equal(read_arrays(folder / "model.npz"), read_arrays(unbroken / "model.npz"))
    assert len(zoo.load(folder / "model.onnx").generate(3)) == 3
    assert {path.name for path in folder.iterdir()} == {path.name for path in unbroken.iterdir()}
    assert (folder / "samples.txt").read_bytes() == (unbroken / "samples.txt").read_bytes()
    served = [tf.saved_model.load(run / "saved_model") for run in (folder, unbroken)]
    np.testing.assert_array_equal(*(model.generate(count=20, seed=0)["ids"] for model in served))
    rounds = [json.loads(line)["round"] for line in (folder / "log.jsonl").read_text().splitlines()]
    assert rounds == list(range(1, 21))


@pytest.mark.full
def test_a_run_killed_while_it_writes_a_file_ends_the_same(unbroken, counting_file, tmp_path):
    names = ["settings.json", "checkpoint.npz", "model.npz", "model.onnx", "saved_model", "metrics.json"]
    dying = command(counting_file, tmp_path / "run", first=DYING.format(names=names))
    statuses = [subprocess.call(dying, stderr=subprocess.DEVNULL) for _ in range(len(names) + 1)]
    assert statuses == [-signal.SIGKILL] * len(names) + [0]
    assert_whole(tmp_path / "run", unbroken[0])


@pytest.mark.full
def test_a_run_killed_at_random_moments_ends_the_same(unbroken, counting_file, tmp_path):
    rng, kills, out = random.Random(0), 0, tmp_path / "run"
    while kills < KILLS or out.exists():
        with subprocess.Popen(command(counting_file, out), stderr=subprocess.PIPE) as process:
            process.stderr.readline()  # the imports are done
            with suppress(subprocess.TimeoutExpired):
                process.wait(rng.uniform(0, 0.6 * unbroken[1]) if kills < KILLS else None)
            process.kill()
        assert process.returncode in (0, -signal.SIGKILL)
        kills += process.returncode != 0
        if process.returncode == 0:
            assert_whole(out, unbroken[0])
            shutil.rmtree(out)


@pytest.mark.full
def test_a_full_disk_gets_a_message_and_the_run_resumes(unbroken, counting_file, tmp_path):
    own_mounts = ["unshare", "--map-root-user", "--mount"]
    if sys.platform != "linux" or subprocess.call([*own_mounts, "mount", "-t", "tmpfs", "none", tmp_path]):
        pytest.skip("this system lets no test mount a small disk")
    (disk := tmp_path / "disk").mkdir()
    given = [disk, tmp_path / "run", *arguments(counting_file, disk / "run")]
    done = subprocess.run(
        [*own_mounts, sys.executable, "-c", ON_A_SMALL_DISK, *given],
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr[-3000:]
    failures = [line for line in done.stderr.splitlines() if line.startswith("Error:")]
    assert len(failures) == done.stdout.count("status 2") >= 2
    assert all("No space left" in line for line in failures)
    assert_whole(tmp_path / "run", unbroken[0])


@pytest.mark.full
def test_of_two_runs_on_one_folder_one_is_refused(unbroken, counting_file, tmp_path):
    both = [
        subprocess.Popen(command(counting_file, tmp_path / "run"), stderr=subprocess.PIPE) for _ in range(2)
    ]
    said = b"".join(process.communicate()[1] for process in both)
    assert sorted(process.returncode for process in both) == [0, 2]
    assert b"Another run is using" in said
    assert_whole(tmp_path / "run", unbroken[0])


@pytest.mark.full
@pytest.mark.parametrize("name", ["checkpoint.npz", "settings.json"])
def test_a_runs_file_cut_short_is_named(name, unbroken, counting_file, tmp_path):
    out = shutil.copytree(unbroken[0], tmp_path / "run")
    (out / "metrics.json").unlink()
    os.truncate(out / name, (out / name).stat().st_size // 2)
    with pytest.raises(zoo.ZooError, match=f"{name} is damaged"):
        zoo.train("mle", counting_file, preset="smoke", out=out, settings={"mle_epochs": 20}, verbose=False)


@pytest.mark.full
def test_loading_a_model_writes_nothing(unbroken, tmp_path, monkeypatch):
    """Not even for a member whose name leads out of the folder. Nor does ONNX Runtime keep telemetry."""
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY")
    for variable in ("KERAS_HOME", "MPLCONFIGDIR"):  # importing Keras writes their settings
        monkeypatch.setenv(variable, str(tmp_path / variable))
    home = tmp_path / "home"
    (home / "models").mkdir(parents=True)
    for name in ("model.npz", "model.onnx"):
        shutil.copy(unbroken[0] / name, home / "models")
    np.save(member := io.BytesIO(), np.zeros(1))
    with zipfile.ZipFile(home / "models/model.npz", "a") as archive:
        archive.writestr("../outside.npy", member.getvalue())
    before = set(home.rglob("*"))
    code = "import os, zoo; os.chdir(os.environ['HOME'] + '/models')\n"
    code += "for kind in ('npz', 'onnx'): zoo.load(f'model.{kind}').generate()"
    done = python("-c", code, HOME=str(home), TMPDIR=str(home))
    assert done.returncode == 0, done.stderr[-3000:]
    assert set(home.rglob("*")) == before
