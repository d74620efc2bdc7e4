"""Scoring a model: its samples, its likelihood of held-out text, and its default temperature."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from zoo.data.vocabulary import END, UNKNOWN
from zoo.metrics.ngrams import Sentences
from zoo.metrics.scores import Reference, choose_metrics, likelihood_scores, score_texts
from zoo.models.generator import TextGenerator

_SEARCH_SEED = 1  # not the seed that is scored
_SEARCH_RANGE = (0.3, 2.0)


def score_model(
    model: TextGenerator,
    reference: Reference,
    samples: int = 10_000,
    *,
    metrics: Sequence[str] | None = None,
    temperature: float | None = None,
    seed: int = 0,
) -> dict[str, Any]:
    """Quality and diversity from one draw at one temperature, with held-out likelihood beside them."""
    metrics = choose_metrics(metrics, reference, samples, "likelihood" in model.header.abilities)
    temperature = model.header.temperature if temperature is None else temperature
    scores = score_texts(model.generate(samples, temperature=temperature, seed=seed), reference, metrics)
    protocol = scores.pop("protocol") | {"temperature": temperature, "seed": seed}
    if "nll" in metrics:
        ids, scored, live = _encode(model, reference.held_out)
        scores |= likelihood_scores(model.sampler.log_probs(ids), scored)
        if temperature not in (0, 1) and hasattr(model.sampler, "cell"):
            cooled = model.in_keras("cooled").log_probs(ids, temperature)
            scores["nll_at_temperature"] = likelihood_scores(cooled, scored)["nll"]
        protocol["nll"] = "nats per held-out token: the end counts; padding and unknown tokens do not"
        protocol["unscored_tokens"] = 1 - int(scored.sum()) / int(live.sum())
        protocol["cut_references"] = sum(len(tokens) > ids.shape[1] for tokens in reference.held_out)
    return scores | {"protocol": protocol}


def held_out_nll(model: TextGenerator, sentences: Sentences) -> float:
    ids, scored, _ = _encode(model, sentences)
    return likelihood_scores(model.sampler.log_probs(ids), scored)["nll"]


def _encode(model: TextGenerator, sentences: Sentences) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Ids, the tokens among them that the model could write, and all that are not padding."""
    shape = model.header.shape
    ids = model.header.vocabulary.encode(sentences, shape.max_length)
    positions = np.arange(shape.max_length)
    live = positions <= np.sum(ids != END, axis=1, keepdims=True)
    return ids, live & (ids != UNKNOWN) & ((ids != END) | (positions >= shape.min_length)), live


def at_self_bleu(model: TextGenerator, target: float, samples: int) -> TextGenerator:
    """The model with the default temperature, to three places, at which its Self-BLEU-5 is `target`.

    Self-BLEU needs no references, so no held-out text takes part in the choice. It falls almost
    linearly as the temperature rises, which suits the secant method.
    """
    reference = Reference(model.header.tokenizer)

    def miss(temperature: float) -> float:
        texts = model.generate(samples, temperature=temperature, seed=_SEARCH_SEED)
        return score_texts(texts, reference, ["self_bleu"])["self_bleu_5"] - target

    misses = {temperature: miss(temperature) for temperature in (1.0, 0.9)}
    for _ in range(4):
        (best, by), (second, second_by), *_ = sorted(misses.items(), key=lambda pair: abs(pair[1]))
        if abs(by) < 0.002 or by == second_by:
            break
        guess = round(float(np.clip(best - by * (second - best) / (second_by - by), *_SEARCH_RANGE)), 3)
        misses[guess] = miss(guess)
    chosen = min(misses, key=lambda temperature: abs(misses[temperature]))
    return TextGenerator(dataclasses.replace(model.header, temperature=chosen), model.sampler)
