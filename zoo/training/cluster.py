"""A worker's place in a cluster: reading TF_CONFIG, and starting again when another worker is lost."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Literal

import pydantic

from zoo.errors import WorkerLost, ZooError

_EXAMPLE = '{"cluster": {"worker": ["a:2222", "b:2222"]}, "task": {"type": "worker", "index": 0}}'
_RESTARTS = "ZOO_RESTARTS"  # in the environment, which outlives the process: losses in quick succession
_MOST_RESTARTS, _QUICK_SECONDS = 5, 600

Job = Literal["chief", "worker"]


class _Task(pydantic.BaseModel):
    type: Job
    index: pydantic.NonNegativeInt


class _Config(pydantic.BaseModel):
    cluster: dict[Job, list[str]]
    task: _Task


def workers_in_config() -> int:
    """How many TF_CONFIG lists, the chief included."""
    try:
        config = _Config.model_validate_json(os.environ.get("TF_CONFIG", ""))
    except pydantic.ValidationError:
        raise ZooError(f"The multi-worker strategy needs a TF_CONFIG such as {_EXAMPLE}.") from None
    workers = sum(map(len, config.cluster.values()))
    if workers < 2 or config.task.index >= len(config.cluster.get(config.task.type, [])):
        raise ZooError("The cluster in TF_CONFIG must list two or more workers, and its task among them.")
    return workers


@contextmanager
def noticing_lost_workers() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        # TensorFlow's error has whichever type the broken connection gave it.
        signs = ("Collective ops is aborted", "CoordinationServiceError")
        if "TF_CONFIG" in os.environ and any(sign in str(error) for sign in signs):
            raise WorkerLost(f"A worker was lost: {str(error).strip()[-300:]}") from error
        raise


def start_again(lived: float) -> None:
    """Replaces this process, since TensorFlow cannot join a cluster twice in one. It returns only if
    losses come so fast that their cause is unlikely to pass."""
    restarts = 1 + int(os.environ.get(_RESTARTS, 0)) * (lived < _QUICK_SECONDS)
    if restarts <= _MOST_RESTARTS:
        os.execve(sys.executable, sys.orig_argv, os.environ | {_RESTARTS: str(restarts)})


@contextmanager
def interruptible() -> Iterator[None]:
    """Python hears no Ctrl-C while TensorFlow waits for the other workers, so the system is left to."""
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            stack.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.SIG_DFL))
        yield
