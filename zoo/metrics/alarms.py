"""Plain words for samples whose scores would mislead: the three cheats, and text split another way."""

import itertools
import random
import statistics
from collections import Counter

import regex

from zoo.metrics.bleu import bleu
from zoo.metrics.ngrams import Sentences, index_ngrams, some
from zoo.metrics.text import unique_share
from zoo.metrics.trial import Trial

_LOOKED_AT = 1000  # lines of each set
_ENOUGH = 20  # fewer lines than this show nothing
_SUBWORD = regex.compile(r"(?:^| )# ?# ?\w|\w ?@ ?@(?: |$)|[▁Ġ]", regex.IGNORECASE)


def collapsed(samples: Sentences, real: Sentences) -> bool:
    """Whether samples are under half as varied as the same number of real lines."""
    count = min(len(samples), len(real) or len(samples))
    return unique_share(some(samples, count)) < (unique_share(some(real, count)) if real else 1) / 2


def alarms(trial: Trial) -> list[str]:
    """Each compares with real text, since a small grammar repeats itself honestly."""
    reference, found = trial.reference, []
    samples, real = some(trial.samples, _LOOKED_AT), some(reference.folded_held_out, _LOOKED_AT)
    if len(samples) < _ENOUGH:
        return [f"With only {len(samples)} samples, these scores are mostly noise."]
    if collapsed(samples, real):
        found.append(f"Collapse: only {unique_share(trial.samples):.1%} of the samples are distinct.")
    copied = statistics.fmean(map(reference.seen.__contains__, samples))
    usual = statistics.fmean(map(reference.seen.__contains__, real)) if real else 0.0
    if copied > (0.2 if reference.training is reference.held_out else usual + 0.2):
        found.append(f"Copying: about {copied:.0%} of the samples are lines of {reference.training_name}.")
    if (
        len(real) >= _ENOUGH
        and _order_gain(samples, real[1::2]) < _order_gain(real[::2], real[1::2]) / 4 - 0.01
    ):
        found.append("No word order: the samples score about as well with their tokens shuffled.")
    if statistics.median(map(len, samples)) < 2 and reference.tokenizer.name == "word":
        found.append("Most samples are one word, so n-grams mean little. Try --tokenizer char or smiles.")
    return found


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

    def marked(lines: Sentences) -> float:
        return statistics.fmean(bool(_SUBWORD.search(reference.tokenizer.join(line))) for line in lines)

    def single(lines: Sentences) -> float:
        return statistics.fmean(len(token) == 1 for token in itertools.chain(*lines))

    if marked(samples) > marked(real) + 0.1:
        return "they hold subword marks such as ##, @@ or ▁"
    if single(samples) > 0.95 and single(real) < 0.5:
        return "their characters are spaced apart"
    known = Counter(itertools.chain.from_iterable([*reference.folded_held_out, *reference.seen]))
    strangers = statistics.fmean(token not in known for token in itertools.chain(*samples))
    rare = statistics.fmean(known[token] <= 2 for token in itertools.chain(*real))  # as new text's would be
    return f"{strangers:.0%} of their tokens are not in the real text" if strangers > rare + 0.3 else None
