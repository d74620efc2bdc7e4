"""A family's steps, compiled and fed with data, and what each of them costs."""

import statistics
from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import tensorflow as tf

from zoo.data.corpus import Batches, Corpus
from zoo.decoding.sampler import in_blocks
from zoo.families.schedule import Batch, Logs, Phase, Turn
from zoo.ops.compiling import compiled
from zoo.ops.noise import Noise
from zoo.training.checkpoint import restore, snapshot
from zoo.training.moves import workload
from zoo.training.stopwatch import Stopwatch
from zoo.training.team import Team

_REMEMBERED = 30  # calls of each step, for its pace


class Steps:
    def __init__(
        self, family: Any, corpus: Corpus, team: Team | None = None, watch: Stopwatch | None = None
    ) -> None:
        self.family, self.size = family, family.settings.batch_size
        self.arrays = arrays = corpus.arrays(corpus.train)
        self.phases: Sequence[Phase] = family.phases(corpus.epoch_steps(self.size))
        self.turns = {
            turn.name: turn for phase in self.phases for turn in phase.turns if workload(phase)[turn.name]
        }
        team = team or Team()
        steps = {name: family.in_precision(turn.step) for name, turn in self.turns.items()}
        self.functions = {
            name: step if self.turns[name].python else team.stepping(step) for name, step in steps.items()
        }
        self.real = {name: Batches(arrays, self.size, [family.seed, *name.encode()]) for name in self.turns}
        self._draw = team.drawing(
            family.in_precision(
                lambda count, step: family.draw_negatives(count, Noise(family.seed, step, "pool"))
            )
        )
        self.times: dict[str, deque[float]] = defaultdict(lambda: deque(maxlen=_REMEMBERED))
        self.watch, self.called, self.rehearsed = watch or Stopwatch(), set[str](), False
        self.caches: dict[Any, Batch] = {}

    def draw_pool(self, turn: Turn, step: int) -> np.ndarray:
        with self._timed("negatives"):
            return self._draw(turn.negatives, tf.constant(step, tf.int64)).numpy()

    def play(self, turn: Turn, batch: int, negatives: np.ndarray | None = None) -> Logs:
        extra = {} if negatives is None else {"negatives": negatives}
        real = self.real[turn.name]
        if turn.cached:
            if turn.cached not in self.caches:
                self.caches[turn.cached] = in_blocks(compiled(turn.cached), self.arrays)
            extra |= {name: rows[real.rows_at(batch)] for name, rows in self.caches[turn.cached].items()}
            self.watch.lap("compute")
        rows = real[batch] | extra
        with self._timed(turn.name):
            return self.functions[turn.name](rows)

    def rehearse(self) -> None:
        """Compiles and times every step, then puts all weights and optimizers back as they were."""
        saved = snapshot(self.family, optimizers=True)
        for _ in range(2):
            self.times.clear()  # the first pass compiles
            for turn in self.turns.values():
                self.play(
                    turn,
                    0,
                    self.draw_pool(turn, 0)[np.arange(self.size) % turn.negatives]
                    if turn.negatives
                    else None,
                )
        restore(self.family, saved, optimizers=True)
        self.caches.clear()
        self.rehearsed = True

    def seconds_for(self, calls: Counter[str]) -> float:
        """What these calls would take at the recent pace."""
        return sum(statistics.fmean(self.times[name]) * count for name, count in (+calls).items())

    @contextmanager
    def _timed(self, name: str) -> Iterator[None]:
        """A first call counts as compilation."""
        self.watch.lap("input")
        yield
        self.times[name].append(self.watch.lap("compute" if name in self.called else "compilation"))
        self.called.add(name)
