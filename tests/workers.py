"""Two real workers, of which one is killed and started again. Workers listen on every interface, so
test_distribution.py runs this in a network namespace of its own, and it refuses to run elsewhere.

    python tests/workers.py FOLDER DATA VICTIM
"""

import fcntl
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


def start(index, folder, data):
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
            [sys.executable, "-m", "zoo", "train", "leakgan", *options],
            cwd=home,
            env=os.environ | {"TF_CONFIG": json.dumps(config), "no_proxy": "127.0.0.1"},
            stdout=log,
            stderr=log,
        )


def main(folder, data, victim):
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "this is not a namespace of its own"
    with socket.socket() as handle:
        fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", UP))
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
    main(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]))
