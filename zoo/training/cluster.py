"""A worker's place in a cluster: reading TF_CONFIG, and telling when another worker is lost."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

import pydantic

from zoo.errors import WorkerLost, ZooError

_EXAMPLE = '{"cluster": {"worker": ["a:2222", "b:2222"]}, "task": {"type": "worker", "index": 0}}'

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
        if any(sign in str(error) for sign in ("Collective ops is aborted", "CoordinationServiceError")):
            raise WorkerLost("A worker was lost. Start every worker again to resume the run.") from error
        raise
