"""The standard scores of a set of samples, with the protocol that produced them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from zoo.data.corpus import Corpus, Judge
from zoo.data.tokenizers import Tokenizer
from zoo.errors import ZooError, unknown
from zoo.metrics.bleu import bleu, self_bleu
from zoo.metrics.ngrams import Sentences, index_ngrams

ORDERS = (2, 3, 4, 5)

# What each metric needs beyond the samples.
METRICS = {
    "bleu": "references: give --reference NAME or FILE",
    "self_bleu": "at least two samples",
    "unique": "samples",
    "copied": "the training text: give --training FILE or --reference",
    "length": "samples",
    "nll": "a model and references: give MODEL and --reference",
    "oracle_nll": "an oracle: give --reference oracle or random-oracle",
    "valid": "a grammar: give --reference scenes or arithmetic",
}


@dataclass(frozen=True)
class Reference:
    """What samples are held against. Any part may be missing."""

    tokenizer: Tokenizer
    name: str | None = None
    held_out: Sentences = ()
    training_name: str | None = None
    training: Sentences = ()
    judge: Judge | None = None

    @classmethod
    def of(cls, corpus: Corpus) -> Self:
        name = f"{corpus.name} ({'test' if corpus.test else 'validation'})"
        training = [*corpus.train.samples, *corpus.validation.samples]
        return cls(corpus.tokenizer, name, corpus.held_out.samples, corpus.name, training, corpus.judge)


def choose_metrics(
    wanted: Sequence[str] | None, reference: Reference, samples: int, model: bool
) -> list[str]:
    """The `wanted` metrics, or all that can be computed. One that cannot is refused, never skipped."""
    able = {
        "bleu": bool(reference.held_out),
        "self_bleu": samples > 1,
        "unique": True,
        "copied": bool(reference.training),
        "length": True,
        "nll": model and bool(reference.held_out),
    } | ({reference.judge.metric: True} if reference.judge else {})
    for name in wanted or ():
        if name not in METRICS:
            raise unknown("metric", name, METRICS)
        if not able.get(name):
            raise ZooError(f"The metric {name!r} needs {METRICS[name]}.")
    return list(wanted or [name for name in METRICS if able.get(name)])


def score_texts(texts: Sequence[str], reference: Reference, metrics: Sequence[str]) -> dict[str, Any]:
    """Words are compared in lower case; characters and SMILES keep theirs."""
    lower = reference.tokenizer.name == "word"

    def fold(sentences: Sentences) -> list[tuple[str, ...]]:
        return [tuple(map(str.lower, tokens) if lower else tokens) for tokens in sentences]

    samples = fold([reference.tokenizer.split(text) for text in texts])
    scores: dict[str, Any] = {}
    if {"bleu", "self_bleu"} & {*metrics}:
        ours, theirs = index_ngrams(samples, fold(reference.held_out), highest=max(ORDERS))
        for name, compute in (("bleu", lambda: bleu(ours, theirs)), ("self_bleu", lambda: self_bleu(ours))):
            if name in metrics:
                scores |= {f"{name}_{order}": value for order, value in compute().items() if order in ORDERS}
    if "unique" in metrics:
        scores["unique"] = unique_share(samples)
    if "copied" in metrics:
        scores["copied"] = copied_share(samples, fold(reference.training))
    if "length" in metrics:
        scores["length"] = sum(map(len, samples)) / len(samples)
    if reference.judge and reference.judge.metric in metrics:
        scores |= reference.judge.judge(samples)
    scores["protocol"] = {
        "samples": len(samples),
        "reference": reference.name,
        "references": len(reference.held_out),
        "copied_from": reference.training_name,
        "tokenizer": reference.tokenizer.name,
        "lower_case": lower,
        "bleu": "mean sentence BLEU against all references, smoothing method 1; Self-BLEU leaves one out",
    }
    return scores


def unique_share(samples: Sentences) -> float:
    return len(set(map(tuple, samples))) / len(samples)


def copied_share(samples: Sentences, training: Sentences) -> float:
    known = set(map(tuple, training))
    return sum(tuple(sample) in known for sample in samples) / len(samples)


def likelihood_scores(log_probs: np.ndarray, scored: np.ndarray) -> dict[str, float]:
    """NLL in nats per `scored` token, and perplexity."""
    if not scored.any():
        raise ZooError("No token of the references is in the model's vocabulary, so they have no likelihood.")
    nll = -float(log_probs[scored].mean(dtype=np.float64))
    return {"nll": nll, "perplexity": math.exp(min(nll, 700))}
