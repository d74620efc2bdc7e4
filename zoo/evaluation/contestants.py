"""The models and files of samples that a user sets side by side, and the real text that they share."""

import dataclasses
import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from zoo.data.own import Columns
from zoo.data.tokenizers import get_tokenizer
from zoo.errors import ZooError
from zoo.evaluation.api import inspect_samples
from zoo.evaluation.inputs import find_reference, read_samples, reference_for, require_table
from zoo.files import PathLike
from zoo.metrics.ngrams import some
from zoo.metrics.trial import Reference, Trial
from zoo.models.generator import TextGenerator
from zoo.models.loading import find, load, pretrained

Entrant = TextGenerator | PathLike


@dataclasses.dataclass
class Contestant:
    name: str
    model: TextGenerator | None = None
    file: Path | None = None  # of samples,
    lines: Sequence[str] = ()  # which are these,
    blank: int = 0  # and the lines skipped in it
    log: Path | None = None  # of a model's training

    def draw(self, count: int, seed: int, temperature: float | None = None) -> list[str]:
        if self.model is None:
            return some(self.lines, count)
        return self.model.generate(count, seed=seed, temperature=temperature)

    def inspect(self, trial: Trial, insist: bool) -> None:
        """A file of samples that is split unlike the real text is refused, unless the user insists."""
        inspect_samples(trial, f"The samples of {self.name}", self.blank, insist or self.model is not None)


def gather(entrants: Sequence[Entrant], encoding: str, columns: Columns) -> list[Contestant]:
    """A file that is not `.npz` or `.onnx` is taken for samples. Names are made distinct."""
    if isinstance(entrants, str | os.PathLike) or not entrants:
        raise ZooError("Give a list of at least one model or file of samples.")
    found = [_contestant(entrant, encoding, columns) for entrant in entrants]
    for each in found:
        if each.model and each.model.header.needs_source:
            raise ZooError(f"{each.name} writes only from a source, so score it with zoo evaluate.")
    shared, used = Counter(each.name for each in found), Counter[str]()
    for each in found:
        used[each.name] += 1
        if shared[each.name] > 1:
            each.name += f" ({used[each.name]})"
    return found


def _contestant(entrant: Entrant, encoding: str, columns: Columns) -> Contestant:
    if isinstance(entrant, TextGenerator):
        return Contestant(entrant.header.family, entrant)
    path = Path(entrant)
    name = path.resolve().name  # never a whole path: pages and sheets get passed around
    if entrant not in pretrained() and path.is_file() and path.suffix.lower() not in (".npz", ".onnx"):
        (lines, *_), blank = read_samples(path, encoding, named=columns)
        return Contestant(name, file=path, lines=lines, blank=blank)
    file = find(entrant)
    log = file.with_name("log.jsonl")
    if file.stem != "model" or not log.exists():
        return Contestant(name, load(entrant))
    return Contestant(file.resolve().parent.name, load(entrant), log=log)


def shared_reference(
    contestants: Sequence[Contestant],
    held_out: PathLike | None,
    training: PathLike | None,
    tokenizer: str | None,
    encoding: str,
    columns: Columns,
) -> Reference:
    """By default the named set that all the models were trained on."""
    models = {each.name: each.model for each in contestants if each.model}
    splits = {name: model.header.tokenizer.whole.name for name, model in models.items()}
    splits |= {"--tokenizer": get_tokenizer(tokenizer).name} if tokenizer else {}
    if len({*splits.values()}) > 1:
        told = ", ".join(f"{name} by {split}" for name, split in splits.items())
        raise ZooError(f"Scores compare only under one tokenizer, but these split text differently: {told}.")
    datasets = {model.header.dataset for model in models.values()}
    if not held_out and (len(datasets) != 1 or None in datasets):
        raise ZooError(
            "These do not share a named data set. Give held-out text with --reference NAME or FILE."
        )
    require_table(columns, held_out, training, *(each.file for each in contestants))
    if len(datasets) == 1:
        return reference_for(next(iter(models.values())), held_out, training, encoding, columns)
    split_by = get_tokenizer(next(iter(splits.values()))) if splits else None
    return find_reference(held_out, training, split_by, encoding, columns=columns)
