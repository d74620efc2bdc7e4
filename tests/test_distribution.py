"""Several replicas and several workers. Each needs a process in which TensorFlow has not yet started."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import python

import zoo
from zoo.families.registry import FAMILIES
from zoo.training.cluster import start_again, workers_in_config
from zoo.training.team import Team

HERE = Path(__file__).parent
NAMES = [name for name in FAMILIES if name != "organ"]
OWN_NETWORK = ["unshare", "--map-root-user", "--net"]


def check(*arguments):
    done = python(HERE / "replicated.py", *arguments)
    assert done.returncode == 0, done.stderr[-3000:]


@pytest.mark.full
@pytest.mark.parametrize("what", ["whole_batches", "own_noise", "plain_fit"])
def test_two_replicas(what):
    check(what)


@pytest.mark.full
@pytest.mark.parametrize("first", range(0, len(NAMES), 6))
def test_every_family_steps_on_two_replicas_as_on_one(first):
    check("every_step", *NAMES[first : first + 6])


@pytest.mark.full
def test_a_mirrored_run_is_scored_and_exported_and_organ_is_refused(counting_file, tmp_path):
    def train(family):
        options = ["--data", counting_file, "--preset=smoke", "--strategy=mirrored"]
        return python("-m", "zoo", "train", family, *options, "--out", tmp_path / family)

    done, refused = train("latextgan"), train("organ")  # the first has columns that are computed once
    assert done.returncode == 0, done.stderr[-3000:]
    assert "on 2 replicas" in done.stderr
    assert len(zoo.load(tmp_path / "latextgan/model.onnx").generate(3)) == 3
    assert (refused.returncode, (tmp_path / "organ").exists()) == (2, False)
    assert "organ trains on one device" in refused.stderr


def two_workers(what, folder, data, index):
    """What each said."""
    if sys.platform != "linux" or subprocess.call([*OWN_NETWORK, "true"]):
        pytest.skip("this system gives no network namespace")
    status = subprocess.call(
        [*OWN_NETWORK, sys.executable, HERE / "workers.py", what, folder, data, str(index)]
    )
    said = [(folder / f"{index}.txt").read_text() for index in range(2)]
    assert status == 0, said
    return said


@pytest.mark.full
def test_workers_with_other_settings_are_refused(counting_file, tmp_path):
    assert all("The workers differ" in words for words in two_workers("differ", tmp_path, counting_file, 1))
    assert not (tmp_path / "0/run").exists()


@pytest.mark.full
@pytest.mark.parametrize("victim", [0, 1], ids=["the chief", "the other"])
def test_two_workers_survive_the_loss_of_one(victim, counting_file, tmp_path):
    said = two_workers("lose", tmp_path, counting_file, victim)
    assert len({re.search(r"Ended with \w+", words)[0] for words in said}) == 1
    assert "A worker was lost" in said[1 - victim]
    assert all("Resuming from step" in words for words in said)
    assert not list((tmp_path / "1").iterdir())
    log = [json.loads(line) for line in (tmp_path / "0/run/log.jsonl").read_text().splitlines()]
    assert [entry["round"] for entry in log if entry["phase"] == "adversarial"] == list(range(1, 151))
    assert np.isfinite(json.loads((tmp_path / "0/run/metrics.json").read_text())["scores"]["nll"])


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ("", "needs a TF_CONFIG such as"),
        ('{"cluster": {"ps": ["a:1"]}, "task": {"type": "ps", "index": 0}}', "needs a TF_CONFIG"),
        ('{"cluster": {"worker": ["a:1"]}, "task": {"type": "worker", "index": 0}}', "two or more"),
        ('{"cluster": {"worker": ["a:1", "b:1"]}, "task": {"type": "worker", "index": 2}}', "among them"),
    ],
)
def test_a_bad_cluster_is_refused_before_anything_listens(config, cause, monkeypatch):
    monkeypatch.setenv("TF_CONFIG", config)
    with pytest.raises(zoo.ZooError, match=cause):
        workers_in_config()


def test_a_bad_strategy_or_batch_is_refused():
    with pytest.raises(zoo.ZooError, match="Did you mean 'mirrored'"):
        Team.of("mirror")
    team = Team()
    team.replicas = 4
    team.require_parts(8)
    for size in (4, 30):
        with pytest.raises(zoo.ZooError, match="a multiple of 4, and at least 8"):
            team.require_parts(size)


@pytest.mark.parametrize(("before", "lived", "after"), [("0", 5, ["1"]), ("5", 5, []), ("5", 700, ["1"])])
def test_a_worker_gives_up_after_five_quick_losses(before, lived, after, monkeypatch):
    started = []
    monkeypatch.setenv("ZOO_RESTARTS", before)
    monkeypatch.setattr(os, "execve", lambda _, __, environment: started.append(environment["ZOO_RESTARTS"]))
    start_again(lived)
    assert started == after
