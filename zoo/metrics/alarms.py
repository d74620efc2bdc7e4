"""Plain words for samples whose scores would mislead: the three cheats, and text split another way."""

import itertools
import random
import statistics
from collections import Counter
from collections.abc import Container
from typing import Any

import regex

from zoo.metrics.bleu import bleu
from zoo.metrics.ngrams import Sentences, index_ngrams, some
from zoo.metrics.text import unique_share
from zoo.metrics.trial import Reference, Trial

_LOOKED_AT = 1000  # lines of each set
_ENOUGH = 20  # fewer lines than this show nothing
_EXCESS = 0.2  # of copies, over the share that real text has
_MARKER = regex.compile(
    r"[<\[] ?/? ?(?:s|bos|eos|sos|go|start|end|pad|cls|sep) ?[>\]]|endoftext", regex.IGNORECASE
)
_SUBWORD = regex.compile(r"(?:^| )# ?# ?\w|\w ?@ ?@(?: |$)|[▁Ġ]", regex.IGNORECASE)


def collapsed(samples: Sentences, real: Sentences) -> bool:
    """Whether samples are under half as varied as the same number of real lines."""
    count = min(len(samples), len(real) or len(samples))
    return unique_share(some(samples, count)) < (unique_share(some(real, count)) if real else 1) / 2


def alarms(trial: Trial) -> list[str]:
    """Each compares with real text, since a small grammar repeats itself honestly."""
    reference = trial.reference
    samples, real = some(trial.samples, _LOOKED_AT), some(reference.folded_held_out, _LOOKED_AT)
    found = [
        f"With only {len(lines)} {what}, these scores are mostly noise."
        for what, lines in {"samples": samples, "references": real}.items()
        if 0 < len(lines) < _ENOUGH
    ]
    if real and not reference.training:
        found.append("With no --training FILE, only copies of the references are counted.")
    if len(samples) < _ENOUGH:
        return found
    if collapsed(samples, real if len(real) >= _ENOUGH else ()):
        found.append(f"Collapse: only {unique_share(trial.samples):.1%} of the samples are distinct.")
    copied = _share(samples, reference.seen)
    if reference.training and copied > _share(real, reference.seen) + _EXCESS:
        found.append(f"Copying: about {copied:.0%} of the samples are lines of {reference.training_name}.")
    held_out = Counter(reference.folded_held_out)
    if (copied := _share(samples, held_out)) > _share(real, held_out - Counter(set(held_out))) + _EXCESS:
        found.append(f"Copying: about {copied:.0%} of the samples are among the references themselves.")
    if len(real) >= _ENOUGH:
        ours, theirs = (_order_gain(lines, real[1::2]) for lines in (samples, real[::2]))
        if ours < theirs / 4 - 0.01:
            found.append("No word order: the samples score about as well with their tokens shuffled.")
    if real and (strangers := _strangers(samples, real, reference)):
        found.append(
            f"{strangers:.0%} of the samples' tokens are not in the real text. Are they split alike?"
        )
    if statistics.median(map(len, samples)) < 2 and reference.tokenizer.name == "word":
        found.append("Most samples are one word, so n-grams mean little. Try --tokenizer char or smiles.")
    return found


def _share(lines: Sentences, known: Container[Any]) -> float:
    return sum(line in known for line in lines) / max(len(lines), 1)


def _strangers(samples: Sentences, real: Sentences, reference: Reference) -> float:
    """The share of unknown tokens, if it is far above what fresh real text would have; otherwise 0."""
    known = Counter(itertools.chain.from_iterable({*reference.folded_held_out, *reference.seen}))
    tokens = list(itertools.chain(*samples))
    share = sum(token not in known for token in tokens) / max(len(tokens), 1)
    return share * (share > statistics.fmean(known[token] <= 2 for token in itertools.chain(*real)) + 0.3)


def _order_gain(samples: Sentences, references: Sentences) -> float:
    rng = random.Random(0)
    shuffled = [rng.sample(tokens, len(tokens)) for tokens in samples]
    ours, mixed, theirs = index_ngrams(samples, shuffled, references, highest=2)
    return bleu(ours, theirs)[2] - bleu(mixed, theirs)[2]


def mismatch(trial: Trial) -> str | None:
    """Why the samples seem to be split into other tokens than the references, if they do."""
    reference = trial.reference
    samples, real = some(trial.samples, _LOOKED_AT), some(reference.folded_held_out, _LOOKED_AT)
    if not real or not any(samples):
        return None

    def marked(lines: Sentences, pattern: Any) -> float:
        return statistics.fmean(bool(pattern.search(reference.tokenizer.join(line))) for line in lines)

    def single(lines: Sentences) -> float:
        return statistics.fmean(len(token) == 1 for token in itertools.chain(*lines))

    for pattern, what in (
        (_SUBWORD, "subword marks such as ##, @@ or ▁"),
        (_MARKER, "markers such as <s> or <eos>"),
    ):
        if marked(samples, pattern) > marked(real, pattern) + 0.1:
            return f"they hold {what}"
    if single(samples) > 0.95 and single(real) < 0.5 and len({*itertools.chain(*samples)}) > 10:
        return "their characters are spaced apart"
    return None
