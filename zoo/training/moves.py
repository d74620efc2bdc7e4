"""A schedule laid flat, so that one number says how far a run has come."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from zoo.families.schedule import Phase, Turn


class Move(NamedTuple):
    """One call of a training step."""

    phase: Phase
    round: int  # from 1
    turn: Turn
    place: int  # within the turn, from 0
    batch: int  # how often this step has run before
    ends_round: bool  # one that is logged


def turns_in(phase: Phase, round_: int) -> list[Turn]:
    return [turn for turn in phase.turns if turn.steps and round_ % turn.every == 0]


def moves(phases: Sequence[Phase]) -> Iterator[Move]:
    batches: Counter[str] = Counter()
    for phase in phases:
        for round_ in range(1, phase.rounds + 1):
            turns, logged = turns_in(phase, round_), round_ % phase.stride == 0 or round_ == phase.rounds
            for number, turn in enumerate(turns, 1):
                for place in range(turn.steps):
                    last = logged and number == len(turns) and place == turn.steps - 1
                    yield Move(phase, round_, turn, place, batches[turn.name], last)
                    batches[turn.name] += 1


def workload(phase: Phase) -> Counter[str]:
    """How often the phase calls each step, and under "negatives", how many pools it draws."""
    calls: Counter[str] = Counter()
    for turn in phase.turns:
        plays = phase.rounds // turn.every
        calls += {turn.name: plays * turn.steps, "negatives": plays * bool(turn.negatives)}
    return calls
