"""`zoo.compare`: each model over a range of temperatures, beside the baseline, real text and the papers."""

import dataclasses
import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from zoo.data.own import Columns
from zoo.errors import ZooError
from zoo.evaluation.code_map import code_map
from zoo.evaluation.contestants import Contestant, Entrant, gather, shared_reference
from zoo.evaluation.feature_trace import feature_trace
from zoo.evaluation.published import POINTS, PUBLISHED_SAMPLES
from zoo.evaluation.report import check_destination, write_report
from zoo.evaluation.sweep import HALVES, Point, gap_to_curve
from zoo.files import PathLike
from zoo.metrics.ngrams import Sentences, some
from zoo.metrics.trial import Reference, Trial
from zoo.models.loading import pretrained

TEMPERATURES = (0.5, 0.6, 0.7, 0.8, 0.9, 1.0, 1.1, 1.25)
LEAST = 100  # samples
_SHOWN = 20
_ALIKE = 0.95  # counts of samples this close give nearly the same Self-BLEU


def compare(
    models: Sequence[Entrant],
    out: PathLike | None = None,
    *,
    reference: PathLike | None = None,
    training: PathLike | None = None,
    baseline: Entrant | None = None,
    n: int = 10_000,
    seed: int = 0,
    temperatures: Sequence[float] = TEMPERATURES,
    text_column: str | None = None,
    tokenizer: str | None = None,
    encoding: str = "utf-8",
    say: Callable[[str], None] = lambda _: None,
) -> dict[str, Any]:
    """Compares models and files of samples, and returns the numbers.

    With `out`, an `.html` path, it writes the page there, with the numbers as `.json` and the figure
    as `.pdf` beside it. The `baseline` defaults to an `mle` model among these, or the pretrained one.
    """
    if len(set(temperatures)) < 2 or not all(0 < value <= 100 for value in temperatures):
        raise ZooError("A sweep needs two or more temperatures, each above 0 and at most 100.")
    if out:
        check_destination(Path(out))
    columns = Columns(text_column)
    contestants, base = _with_baseline(models, baseline, reference, encoding, columns)
    real = shared_reference(contestants, reference, training, tokenizer, encoding, columns)
    count = min([n, *(len(each.lines) for each in contestants if each.lines)])
    if count < LEAST:
        raise ZooError(f"A comparison needs at least {LEAST} samples from each model and file, not {count}.")
    notes = [f"All are scored on {count:,} samples, as many as the shortest file has."] * (count < n)
    if base is None:
        notes.append("There is no MLE curve to measure from. Train `mle` on the same text, and add it.")

    own: dict[str, Point] = {}
    for each in sorted(contestants, key=lambda each: each.model is not None):  # bad files are found first
        own[each.name] = _own_point(each, real, count, seed, insist=tokenizer is not None)
    curves = {}
    for each in filter(lambda each: each.model, contestants):
        say(f"Sweeping the temperature of {each.name}.")
        rest = [value for value in set(temperatures) if value != own[each.name].temperature]
        points = [Point(Trial(real, each.draw(count, seed, value)), value, in_full=False) for value in rest]
        curves[each.name] = sorted([own[each.name], *points], key=lambda point: point.temperature or 0.0)

    say("Estimating intervals.")
    bar = curves[base.name] if base else []
    entries = [
        _entry(each.name, "model" if each.model else "file", own[each.name], bar if each is not base else [])
        | (_of_model(each, curves[each.name], own[each.name], real) if each.model else {})
        for each in contestants
    ]
    for name, point in _real_points(real, count).items():
        alike = point.trial.reference.held_out is real.held_out and len(point.trial.texts) >= _ALIKE * count
        entries.append(_entry(name, "real", point, bar if alike else []))
    dataset = (real.name or "").removesuffix(" (test)")
    comparable = dataset != real.name and _ALIKE <= count / PUBLISHED_SAMPLES <= 1 / _ALIKE
    protocol = dict(own[contestants[0].name].protocol, seed=seed, baseline=base.name if base else None)
    protocol.pop("warnings", None)
    protocol["intervals"] = f"95%, from {HALVES} random halves of the samples; one trained model each"
    results = {
        "entries": entries,
        "published": [point._asdict() for point in POINTS.get(dataset, []) if comparable],
        "notes": notes,
        "protocol": protocol,
    }
    if out:
        write_report(results, Path(out))
    return results


def _with_baseline(
    models: Sequence[Entrant],
    baseline: Entrant | None,
    reference: PathLike | None,
    encoding: str,
    columns: Columns,
) -> tuple[list[Contestant], Contestant | None]:
    if baseline is not None:
        entrants = [*models, *[baseline] * (baseline not in models)]
        contestants = gather(entrants, encoding, columns)
        if (base := contestants[entrants.index(baseline)]).model is None:
            raise ZooError("The baseline must be a model: a file of samples has no temperature to sweep.")
        return contestants, base
    contestants = gather(models, encoding, columns)
    headers = [(each, each.model.header) for each in contestants if each.model]
    for each, header in headers:
        if header.family == "mle":
            return contestants, each
    names = {f"mle-{header.dataset}" for _, header in headers} or {f"mle-{reference}"}
    if len(names) == 1 and names <= pretrained().keys():
        contestants += gather([*names], encoding, columns)
        return contestants, contestants[-1]
    return contestants, None


def _own_point(contestant: Contestant, real: Reference, count: int, seed: int, insist: bool) -> Point:
    trial = Trial(real, contestant.draw(count, seed))
    contestant.inspect(trial, insist)
    return Point(trial, contestant.model.header.temperature if contestant.model else None)


def _real_points(real: Reference, count: int) -> dict[str, Point]:
    """No line may be its own reference. So training lines stand in for samples, and then the two swap."""

    def point(lines: Sentences, references: Sentences, seen: Sentences = ()) -> Point:
        against = dataclasses.replace(real, held_out=references, training=seen)
        return Point(Trial(against, list(map(real.tokenizer.join, some(lines, count)))))

    if len(real.held_out) < 4:
        return {}
    if len(real.training) < 2:
        return {"Held-out text": point(real.held_out[::2], real.held_out[1::2])}
    return {
        "Training text": point(real.training, real.held_out),
        "Held-out text": point(real.held_out, some(real.training, len(real.held_out)), real.training),
    }


def _entry(name: str, kind: str, point: Point, bar: Sequence[Point]) -> dict[str, Any]:
    trial, scores, intervals = point.trial, point.to_json(), point.intervals()
    if gap := gap_to_curve(point, bar):
        scores["gap"], intervals["gap"] = gap
    shown = zip(trial.texts[:_SHOWN], trial.samples, strict=False)
    return {
        "name": name,
        "kind": kind,
        "count": len(trial.texts),
        "scores": scores,
        "intervals": intervals,
        "warnings": point.protocol.get("warnings", []),
        # Real lines stay out: the page may be passed around, and the user's text may be private.
        "samples": [
            {"text": text, "copied": seen in trial.reference.seen} for text, seen in shown if kind != "real"
        ],
    }


def _of_model(contestant: Contestant, curve: Sequence[Point], own: Point, real: Reference) -> dict[str, Any]:
    model = contestant.model
    assert model is not None
    found: dict[str, Any] = {"family": model.header.family, "curve": [point.to_json() for point in curve]}
    if contestant.log:
        whole = contestant.log.read_text(encoding="utf-8").split("\n")[:-1]
        found["log"] = [json.loads(line) for line in whole]
    if model.cell is not None and "prefix_features" in model.cell.abilities and len(real.held_out) > 3:
        found["feature_trace"] = feature_trace(model, list(own.trial.texts), real.held_out)
    if model.cell is not None and model.header.code_width and len(real.held_out) > 3:
        found["code_map"] = code_map(model, real.held_out)
    return found
