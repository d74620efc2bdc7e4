"""How a family describes its training: phases, made of rounds, made of turns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

Batch = dict[str, Any]  # "ids" [batch, time], and such columns as "label" or "negatives" where they apply
Logs = dict[str, Any]  # named scalars


@dataclass(frozen=True)
class Turn:
    """`steps` calls of a training step, each on a fresh batch of real text."""

    step: Callable[[Batch], Logs]
    steps: int = 1
    negatives: int = 0  # if not 0, this many samples are drawn first, and batches carry them as "negatives"
    every: int = 1  # the turn is played in every n-th round
    python: bool = False  # the step calls Python at every update, and compiles its own parts
    cached: Callable[[Batch], Batch] | None = None  # further columns, from weights that rest in this phase

    @property
    def name(self) -> str:
        return self.step.__name__


@dataclass(frozen=True)
class Phase:
    """`rounds` repeats of its turns. A run is scored before and after its adversarial phase."""

    name: str
    rounds: int
    turns: Sequence[Turn]
    adversarial: bool = False
    watched: bool = True  # samples are looked at along the way; pointless while the generator rests
    keep_best: bool = False  # end on the weights that had the best validation NLL

    @property
    def stride(self) -> int:
        """A long phase of short rounds is logged once in this many."""
        return max(1, -(-self.rounds // 1000))
