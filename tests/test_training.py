import dataclasses
import hashlib
import json
import signal
import subprocess
import sys
import time

import filelock
import numpy as np
import pytest
import tensorflow as tf
from helpers import counting_lines, tiny

import zoo
from zoo.data.corpus import Split
from zoo.files import read_arrays
from zoo.metrics.trial import Reference
from zoo.models.scoring import held_out_nll
from zoo.training import runner
from zoo.training.checkpoint import restore, snapshot
from zoo.training.display import Display
from zoo.training.folder import RunFolder
from zoo.training.moves import moves, workload
from zoo.training.runner import Diverged, Runner

PRETRAINING = {"mle_epochs": 30, "dropout": 0.2}
GAME = PRETRAINING | {"critic_pretraining": 60, "iterations": 60}
LONGER = {
    "mle": PRETRAINING,
    "seqgan": GAME,
    "leakgan": GAME | {"cycles": 10},
    "dgsan": {"iterations": 400, "period": 2, "most_periods": 3},  # it keeps a copy, counters and a history
}


class Killed(BaseException):
    pass


def start(family, corpus, path, verbose=False):
    path.mkdir(exist_ok=True)
    return Runner(family, corpus, RunFolder(path), Display(verbose))


def log_of(path):
    return [json.loads(line) | {"seconds": 0} for line in (path / "log.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("name", ["seqgan", pytest.param("leakgan", marks=pytest.mark.full)])
def test_a_run_stopped_anywhere_resumes_to_the_same_weights(name, counting, tmp_path, monkeypatch):
    """Dropout, a rate schedule, best weights and pools of negatives are all in play."""
    monkeypatch.setattr(runner, "_READ_SECONDS", 0)
    family = tiny(
        name, counting.shape, dropout=0.2, one_cycle=True, keep_best=True, mle_epochs=2, negatives=100
    )
    family.compile(epoch_steps=counting.epoch_steps(32))
    fresh = snapshot(family, optimizers=True)
    whole = start(family, counting, tmp_path / "whole")
    total = whole.run().step
    expected, stopped_in = snapshot(family, optimizers=True), set()

    for stop in [*range(3, total, 7), None]:
        restore(family, fresh, optimizers=True)  # as a new process would find it
        broken = start(family, counting, tmp_path / "broken")
        broken.steps, broken.monitor = whole.steps, whole.monitor  # compiled already

        def play(move, broken=broken, stop=stop):
            monkeypatch.setattr(
                runner, "CHECKPOINT_SECONDS", 0 if stop and broken.progress.step == stop - 3 else 1e9
            )
            Runner._play(broken, move)
            if broken.progress.step == stop:
                stopped_in.add(move.phase.name)
                raise Killed

        broken._play = play
        try:
            broken.run()
        except Killed:
            assert read_arrays(broken.folder.checkpoint)[1]["step"] >= stop - 2
    assert stopped_in == {phase.name for phase in whole.steps.phases}
    np.testing.assert_equal(snapshot(family, optimizers=True), expected)
    assert log_of(tmp_path / "broken") == log_of(tmp_path / "whole")


@pytest.mark.full
@pytest.mark.parametrize("name", LONGER)
def test_a_process_killed_in_each_phase_ends_with_the_same_model(name, counting_file, tmp_path):
    code = "from zoo.training import runner; runner.CHECKPOINT_SECONDS = 0.05; import zoo.__main__"
    command = [sys.executable, "-c", code, "train", name, "--data", counting_file, "--preset", "smoke"]
    command += [f"--set={key}={value}" for key, value in LONGER[name].items()]
    subprocess.run([*command, "--out", tmp_path / "whole"], check=True, capture_output=True)

    log = tmp_path / "broken/log.jsonl"
    for phase in dict.fromkeys(entry["phase"] for entry in log_of(tmp_path / "whole")):
        with subprocess.Popen([*command, "--out", log.parent], stderr=subprocess.DEVNULL) as process:
            while process.poll() is None and not (
                log.exists() and f'"{phase}", "round": {40 if name == "dgsan" else 4}' in log.read_text()
            ):
                time.sleep(0.005)
            process.kill()
        assert process.returncode == -signal.SIGKILL
    done = subprocess.run([*command, "--out", log.parent], check=True, capture_output=True, text=True)
    assert "Resuming from step" in done.stderr
    np.testing.assert_equal(*(read_arrays(tmp_path / run / "model.npz") for run in ("whole", "broken")))
    assert log_of(log.parent) == log_of(tmp_path / "whole")


def test_a_non_finite_loss_stops_the_run_and_keeps_the_last_good_checkpoint(counting, tmp_path, monkeypatch):
    monkeypatch.setattr(runner, "CHECKPOINT_SECONDS", 0)
    family = tiny("mle", counting.shape, mle_epochs=4)
    honest = family.mle_loss

    def poisoned(batch, noise):
        loss = honest(batch, noise)[0] * tf.where(noise.step < 30, 1.0, np.nan)
        return loss, {"nll": loss}

    family.mle_loss = poisoned
    with pytest.raises(Diverged, match="nll is not finite"):
        start(family, counting, tmp_path).run()
    arrays, about = read_arrays(tmp_path / "checkpoint.npz")
    assert 24 <= about["step"] <= 30
    assert all(np.isfinite(array).all() for array in arrays.values())


def test_a_collapse_is_flagged(counting, tmp_path):
    family = tiny("mle", counting.shape, mle_rate=1e-6)
    family.generator.words.bias.assign(tf.one_hot(3, counting.shape.vocabulary_size) * 30)
    with pytest.warns(RuntimeWarning, match="collapsed"):
        start(family, counting, tmp_path).run()
    assert log_of(tmp_path)[-1]["collapsed"]


def test_an_overfitted_model_goes_back_to_its_best_weights(tmp_path, capsys):
    """Ten lines at batch 64 train, and the one held-out line shows the overfitting."""
    (tmp_path / "ten.txt").write_text("".join(f"the \x1b[2J {n} [red] {n * 7 % 10}\n" for n in range(10)))
    corpus = zoo.load_corpus(tmp_path / "ten.txt")
    family = tiny("mle", corpus.shape, batch_size=64, mle_epochs=60, mle_rate=0.05, keep_best=True)
    run = start(family, corpus, tmp_path / "run", verbose=True)
    run.run()
    curve = [entry["validation_nll"] for entry in log_of(tmp_path / "run")]
    assert held_out_nll(run.model, Reference.of(corpus)) == min(curve) < curve[-1] - 0.1
    shown = capsys.readouterr().err
    assert "of training to go" in shown
    assert "\x1b" not in shown


def test_the_workload_is_what_is_played():
    for phase in tiny("leakgan", iterations=5).phases(epoch_steps=3):
        played = list(moves([phase]))
        pools = sum(move.place == 0 and move.turn.negatives > 0 for move in played)
        assert workload(phase).total() == len(played) + pools
        assert sum(move.ends_round for move in played) == phase.rounds


def test_a_finished_folder_holds_everything(seqgan_run):
    folder, results = seqgan_run.folder, seqgan_run.results
    assert {path.name for path in folder.iterdir()} - {".lock"} == {
        *("settings.json", "log.jsonl", "tensorboard", "checkpoint.npz", "samples.txt", "metrics.json"),
        *("model.npz", "before.npz", "best.npz", "model.onnx", "saved_model"),
    }
    assert "tensorflow" in json.loads((folder / "settings.json").read_text())["versions"]
    assert (folder / "samples.txt").read_text().splitlines() == seqgan_run.model.generate(200, seed=0)
    assert results["before"]["scores"]["nll"] != results["scores"]["nll"]
    assert results["movement"]["kl_from_start"] != 0
    events = tf.data.TFRecordDataset([str(path) for path in (folder / "tensorboard").iterdir()])
    tags = {
        value.tag for event in events for value in tf.compat.v1.Event.FromString(event.numpy()).summary.value
    }
    assert {"mle/nll", "adversarial/reward", "adversarial/unique"} <= tags


def test_the_stored_model_is_the_trained_one_and_not_the_pretrained_one(seqgan_run):
    model, before, checkpoint = (
        read_arrays(seqgan_run.folder / f"{name}.npz")[0] for name in ("model", "before", "checkpoint")
    )
    for name, array in model.items():
        np.testing.assert_array_equal(array, checkpoint[f"now/generator.{name}"])
        assert (array != before[name]).any()


def test_the_best_model_is_that_of_the_best_look(seqgan_run, counting):
    looks = [entry for entry in log_of(seqgan_run.folder) if entry["phase"] == "adversarial"]
    best = max(looks, key=lambda entry: entry.get("harmonic_bleu_4", 0))
    found = held_out_nll(zoo.load(seqgan_run.folder / "best.npz"), Reference.of(counting))
    assert found == pytest.approx(best["validation_nll"], abs=1e-6)
    assert 3 < best["length"] < 6


@pytest.mark.full
def test_the_test_split_chooses_nothing(counting, tmp_path):
    settings = {"keep_best": True, "self_bleu": 0.9}
    for name, test in {"one": counting.train, "other": Split([["ten", "one"]] * 9)}.items():
        corpus = dataclasses.replace(counting, test=test)
        zoo.train("seqgan", corpus, preset="smoke", out=tmp_path / name, settings=settings, verbose=False)
    assert log_of(tmp_path / "one") == log_of(tmp_path / "other")
    for file in ("model.npz", "best.npz"):
        np.testing.assert_equal(read_arrays(tmp_path / "one" / file), read_arrays(tmp_path / "other" / file))


def fingerprint(*roots):
    files = [
        path for root in roots for path in [root, *root.rglob("*")] if path.is_file() and path.name != ".lock"
    ]
    return {path: hashlib.sha256(path.read_bytes()).hexdigest() for path in files}


def test_nothing_is_ever_overwritten(seqgan_run, counting_file):
    same = {"mle_epochs": 8, "mle_rate": 0.03, "generator_rate": 0.003}
    before = fingerprint(seqgan_run.folder, counting_file.parent)

    def again(data=counting_file, **changes):
        options = {"preset": "smoke", "out": seqgan_run.folder, "settings": same, "verbose": False}
        return zoo.train("seqgan", data, **options | changes)

    assert again().results == seqgan_run.results
    for changes, cause in [
        ({"seed": 1}, "seed was 0, not 1"),
        ({"settings": same | {"rollouts": 3}}, "rollouts was 2, not 3"),
        ({"data": "arithmetic"}, "its text differs"),
        ({"out": counting_file.parent}, "not a run folder"),
        ({"out": counting_file}, "not a run folder"),
    ]:
        with pytest.raises(zoo.ZooError, match=cause):
            again(**changes)
    with filelock.FileLock(seqgan_run.folder / ".lock"), pytest.raises(zoo.ZooError, match="Another run"):
        again()
    assert fingerprint(seqgan_run.folder, counting_file.parent) == before
    assert counting_file.read_text().splitlines() == counting_lines(400)


def test_init_needs_the_same_vocabulary_and_network(seqgan_run, counting_file, tmp_path):
    for family, data, cause in [
        ("seqgan", "arithmetic", "other text"),
        ("leakgan", counting_file, "Match them"),
    ]:
        with pytest.raises(zoo.ZooError, match=cause):
            zoo.train(family, data, preset="smoke", init=seqgan_run.folder, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


@pytest.mark.full
@pytest.mark.parametrize("name", ["seqgan", "leakgan"])
def test_the_game_starts_from_the_init_model_itself(name, counting, tmp_path):
    first, out = tmp_path / "first.npz", tmp_path / "run"
    zoo.TextGenerator.of(tiny(name, counting.shape, seed=9), counting).save(first)
    zoo.train(name, counting, preset="smoke", init=first, out=out, verbose=False)
    np.testing.assert_equal(read_arrays(out / "before.npz")[0], read_arrays(first)[0])
    assert {entry["phase"] for entry in log_of(out)} == {"discriminator", "adversarial"}
