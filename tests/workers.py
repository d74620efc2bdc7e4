"""Two real workers. Workers listen on every interface, so
test_distribution.py runs this in a network namespace of its own, and it refuses to run elsewhere.

    python tests/workers.py lose|differ FOLDER DATA INDEX
"""

import fcntl
import hashlib
import json
import os
import socket
import struct
import subprocess
import sys
import time
from pathlib import Path

SETTINGS = {"mle_epochs": 3, "cycles": 1, "keep_best": True, "iterations": 150, "samples": 50}
SIOCSIFFLAGS, UP = 0x8914, 1


def start(index, folder, data, *more):
    """Each has a folder of its own, as on two machines."""
    config = {
        "cluster": {"worker": ["127.0.0.1:22221", "127.0.0.1:22222"]},
        "task": {"type": "worker", "index": index},
    }
    options = ["--data", data, "--preset", "smoke", "--out", "run", "--strategy", "multi-worker"]
    options += [f"--set={name}={value}" for name, value in SETTINGS.items()]
    home = folder / str(index)
    home.mkdir(exist_ok=True)
    with (folder / f"{index}.txt").open("a") as log:
        return subprocess.Popen(
            [sys.executable, __file__, "train", "leakgan", *options, *more],
            cwd=home,
            env=os.environ | {"TF_CONFIG": json.dumps(config), "no_proxy": "127.0.0.1"},
            stdout=log,
            stderr=log,
        )


def work():
    """The `zoo` command, which also says which weights it ends with."""
    from zoo.cli.main import main
    from zoo.training.checkpoint import snapshot
    from zoo.training.runner import Runner

    def run(runner, play=Runner.run):
        progress = play(runner)
        weights = b"".join(array.tobytes() for array in snapshot(runner.family, optimizers=True).values())
        print(f"Ended with {hashlib.sha256(weights).hexdigest()}", flush=True)
        return progress

    Runner.run = run
    main()


def enter_own_network():
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "this is not a namespace of its own"
    with socket.socket() as handle:
        fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", UP))


def differ(folder, data, odd):
    workers = [start(index, folder, data, *["--set=hidden=12"] * (index == odd)) for index in range(2)]
    try:
        assert [worker.wait(300) for worker in workers] == [2, 2]
    finally:
        for worker in workers:
            worker.kill()


def lose(folder, data, victim):
    workers, log = [start(index, folder, data) for index in range(2)], folder / "0/run/log.jsonl"
    try:
        deadline = time.monotonic() + 600
        while not (log.exists() and "adversarial" in log.read_text()):
            assert time.monotonic() < deadline and all(worker.poll() is None for worker in workers)
            time.sleep(0.05)
        workers[victim].kill()
        workers[victim].wait()
        workers[victim] = start(victim, folder, data)
        assert [worker.wait(600) for worker in workers] == [0, 0]
    finally:
        for worker in workers:
            worker.kill()


if __name__ == "__main__":
    enter_own_network()
    if sys.argv[1] == "train":
        work()
    globals()[sys.argv[1]](Path(sys.argv[2]), sys.argv[3], int(sys.argv[4]))
