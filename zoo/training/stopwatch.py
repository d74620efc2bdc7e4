"""Where a run's time goes: start, input, compilation, compute, evaluation, checkpoints and export."""

import time
from collections import defaultdict


class Stopwatch:
    def __init__(self) -> None:
        self.seconds: dict[str, float] = defaultdict(float)
        self._last = time.perf_counter()

    def lap(self, work: str) -> float:
        """Puts the time since the last lap down to `work`, and returns it."""
        began, self._last = self._last, time.perf_counter()
        self.seconds[work] += self._last - began
        return self._last - began
