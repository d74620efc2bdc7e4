"""`zoo.train`: from a family's name and a corpus to a finished run folder."""

import dataclasses
import functools
import hashlib
import json
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from zoo.data.corpus import Corpus
from zoo.data.datasets import load_corpus
from zoo.errors import ZooError
from zoo.families.registry import families_that_take, family_entry, get_family
from zoo.files import PathLike, write_json
from zoo.metrics.objectives import find_reward
from zoo.models.generator import TextGenerator
from zoo.models.loading import find, load
from zoo.training.building import after_init, build, start_from, with_feedback
from zoo.training.cluster import noticing_lost_workers
from zoo.training.display import Display, duration
from zoo.training.folder import RunFolder
from zoo.training.recipe import check_preset
from zoo.training.stopwatch import Stopwatch


@dataclasses.dataclass(frozen=True)
class Run:
    """A finished run: its folder, and what `metrics.json` there holds."""

    folder: Path
    results: dict[str, Any] = dataclasses.field(repr=False)

    @functools.cached_property
    def model(self) -> TextGenerator:
        return load(self.folder)


@noticing_lost_workers()
def train(
    family: str,
    data: Any = "scenes",
    *,
    preset: str = "compact",
    out: PathLike | None = None,
    seed: int = 0,
    init: PathLike | None = None,
    settings: dict[str, Any] | None = None,
    tokenizer: str | None = None,
    encoding: str = "utf-8",
    max_length: int | None = None,
    text_column: str | None = None,
    label_column: str | None = None,
    source_column: str | None = None,
    score_column: str | None = None,
    reward: str | Callable[[str], float] | None = None,
    strategy: str | None = None,
    verbose: bool = True,
) -> Run:
    """Trains, scores and exports a `family` on a `Corpus`, or on anything that `load_corpus` reads.

    `settings` change the preset's. `init` is a model to start from; a GAN then skips its pretraining
    by maximum likelihood. `reward` is ORGAN's objective or FC-GAN's feedback: a function of a text,
    "module:function", or a built-in one's name. `strategy` is "mirrored" or "multi-worker"; a worker that
    is not the chief gets a run with no results. Calling again with the same `out` and arguments resumes it.
    """
    watch, entry = Stopwatch(), family_entry(family)
    check_preset(preset)
    if not 0 <= seed < 2**32:
        raise ZooError(f"The seed must be from 0 to {2**32 - 1}, not {seed}.")
    named = {"label": label_column, "source": source_column, "score": score_column}
    columns = [name for name, given in named.items() if given]
    for name in columns:
        if name not in entry.columns:
            raise ZooError(
                f"{family} reads no {name} column. These do: {families_that_take(name, 'columns')}."
            )
    if not isinstance(data, Corpus):
        data = load_corpus(
            data,
            tokenizer=tokenizer,
            encoding=encoding,
            max_length=max_length,
            text_column=text_column,
            label_column=label_column,
            source_column=source_column,
            score_column=score_column,
            keep_unlabelled=entry.unlabelled,
            ordered=entry.ordered,
        )
    watch.lap("input")
    if "score" in entry.takes:
        data, reward = with_feedback(data, score_column, reward), None
    if data.tokenizer.pieces and entry.takes and not entry.columns:
        raise ZooError(
            f"{family} keeps given words whole, which word pieces would not. Use --tokenizer word."
        )
    changes = (after_init(get_family(family)) if init else {}) | (settings or {})
    init_checksum = hashlib.sha256(find(init).read_bytes()).hexdigest() if init else None
    from zoo.training.team import Team

    team = Team.of(strategy)
    team.require_same(repr([family, preset, seed, data.checksum, init_checksum, sorted(changes.items())]))
    fresh = functools.partial(build, family, data, preset, seed, changes, columns, reward)
    with team.strategy.scope():
        model = fresh()
        model.compile(epoch_steps=data.epoch_steps(model.settings.batch_size))
    team.require_parts(model.settings.batch_size)
    if init:
        start_from(load(init), model, data)
    watch.lap("start")
    identity = {
        "family": family,
        "seed": seed,
        "data_checksum": data.checksum,
        "init_checksum": init_checksum,
        "settings": dataclasses.asdict(model.settings),
        **({"reward_checksum": model.judge.checksum} if find_reward(reward) else {}),
    }
    notes = {"data": data.name, "preset": preset, "device": team.describe()}
    folder = RunFolder(Path(out) if out else Path("runs", f"{family}-{Path(data.name).stem}-{preset}-{seed}"))

    with ExitStack() as stack, Display(verbose) as display:
        team.from_chief(lambda: stack.enter_context(folder.claimed(identity, notes)))
        display.say(
            f"Training {family} on {data.name}: {preset} preset, on {notes['device']}, in {folder.path}"
        )
        if team.from_chief(folder.metrics.exists):
            display.say("This run is already finished.")
        else:
            _introduce(model, data, display)
            progress, earlier = fit(model, data, folder, display, team, watch)
            if team.leads:
                trained = model if team.replicas == 1 else _on_one_device(model, fresh())
                results = _finish(trained, progress, data, folder, display, watch, earlier)
                write_json(folder.metrics, {"family": family, "seed": seed, **notes, **results})
                display.say(f"Finished in {duration(results['seconds']['total'])}.")
        return Run(folder.path, json.loads(folder.metrics.read_text(encoding="utf-8")) if team.leads else {})


def fit(
    model: Any,
    corpus: Corpus,
    folder: RunFolder,
    display: Display,
    team: Any = None,
    watch: Stopwatch | None = None,
) -> tuple[Any, float]:
    """Plays a compiled family's phases. Returns their `Progress`, and the seconds spent before any resume."""
    from zoo.training.runner import Runner

    runner = Runner(model, corpus, folder, display, team, watch)
    earlier = sum(runner.progress.seconds.values())
    return runner.run(), earlier


def _introduce(model: Any, corpus: Corpus, display: Display) -> None:
    for remark in [*corpus.remarks, *model.remarks(corpus)]:
        display.say(remark)
    if "label" in model.generator.abilities and not corpus.terms:
        sizes = Counter(filter(None, [*corpus.train.labels, *corpus.validation.labels])).most_common()
        display.say("Labels: " + ", ".join(f"{label} ({size:,})" for label, size in sizes) + ".")


def _on_one_device(model: Any, twin: Any) -> Any:
    """Scoring and export need plain variables."""
    from zoo.training.checkpoint import restore, snapshot

    restore(twin, snapshot(model))
    return twin


def _finish(
    model: Any,
    progress: Any,
    corpus: Corpus,
    folder: RunFolder,
    display: Display,
    watch: Stopwatch,
    earlier: float,
) -> dict[str, Any]:
    from zoo.training.finishing import finish

    results = finish(model, progress.start, corpus, folder, display, watch)
    seconds = progress.seconds | {"total": earlier + sum(watch.seconds.values())}
    by_phase, by_work = (
        {name: round(value, 1) for name, value in each.items()} for each in (seconds, watch.seconds)
    )
    return {"seconds": by_phase, "seconds_by_work": by_work, **results}
