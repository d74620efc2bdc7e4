"""A trial: some samples, all that they are held against, and the running of a table of metrics on them."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

from zoo.data.corpus import Corpus, Judge, Split, hold_out
from zoo.data.tokenizers import Tokenizer
from zoo.errors import ZooError, unknown
from zoo.metrics.ngrams import Ngrams, Sentences, index_ngrams

Scores = dict[str, Any]  # named numbers, and under "protocol" how they were made
Tagger = Callable[[list[str]], Sequence[Any]]  # tokens to tags, or to (token, tag) pairs as NLTK's does


@dataclass(frozen=True)
class Reference:
    """Real text. Any part may be missing."""

    tokenizer: Tokenizer
    name: str | None = None
    held_out: Sentences = ()
    training_name: str | None = None
    training: Sentences = ()
    judge: Judge | None = None
    training_labels: Sequence[str] = ()
    held_out_labels: Sequence[str] = ()
    held_out_sources: Sentences = ()
    rewritten: Sentences = ()  # real lines that the samples were made from
    memos: dict[Any, Any] = field(default_factory=dict, init=False, compare=False)  # of the training text

    @classmethod
    def of(cls, corpus: Corpus) -> Self:
        """Validation lines count as training text only where a test split takes their place."""
        name = f"{corpus.name} ({'test' if corpus.test else 'validation'})"
        seen = [corpus.train, corpus.validation] if corpus.test else [corpus.train]
        tokenizer, held_out = corpus.tokenizer, corpus.held_out

        def whole(lines: Sentences) -> Sentences:
            return (
                [tokenizer.whole.split(tokenizer.join(line)) for line in lines] if tokenizer.pieces else lines
            )

        training = whole([sample for split in seen for sample in split.samples])
        labels = [label for split in seen for label in split.labels]
        real = cls(
            tokenizer.whole, name, whole(held_out.samples), corpus.name, training, corpus.judge, labels
        )
        return replace(real, held_out_labels=held_out.labels, held_out_sources=whole(held_out.sources))

    def halves(self) -> tuple[Self, Self]:
        """Each has half of the held-out rows. The second counts copies of the first's."""
        rows = Split(self.held_out, self.held_out_labels)
        first, second = (
            replace(self, held_out=part.samples, held_out_labels=part.labels, held_out_sources=())
            for part in (
                hold_out(rows, len(rows) // 2) if len(rows) > 2 * len({*rows.labels}) + 1 else (rows, rows)
            )
        )
        return first, replace(second, rewritten=first.held_out)

    @property
    def lower_case(self) -> bool:
        """Words are compared in lower case; characters and SMILES keep theirs."""
        return self.tokenizer.name == "word"

    def fold(self, sentences: Sentences) -> list[tuple[str, ...]]:
        return [tuple(map(str.lower, tokens) if self.lower_case else tokens) for tokens in sentences]

    def split(self, texts: Sequence[str]) -> list[tuple[str, ...]]:
        return self.fold([self.tokenizer.split(text) for text in texts])

    @functools.cached_property
    def folded_held_out(self) -> list[tuple[str, ...]]:
        return self.fold(self.held_out)

    @functools.cached_property
    def folded_training(self) -> list[tuple[str, ...]]:
        return self.fold(self.training)

    @functools.cached_property
    def seen(self) -> set[tuple[str, ...]]:
        """What `copied` looks in. With no training text it is the references, and a warning says so."""
        return {*(self.folded_training or self.folded_held_out), *self.fold(self.rewritten)}


@dataclass
class Trial:
    """What several metrics need is computed once, when the first of them asks."""

    reference: Reference
    texts: Sequence[str] = ()
    labels: Sequence[str] = ()  # the one that each sample was meant to have
    sources: Sequence[str] = ()  # the text that each sample rewrites or answers
    tagger: Tagger | None = None
    encoder: str | None = None
    model: Any = None  # the `TextGenerator` that wrote the samples
    temperature: float = 1.0
    protocol: dict[str, Any] = field(default_factory=dict)  # metrics add their own details
    memos: dict[Any, Any] = field(default_factory=dict)

    @functools.cached_property
    def samples(self) -> list[tuple[str, ...]]:
        return self.reference.split(self.texts)

    @functools.cached_property
    def ngrams(self) -> list[Ngrams]:
        """Of the samples and of the held-out text."""
        return index_ngrams(self.samples, self.reference.folded_held_out)

    def once(self, function: Callable[[Self], Any]) -> Any:
        if function not in self.memos:
            self.memos[function] = function(self)
        return self.memos[function]

    def warn(self, message: str) -> None:
        self.protocol.setdefault("warnings", []).append(message)


class Need(NamedTuple):
    met: Callable[[Trial], Any]
    what: str  # completes "The metric needs ..."


REFERENCES = Need(lambda trial: trial.reference.held_out, "references: give --reference NAME or FILE")
TRAINING = Need(
    lambda trial: trial.reference.training, "the training text: give --training FILE or a named --reference"
)


class Metric(NamedTuple):
    compute: Callable[[Trial], Mapping[str, float]]
    method: str  # goes into the protocol
    needs: Sequence[Need] = ()
    group: str = "ngram"
    default: bool = False
    least: int = 1  # samples

    def lacks(self, trial: Trial, samples: int) -> str | None:
        unmet = [need.what for need in self.needs if not need.met(trial)]
        if samples < self.least:
            unmet.append(f"at least {self.least:,} samples, not {samples:,}")
        return unmet[0] if unmet else None


Metrics = Mapping[str, Metric]


def choose_metrics(table: Metrics, wanted: Sequence[str] | None, trial: Trial, samples: int) -> Metrics:
    """A metric that is asked for by name and cannot be computed is refused.

    The default set and the groups give those that apply, and a group's others are named in the protocol.
    """
    groups = {"default": [name for name in table if table[name].default], "all": list(table)}
    for name, metric in table.items():
        groups.setdefault(metric.group, []).append(name)
    chosen: set[str] = set()
    for asked in [wanted] if isinstance(wanted, str) else wanted or ["default"]:
        if asked not in table and asked not in groups:
            raise unknown("metric", asked, [*table, *groups])
        lacking = {name: table[name].lacks(trial, samples) for name in groups.get(asked, [asked])}
        if all(lacking.values()):
            name, what = next(iter(lacking.items()))
            raise ZooError(f"The metric {name!r} needs {what}.")
        chosen |= {name for name, what in lacking.items() if not what}
        if asked != "default" and any(lacking.values()):
            skipped = {name: what for name, what in lacking.items() if what}
            trial.protocol.setdefault("skipped", {}).update(skipped)
    return {name: metric for name, metric in table.items() if name in chosen}


def run_metrics(metrics: Metrics, trial: Trial) -> Scores:
    scores = {name: value for metric in metrics.values() for name, value in metric.compute(trial).items()}
    reference = trial.reference
    protocol = {
        "samples": len(trial.texts),
        "reference": reference.name,
        "references": len(reference.held_out),
        "copied_from": reference.training_name or reference.name,
        "tokenizer": reference.tokenizer.name,
        "lower_case": reference.lower_case,
        **trial.protocol,
        "methods": {name: metric.method for name, metric in metrics.items()},
    }
    return scores | {"protocol": protocol}
