"""Scoring a model: its samples, its likelihood of text, and its default temperature."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from zoo.data.vocabulary import END, FREE
from zoo.errors import ZooError
from zoo.metrics.alarms import alarms
from zoo.metrics.bleu import self_bleu
from zoo.metrics.classifier import CLASSIFIER_METRICS
from zoo.metrics.ngrams import Sentences, index_ngrams, some
from zoo.metrics.text import TEXT_METRICS
from zoo.metrics.trial import (
    REFERENCES,
    TRAINING,
    Metric,
    Metrics,
    Need,
    Reference,
    Scores,
    Trial,
    choose_metrics,
    run_metrics,
)
from zoo.models.code_scores import CODE_METRICS
from zoo.models.generator import TextGenerator
from zoo.models.requests import encode_lines, own_conditions, request

_SEARCH_SEED = 1  # not the seed that is scored
_SEARCH_RANGE = (0.3, 2.0)
_PADDED_LINES = 10_000


def likelihood_scores(log_probs: np.ndarray, scored: np.ndarray) -> dict[str, float]:
    """NLL in nats per `scored` token, and perplexity."""
    if not scored.any():
        raise ZooError("No token of the references is in the model's vocabulary, so they have no likelihood.")
    nll = -float(log_probs[scored].mean(dtype=np.float64))
    return {"nll": nll, "perplexity": math.exp(min(nll, 700))}


def _held_out(trial: Trial) -> dict[str, float]:
    model, lines = trial.model, trial.reference.held_out
    (ids, scored, live), given = encode_lines(model, lines), _own(model, trial.reference)
    scores = likelihood_scores(model.sampler.log_probs(ids, **given), scored)
    if trial.temperature not in (0, 1) and model.cell is not None and _steppable(model):
        cooled = model.sampler.log_probs(ids, trial.temperature, **given)
        scores["nll_at_temperature"] = likelihood_scores(cooled, scored)["nll"]
    trial.protocol["unscored_tokens"] = unscored = 1 - int(scored.sum()) / int(live.sum())
    trial.protocol["cut_references"] = _longer(model, lines, ids.shape[1])
    if unscored > 0.2:
        trial.warn(f"{unscored:.0%} of the references' tokens are new to the model, and nll leaves them out.")
    return scores


def _steppable(model: TextGenerator) -> bool:
    """Whether forcing a text through the decode loop gives its likelihood."""
    return "prompt" in model.header.abilities and "bound" not in model.header.abilities


def _longer(model: TextGenerator, lines: Sentences, limit: int) -> int:
    return sum(len(model.header.tokenizer.subdivide(tokens)) > limit for tokens in lines)


def _own(model: TextGenerator, reference: Reference) -> dict[str, Any]:
    conditions = own_conditions(model.header, reference)
    assert conditions is not None
    return conditions.given(model.header)


def _filled(trial: Trial) -> dict[str, float]:
    ids, scored, _ = encode_lines(trial.model, some(trial.reference.held_out, _PADDED_LINES))
    blanks = scored & (ids != END) & (np.random.default_rng(0).random(ids.shape) < 0.5)
    noise, source = np.zeros(ids.shape, np.float32), np.where(blanks, FREE, ids)
    written = trial.model.sampler.sample(noise, np.full_like(ids, FREE), 0.0, 0, 1.0, source=source)
    return {"filled": float(np.sum(blanks & (written == ids)) / max(blanks.sum(), 1))}


def _padded(trial: Trial, lines: Sentences, *temperature: float) -> float:
    """Padding is certain once a sample has ended, so it adds positions and no loss."""
    ids, scored, _ = encode_lines(trial.model, some(lines, _PADDED_LINES))
    trial.protocol["padded_length"] = ids.shape[1]
    return -float(trial.model.sampler.log_probs(ids, *temperature)[scored].sum(dtype=np.float64)) / ids.size


def _entropy(trial: Trial) -> dict[str, float]:
    own = list(map(trial.reference.tokenizer.split, trial.texts))
    cooling = () if trial.temperature == 1 else (trial.temperature,)
    return {"nll_div": _padded(trial, own, *cooling)}


_LIKELIHOOD = [
    Need(lambda trial: trial.model, "a model, not a file of samples: give MODEL"),
    Need(
        lambda trial: trial.model and "likelihood" in trial.model.header.abilities,
        "a likelihood, and this model has none: it writes from a latent code. Try lm_score",
    ),
]
_OWN_CONDITIONS = Need(
    lambda trial: not trial.model or own_conditions(trial.model.header, trial.reference),
    "the labels of the references: give a table, with --label-column",
)
_FORCED = Need(
    lambda trial: not trial.model or trial.model.cell is not None or _steppable(trial.model),
    "the model itself, since this ONNX file cannot be given a text to score",
)
_PLAIN = Need(
    lambda trial: not (trial.model and (trial.model.header.conditions or not _steppable(trial.model))),
    "a model that takes no condition, and whose likelihood is exact",
)
_TEMPERED = Need(
    lambda trial: trial.temperature == 1 or (trial.temperature > 0 and trial.model.cell is not None),
    "a temperature above 0, and of 1 for an ONNX file",
)
MODEL_METRICS = {
    **TEXT_METRICS,
    "nll": Metric(
        _held_out,
        "nats per held-out token: the end counts; padding and unknown tokens do not",
        [*_LIKELIHOOD, REFERENCES, _OWN_CONDITIONS, _FORCED],
        "likelihood",
        default=True,
    ),
    **CODE_METRICS,
    **CLASSIFIER_METRICS,
    "filled": Metric(
        _filled,
        "share of blanks that get the held-out word back, greedily, when each word is blank with chance 1/2",
        [
            Need(
                lambda trial: trial.model and "blanks" in trial.model.header.abilities,
                "a model that fills blanks",
            ),
            REFERENCES,
        ],
        "task",
        default=True,
    ),
    "nll_gen": Metric(
        lambda trial: {"nll_gen": _padded(trial, trial.reference.training)},
        f"the papers' form: nats per padded position of at most {_PADDED_LINES:,} training lines",
        [*_LIKELIHOOD, TRAINING, _PLAIN],
        "likelihood",
    ),
    "nll_div": Metric(
        _entropy,
        f"nats per padded position of at most {_PADDED_LINES:,} own samples, at their temperature",
        [*_LIKELIHOOD, _TEMPERED, _PLAIN],
        "likelihood",
    ),
}


def score_model(
    model: TextGenerator,
    trial: Trial,
    samples: int = 10_000,
    *,
    metrics: Sequence[str] | None = None,
    table: Metrics = MODEL_METRICS,
    temperature: float | None = None,
    seed: int = 0,
) -> Scores:
    """Quality and diversity from one draw at one temperature. The samples are left in `trial`."""
    trial.model, trial.temperature = model, model.header.temperature if temperature is None else temperature
    asked, trial.reference = request(model.header, trial.reference, samples)
    trial.labels, trial.sources = asked.labels, list(map(trial.reference.tokenizer.join, asked.sources))
    chosen = choose_metrics(table, metrics, trial, asked.count)
    if cut := _longer(model, asked.sources, model.header.width("source")):
        trial.warn(f"Sources cut to the model's {model.header.width('source')} tokens: {cut:,}.")
    trial.texts = asked.write(model, trial.temperature, seed)
    trial.protocol |= {"temperature": trial.temperature, "seed": seed}
    for alarm in alarms(trial):
        trial.warn(alarm)
    return run_metrics(chosen, trial)


def held_out_nll(model: TextGenerator, reference: Reference) -> float:
    ids, scored, _ = encode_lines(model, reference.held_out)
    return likelihood_scores(model.sampler.log_probs(ids, **_own(model, reference)), scored)["nll"]


def at_self_bleu(model: TextGenerator, target: float, samples: int, reference: Reference) -> TextGenerator:
    """The model with the default temperature, to three places, at which its Self-BLEU-5 is `target`.

    Self-BLEU needs no references, and `reference` gives only the conditions. It falls almost
    linearly as the temperature rises, which suits the secant method.
    """
    asked, _ = request(model.header, reference, samples)

    def miss(temperature: float) -> float:
        texts = asked.write(model, temperature, _SEARCH_SEED)
        return self_bleu(*index_ngrams(reference.split(texts)))[5] - target

    misses = {temperature: miss(temperature) for temperature in (1.0, 0.9)}
    for _ in range(4):
        (best, by), (second, second_by), *_ = sorted(misses.items(), key=lambda pair: abs(pair[1]))
        if abs(by) < 0.002 or by == second_by:
            break
        guess = round(float(np.clip(best - by * (second - best) / (second_by - by), *_SEARCH_RANGE)), 3)
        misses[guess] = miss(guess)
    chosen = min(misses, key=lambda temperature: abs(misses[temperature]))
    return TextGenerator(dataclasses.replace(model.header, temperature=chosen), model.sampler)
