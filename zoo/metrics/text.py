"""The table of metrics that need only text: no TensorFlow, no training and no download."""

import functools
import statistics
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from zoo.errors import ZooError
from zoo.metrics import frequencies
from zoo.metrics.bleu import bleu, self_bleu
from zoo.metrics.nearest import QUERIES, rouge, word_set_distance
from zoo.metrics.ngrams import Sentences, index_ngrams, some
from zoo.metrics.trial import REFERENCES, TRAINING, Metric, Need, Trial

CHARACTER_LINES = 20_000  # of each set; characters would cost five times the memory of words
SOURCES = Need(lambda trial: trial.sources, "each sample's source: give --sources FILE")


def unique_share(samples: Sentences) -> float:
    return len(set(map(tuple, samples))) / len(samples)


def _by_order(
    name: str, scores: Mapping[int, float], orders: Sequence[int] = (2, 3, 4, 5)
) -> dict[str, float]:
    return {f"{name}_{order}": scores[order] for order in orders}


def _forward(trial: Trial) -> dict[int, float]:
    return bleu(*trial.ngrams)


def _backward(trial: Trial) -> dict[int, float]:
    return bleu(*reversed(trial.ngrams))


def _harmonic(trial: Trial) -> dict[str, float]:
    forward, backward = trial.once(_forward), trial.once(_backward)
    means = {n: float(statistics.harmonic_mean([forward[n], backward[n]])) for n in forward}
    return _by_order("harmonic_bleu", means)


def _totals(trial: Trial) -> dict[int, tuple[np.ndarray, np.ndarray]]:
    pairs = zip(*(ngrams.orders for ngrams in trial.ngrams), strict=True)
    return {order: (ours.totals(), theirs.totals()) for order, (ours, theirs) in enumerate(pairs, 1)}


def _of_totals(name: str, function: Callable[..., float], trial: Trial) -> dict[str, float]:
    return {f"{name}_{order}": function(*trial.once(_totals)[order]) for order in (1, 2, 3, 4)}


def _character_divergence(trial: Trial) -> dict[str, float]:
    join = trial.reference.tokenizer.join
    sets = (
        map(join, some(lines, CHARACTER_LINES)) for lines in (trial.samples, trial.reference.folded_held_out)
    )
    ours, theirs = index_ngrams(*map(list, sets), highest=4)
    return {
        f"char_js_{order}": frequencies.jensen_shannon(a.totals(), b.totals())
        for order, (a, b) in enumerate(zip(ours.orders, theirs.orders, strict=True), 1)
    }


def _novelty(trial: Trial) -> dict[str, float]:
    indexed = index_ngrams(trial.samples, trial.reference.folded_training, highest=1)
    return {"novelty": word_set_distance(*indexed)}


def _pos_bleu(trial: Trial) -> dict[str, float]:
    tagger, reference = trial.tagger, trial.reference
    assert tagger is not None
    name = f"{getattr(tagger, '__module__', '')}:{getattr(tagger, '__qualname__', type(tagger).__name__)}"

    def tags(tokens: Sequence[str]) -> list[str]:
        try:
            found = [tag if isinstance(tag, str) else tag[1] for tag in tagger(list(tokens))]
        except Exception as error:  # the user's own code
            raise ZooError(f"The tagger {name} failed on {list(tokens)[:5]}: {error!r}") from error
        if len(found) != len(tokens):
            raise ZooError(f"The tagger {name} gave {len(found)} tags for {len(tokens)} tokens.")
        return found

    trial.protocol["tagger"] = name
    tagged = ([tags(tokens) for tokens in lines] for lines in (trial.samples, reference.folded_held_out))
    return _by_order("pos_bleu", bleu(*index_ngrams(*tagged)))


def _word_overlap(trial: Trial) -> dict[str, float]:
    def jaccard(*pair: Sequence[str]) -> float:
        a, b = ({token for token in tokens if any(map(str.isalnum, token))} for tokens in pair)
        return len(a & b) / max(len(a | b), 1)

    return {
        "word_overlap": statistics.fmean(map(jaccard, trial.samples, trial.reference.split(trial.sources)))
    }


def _judged(name: str, method: str, what: str) -> Metric:
    def verdict(trial: Trial) -> dict[str, float]:
        assert trial.reference.judge is not None
        return trial.reference.judge.judge(trial.samples)

    need = Need(lambda trial: trial.reference.judge and trial.reference.judge.metric == name, what)
    return Metric(verdict, method, [need], "task", default=True)


_NEAREST = f"; at most {QUERIES:,} samples each search all lines"

TEXT_METRICS = {
    "bleu": Metric(
        lambda trial: _by_order("bleu", trial.once(_forward)),
        "mean sentence BLEU against all references, smoothing method 1",
        [REFERENCES],
        default=True,
    ),
    "self_bleu": Metric(
        lambda trial: _by_order("self_bleu", self_bleu(trial.ngrams[0])),
        "mean sentence BLEU against all other samples, smoothing method 1",
        default=True,
        least=2,
    ),
    "backward_bleu": Metric(
        lambda trial: _by_order("backward_bleu", trial.once(_backward)),
        "mean sentence BLEU of the references against all samples, smoothing method 1",
        [REFERENCES],
    ),
    "harmonic_bleu": Metric(_harmonic, "harmonic mean of forward and backward BLEU", [REFERENCES]),
    "ms_jaccard": Metric(
        lambda trial: _by_order("ms_jaccard", frequencies.ms_jaccard(*trial.ngrams)),
        "geometric mean over orders of the Jaccard index of n-gram counts per sentence",
        [REFERENCES],
        default=True,
    ),
    "unique": Metric(
        lambda trial: {"unique": unique_share(trial.samples)}, "share of distinct samples", default=True
    ),
    "copied": Metric(
        lambda trial: {"copied": statistics.fmean(map(trial.reference.seen.__contains__, trial.samples))},
        "share of samples found token for token in the training text, or failing that in the references",
        [Need(lambda trial: trial.reference.seen, TRAINING.what)],
        default=True,
    ),
    "length": Metric(
        lambda trial: {"length": statistics.fmean(map(len, trial.samples))}, "mean tokens", default=True
    ),
    "distinct": Metric(
        functools.partial(_of_totals, "distinct", lambda ours, _: frequencies.distinct(ours)),
        "distinct n-grams over all n-grams",
    ),
    "in_test": Metric(
        functools.partial(_of_totals, "in_test", frequencies.in_references),
        "share of n-grams, with repeats, found in the references",
        [REFERENCES],
    ),
    "coverage": Metric(
        functools.partial(_of_totals, "coverage", frequencies.feature_coverage),
        "distinct n-grams found in the references, over all n-grams",
        [REFERENCES],
    ),
    "word_js": Metric(
        lambda trial: {"word_js": frequencies.jensen_shannon(*trial.once(_totals)[1])},
        "Jensen-Shannon divergence of token frequencies, in bits",
        [REFERENCES],
    ),
    "char_js": Metric(
        _character_divergence,
        f"Jensen-Shannon divergence of character n-grams, in bits; at most {CHARACTER_LINES:,} lines a side",
        [REFERENCES],
    ),
    "novelty": Metric(_novelty, f"1 - best Jaccard of word sets with a training line{_NEAREST}", [TRAINING]),
    "diversity": Metric(
        lambda trial: {"diversity": word_set_distance(trial.ngrams[0], trial.ngrams[0])},
        f"1 - best Jaccard of word sets with another sample{_NEAREST}",
        least=2,
    ),
    "rouge": Metric(
        lambda trial: {f"rouge_{order}": rouge(trial.ngrams[0], trial.ngrams[1], order) for order in (1, 2)},
        f"best ROUGE-n F1 with a reference, without stemming{_NEAREST}",
        [REFERENCES],
    ),
    "pos_bleu": Metric(
        _pos_bleu,
        "BLEU of part-of-speech tags, smoothing method 1",
        [REFERENCES, Need(lambda trial: trial.tagger, "a tagger: give --tagger MODULE:FUNCTION")],
    ),
    "word_overlap": Metric(
        _word_overlap,
        "mean Jaccard of the word sets of sample and source; stop words count, punctuation does not",
        [SOURCES],
        "task",
        default=True,
    ),
    "oracle_nll": _judged(
        "oracle_nll", "nats per token under the oracle", "an oracle: give --reference oracle or random-oracle"
    ),
    "valid": _judged(
        "valid",
        "share that the grammar, or for molecules RDKit, parses",
        "a grammar: give --reference scenes or arithmetic, or molecules and the chemistry extra",
    ),
}
