"""A family's steps, compiled and fed with data, and what each of them costs."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from zoo.data.corpus import Batches, Corpus
from zoo.families.schedule import Logs, Phase, Turn
from zoo.ops.compiling import compiled
from zoo.ops.noise import Noise
from zoo.training.checkpoint import restore, snapshot
from zoo.training.moves import workload


class Steps:
    def __init__(self, family: Any, corpus: Corpus) -> None:
        self.family, self.size = family, family.settings.batch_size
        arrays = corpus.arrays(corpus.train)
        self.phases: Sequence[Phase] = family.phases(corpus.epoch_steps(self.size))
        self.turns = {turn.name: turn for phase in self.phases for turn in phase.turns if workload(phase)[turn.name]}
        self.functions = {name: compiled(turn.step) for name, turn in self.turns.items()}
        self.real = {name: Batches(arrays, self.size, [family.seed, *name.encode()]) for name in self.turns}
        self._draw = compiled(lambda count, step: family.draw_negatives(count, Noise(family.seed, step, "pool")))
        self.costs: dict[str, float] = {}  # seconds a call, once rehearsed

    def draw_pool(self, turn: Turn, step: int) -> np.ndarray:
        return self._draw(turn.negatives, tf.constant(step, tf.int64)).numpy()

    def play(self, turn: Turn, batch: int, negatives: np.ndarray | None = None) -> Logs:
        extra = {} if negatives is None else {"negatives": negatives}
        return self.functions[turn.name](self.real[turn.name][batch] | extra)

    def rehearse(self) -> None:
        """Compiles and times every step, then puts all weights and optimizers back as they were."""
        saved = snapshot(self.family, optimizers=True)
        for turn in self.turns.values():
            negatives = None
            if turn.negatives:
                self.costs["negatives"] = _seconds(self.draw_pool, turn, 0)
                negatives = self.real[turn.name][1]["ids"]
            self.costs[turn.name] = _seconds(self.play, turn, 0, negatives)
        restore(self.family, saved, optimizers=True)

    def seconds_for(self, calls: Counter[str]) -> float:
        return sum(self.costs[name] * count for name, count in calls.items())


def _seconds(function: Callable[..., Any], *arguments: Any) -> float:
    """The quickest of a few calls. The first, which compiles, is never the only one."""
    times: list[float] = []
    while len(times) < 2 or (len(times) < 8 and sum(times[1:]) < 0.2):
        start = time.perf_counter()
        tf.nest.map_structure(np.asarray, function(*arguments))
        times.append(time.perf_counter() - start)
    return min(times)
