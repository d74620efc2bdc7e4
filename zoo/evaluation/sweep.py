"""Quality against diversity: points with their uncertainty, and the gap to a baseline's curve.

Intervals come from the half-sample bootstrap. The ordinary one draws samples twice, and Self-BLEU
would count those as repeats. A statistic varies between random halves of the samples about as much
as it does between whole fresh draws, so halves serve instead.
"""

import functools
import itertools
import statistics
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from zoo.metrics.bleu import bleu, self_bleu, sentence_bleu
from zoo.metrics.frequencies import ms_jaccard
from zoo.metrics.text import TEXT_METRICS, unique_share
from zoo.metrics.trial import Trial, choose_metrics, run_metrics

HALVES = 60
_METRICS = ("bleu", "self_bleu", "harmonic_bleu", "ms_jaccard", "unique", "length")
_Z = 1.96  # for 95%


class Point:
    """One draw of samples, scored. Unless `in_full`, only what a gap needs gets an interval."""

    def __init__(self, trial: Trial, temperature: float | None = None, in_full: bool = True) -> None:
        self.trial, self.temperature, self.in_full = trial, temperature, in_full
        wanted = [*_METRICS, *["copied"] * bool(trial.reference.training)]
        self.scores = run_metrics(choose_metrics(TEXT_METRICS, wanted, trial, len(trial.texts)), trial)
        self.protocol = self.scores.pop("protocol")

    @functools.cached_property
    def replicates(self) -> dict[str, np.ndarray]:
        """Each score as other draws might have given it.

        All points use the same halves. Models draw from the same noise, so that keeps them paired.
        """
        trial, rng = self.trial, np.random.default_rng(0)
        (ours, theirs), count = trial.ngrams, len(trial.texts)
        own = {f"bleu_{n}": values for n, values in sentence_bleu(ours, theirs).items() if n > 1}
        if "copied" in self.scores:
            own["copied"] = np.array([sample in trial.reference.seen for sample in trial.samples])

        def on(half: np.ndarray) -> dict[str, float]:
            scores = {name: values[half].mean() for name, values in own.items()}
            indexed = ours.select(half)
            scores["self_bleu_5"] = self_bleu(indexed)[5]
            if self.in_full:
                scores["harmonic_bleu_5"] = statistics.harmonic_mean(
                    [scores["bleu_5"], bleu(theirs, indexed)[5]]
                )
                scores["ms_jaccard_5"] = ms_jaccard(indexed, theirs)[5]
                scores["unique"] = unique_share(list(itertools.compress(trial.samples, half)))
            return scores

        draws = [on(rng.permutation(count) < count // 2) for _ in range(HALVES)]
        found = {name: np.array([draw[name] for draw in draws]) for name in draws[0]}
        return {name: values - values.mean() + self.scores[name] for name, values in found.items()}

    def intervals(self) -> dict[str, list[float]]:
        return {
            name: np.clip(_interval(self.scores[name], values), 0, 1).tolist()
            for name, values in self.replicates.items()
        }

    def to_json(self) -> dict[str, Any]:
        return {"temperature": self.temperature, **self.scores}


def _interval(value: float, replicates: np.ndarray) -> list[float]:
    margin = _Z * float(np.std(replicates, ddof=1))
    return [value - margin, value + margin]


def gap_to_curve(point: Point, curve: Sequence[Point]) -> tuple[float, list[float]] | None:
    """BLEU-5 above the `curve` at the point's Self-BLEU-5, and its interval. None beyond the curve's ends.

    The curve is straight between its points.
    """
    x = point.scores["self_bleu_5"]
    ordered = sorted(curve, key=lambda each: each.scores["self_bleu_5"])
    for low, high in itertools.pairwise(ordered):
        if low.scores["self_bleu_5"] <= x <= high.scores["self_bleu_5"] != low.scores["self_bleu_5"]:
            break
    else:
        return None
    slope = np.divide(*(high.scores[name] - low.scores[name] for name in ("bleu_5", "self_bleu_5")))
    share = (x - low.scores["self_bleu_5"]) / (high.scores["self_bleu_5"] - low.scores["self_bleu_5"])

    def gap(of: Callable[[Point], Any]) -> Any:
        own, below, above = (
            of(each)["bleu_5"] - slope * of(each)["self_bleu_5"] for each in (point, low, high)
        )
        return own - (1 - share) * below - share * above

    value = float(gap(lambda each: each.scores))
    return value, _interval(value, gap(lambda each: each.replicates))
