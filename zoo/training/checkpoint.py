"""All that a run needs to go on exactly as if it had never stopped."""

import io
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

import numpy as np

from zoo.errors import ZooError
from zoo.families.base import Family
from zoo.files import read_arrays, write_arrays
from zoo.models.storage import named_weights
from zoo.training.team import Team

Arrays = dict[str, np.ndarray]
_GROUPS = ("pool", "best", "start")


@dataclass
class Progress:
    """Batches and noise are functions of the step, so they need no state here."""

    step: int = 0  # moves played, over all phases
    sums: dict[str, list[float]] = field(default_factory=dict)  # this round's logs: total and count
    seconds: dict[str, float] = field(default_factory=dict)  # by phase
    log_bytes: int = 0
    best_score: float | None = None  # within this phase
    pool: Arrays = field(default_factory=dict)  # the negatives in use
    best: Arrays = field(default_factory=dict)  # the networks' weights at `best_score`
    start: Arrays = field(default_factory=dict)  # and as the adversarial phase began


def variables_of(family: Family, optimizers: bool = False) -> dict[str, Any]:
    """The networks' variables by name, and those of the optimizers if asked."""
    found = named_weights(family)
    if optimizers:
        for role, optimizer in family.role_optimizers.items():
            found |= {f"optimizer.{role}.{at}": variable for at, variable in enumerate(optimizer.variables)}
    return found


def snapshot(family: Family, optimizers: bool = False) -> Arrays:
    return {name: np.array(variable.numpy()) for name, variable in variables_of(family, optimizers).items()}


def restore(family: Family, arrays: Arrays, optimizers: bool = False) -> None:
    for name, variable in variables_of(family, optimizers).items():
        variable.assign(arrays[name])


def save_checkpoint(path: Path, now: Arrays, progress: Progress) -> None:
    groups = {"now": now} | {name: getattr(progress, name) for name in _GROUPS}
    arrays = {
        f"{group}/{name}": array for group, members in groups.items() for name, array in members.items()
    }
    plain: Sequence[str] = [entry.name for entry in fields(progress) if entry.name not in _GROUPS]
    write_arrays(path, arrays, {name: getattr(progress, name) for name in plain})


def load_checkpoint(path: Path, family: Family, team: Team) -> Progress:
    """The chief's, if it has one."""
    if not team.from_chief(path.exists):
        if team.workers > 1:  # what `prepare` computes may round otherwise on another machine
            restore(family, {name: team.chiefs_array(own) for name, own in snapshot(family).items()})
        return Progress()
    content = team.chiefs_bytes(path.read_bytes() if team.leads else b"")
    try:
        arrays, about = read_arrays(io.BytesIO(content))
        groups: dict[str, Arrays] = {name: {} for name in ("now", *_GROUPS)}
        for key, array in arrays.items():
            group, name = key.split("/")
            groups[group][name] = array
        restore(family, groups.pop("now"), optimizers=True)
        return Progress(**about | groups)
    except (zipfile.BadZipFile, KeyError, ValueError, EOFError) as error:
        raise ZooError(f"{path} is damaged ({error}). Delete it to train this run from the start.") from None
