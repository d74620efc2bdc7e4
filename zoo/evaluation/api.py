"""What `zoo evaluate` does, as functions."""

import dataclasses
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from zoo.data.catalog import DATASETS
from zoo.data.datasets import load_corpus, read_samples
from zoo.data.reading import read_lines
from zoo.data.tokenizers import Tokenizer, get_tokenizer
from zoo.errors import ZooError
from zoo.metrics.scores import Reference, choose_metrics, score_texts
from zoo.models.generator import TextGenerator
from zoo.models.loading import load
from zoo.models.scoring import score_model

PathLike = str | os.PathLike[str]


def evaluate_model(
    model: TextGenerator | PathLike,
    reference: PathLike | None = None,
    *,
    training: PathLike | None = None,
    metrics: Sequence[str] | None = None,
    n: int = 10_000,
    seed: int = 0,
    temperature: float | None = None,
    tokenizer: str | None = None,
    encoding: str = "utf-8",
) -> dict[str, Any]:
    """Scores `n` samples of a model. The reference defaults to the named set that it was trained on."""
    if n < 1:
        raise ZooError(f"At least one sample is needed, not {n}.")
    generator = model if isinstance(model, TextGenerator) else load(model)
    own = generator.header.tokenizer
    if tokenizer not in (None, own.name):
        raise ZooError(f"This model splits text by {own.name}, so it cannot be scored by {tokenizer}.")
    against = find_reference(reference or generator.header.dataset, training, own, encoding)
    if generator.header.dataset and against.training_name not in DATASETS and not training:
        real = Reference.of(load_corpus(generator.header.dataset))  # what it could have copied from
        against = dataclasses.replace(against, training_name=real.training_name, training=real.training)
    return score_model(generator, against, n, metrics=metrics, temperature=temperature, seed=seed)


def evaluate_samples(
    samples: PathLike | Sequence[str],
    reference: PathLike | None = None,
    *,
    training: PathLike | None = None,
    metrics: Sequence[str] | None = None,
    tokenizer: str | None = None,
    encoding: str = "utf-8",
) -> dict[str, Any]:
    """Scores a file of samples, whose blank lines are skipped and counted, or a list of them."""
    notes = {}
    if isinstance(samples, str | os.PathLike):
        lines = read_lines(Path(samples), encoding)
        samples = [line for line in lines if line]
        notes["blank_lines_skipped"] = len(lines) - len(samples)
    if not samples:
        raise ZooError("There are no samples to score.")
    against = find_reference(reference, training, get_tokenizer(tokenizer) if tokenizer else None, encoding)
    scores = score_texts(samples, against, choose_metrics(metrics, against, len(samples), model=False))
    scores["protocol"] |= notes
    return scores


def find_reference(
    held_out: PathLike | None, training: PathLike | None, tokenizer: Tokenizer | None, encoding: str
) -> Reference:
    """A named set brings its own training text. A held-out file stands for it, unless `training` is given."""
    if isinstance(held_out, str) and held_out in DATASETS:
        reference = Reference.of(load_corpus(held_out))
        if tokenizer and tokenizer.name != reference.tokenizer.name:
            raise ZooError(
                f"{held_out} is split by {reference.tokenizer.name}, but these samples by {tokenizer.name}."
            )
    else:
        reference = Reference(tokenizer or get_tokenizer("word"))
        if held_out:
            name, real = (
                Path(held_out).name,
                read_samples(Path(held_out), reference.tokenizer, encoding).samples,
            )
            reference = Reference(reference.tokenizer, name, real, name, real)
    if training:
        lines = read_samples(Path(training), reference.tokenizer, encoding).samples
        reference = dataclasses.replace(reference, training_name=Path(training).name, training=lines)
    return reference
