"""What a person sees of a run. It all goes to standard error."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TextColumn

_SHOWN = (
    "nll",
    "validation_nll",
    "kl",
    "active_units",
    "reconstruction",
    "reward",
    "critic_accuracy",
    "label_accuracy",
    "unique",
    "valid",
    "oracle_nll",
)


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


class Display:
    """Bars on a terminal; in a file or a pipe, just the lines."""

    def __init__(self, verbose: bool = True) -> None:
        self.console = Console(stderr=True, quiet=not verbose, markup=False, highlight=False, emoji=False)
        columns = TextColumn("{task.description:<14}"), BarColumn(), TextColumn("{task.fields[note]}")
        self.bars = Progress(
            *columns, console=self.console, disable=not self.console.is_terminal, refresh_per_second=2
        )
        self.tasks: dict[str, TaskID] = {}
        self.note = ""

    def __enter__(self) -> Self:
        self.bars.start()
        return self

    def __exit__(self, *_: object) -> None:
        if not self.bars.disable:
            self.bars.stop()

    def say(self, line: str, style: str | None = None) -> None:
        """Samples hold users' text, so what a terminal would obey is shown as a mark instead."""
        self.console.print("".join(c if c.isprintable() else "·" for c in line), style=style, soft_wrap=True)

    def warn(self, line: str) -> None:
        """Shown even in a quiet run."""
        if self.console.quiet:
            warnings.warn(line, RuntimeWarning, stacklevel=2)
        self.say(f"Warning: {line}", "bold yellow")

    def advance(self, phase: str, share: float, seconds_left: float | None) -> None:
        self.note = f"{share:4.0%}" + ("" if seconds_left is None else f", {duration(seconds_left)} left")
        if phase not in self.tasks:
            self.tasks[phase] = self.bars.add_task(phase, total=1, note="")
        self.bars.update(self.tasks[phase], completed=share, note=self.note)

    def report(self, heading: str, scores: Mapping[str, float], samples: Sequence[str]) -> None:
        shown = ", ".join(
            f"{name} {scores[name]:{'d' if isinstance(scores[name], int) else '.3f'}}"
            for name in _SHOWN
            if name in scores
        )
        self.say(f"{heading} ({self.note.strip()}): {shown}")
        for sample in samples[:2]:
            self.say(f"    {sample[:160]}", "dim")
