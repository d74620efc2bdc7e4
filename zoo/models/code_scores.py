"""Measures of a latent space: how much of a text its code holds, and whether a posterior has collapsed."""

from collections.abc import Mapping

import numpy as np

from zoo.data.vocabulary import END, FREE
from zoo.metrics.ngrams import Sentences, some
from zoo.metrics.trial import REFERENCES, Metric, Need, Trial
from zoo.models.generator import TextGenerator
from zoo.models.requests import encode_lines

_LINES = 10_000
_ACTIVE = 0.01  # the least variance of an active unit (Burda et al. 2016), where the prior's is 1
_LEAST_KL = 0.5  # nats a text; under this, its code tells almost nothing
_WEIGHTED_LINES, _DRAWS = 64, 500


def reconstruction(model: TextGenerator, lines: Sentences) -> dict[str, float]:
    """A token that the model does not know is a miss."""
    ids, *_ = encode_lines(model, some(lines, _LINES))
    noise, free, words = np.zeros(ids.shape, np.float32), np.full_like(ids, FREE), ids != END
    right = model.sampler.sample(noise, free, 0.0, 0, 1.0, code=model.sampler.encode(ids)) == ids
    return {"reconstruction": float(right[words].mean()), "reconstructed_texts": float(right.all(1).mean())}


def posterior(model: TextGenerator, lines: Sentences) -> dict[str, float]:
    kl, means = model.sampler.apply("spread", encode_lines(model, some(lines, _LINES))[0])
    return {"kl": float(kl.mean()), "active_units": int(np.sum(means.var(axis=0) >= _ACTIVE))}


def collapse(scores: Mapping[str, float]) -> str | None:
    """What to tell a user whose scores hold those of `posterior`, if they show a collapse."""
    if "active_units" not in scores or (scores["kl"] >= _LEAST_KL and scores["active_units"]):
        return None
    return (
        f"The posterior has collapsed (KL {scores['kl']:.2f} nats, {scores['active_units']} active units): "
        "the text hardly depends on the code."
    )


def _posterior(trial: Trial) -> dict[str, float]:
    scores = posterior(trial.model, trial.reference.held_out)
    if warning := collapse(scores):
        trial.warn(warning)
    return scores


def _forced(trial: Trial) -> dict[str, float]:
    ids, *_ = encode_lines(trial.model, some(trial.reference.held_out, _LINES))
    return {
        "forced_reconstruction": float((trial.model.sampler.apply("guesses", ids) == ids)[ids != END].mean())
    }


def _weighted(trial: Trial) -> dict[str, float]:
    """The bound is of every line, so that it compares with `nll`. Only its costly slack is of a few."""
    model, lines = trial.model, trial.reference.held_out
    count = min(_WEIGHTED_LINES, max(4, len(trial.texts) // 150))  # a trial of few samples stays quick
    (ids, scored, _), few = encode_lines(model, lines), encode_lines(model, some(lines, count))[0]
    trial.protocol["weighted_lines"] = len(few)
    slack = model.sampler.apply("slack", few, sizes=(len(few),), draws=_DRAWS).mean() * len(ids)
    bound = model.sampler.log_probs(ids)[scored].sum(dtype=np.float64)
    return {"iw_nll": float(-(bound + slack) / max(scored.sum(), 1))}


def _able(ability: str, what: str) -> Need:
    return Need(lambda trial: trial.model and ability in trial.model.header.abilities, what)


_CODE, _POSTERIOR = _able("code", "a model with a latent space"), _able("posterior", "a VAE")
_KERAS = Need(
    lambda trial: not trial.model or trial.model.cell is not None, "the model itself, not its ONNX file"
)
_PARTS = Need(
    lambda trial: not trial.model or trial.model.cell is not None or trial.model.sampler.has_parts,
    "the encoder.onnx and decoder.onnx that were exported beside this file",
)
CODE_METRICS = {
    name: Metric(compute, method, [*needs, REFERENCES], "latent", default=True)
    for name, (compute, method, needs) in {
        "reconstruction": (
            lambda trial: reconstruction(trial.model, trial.reference.held_out),
            "share of held-out tokens, and of whole texts, that greedy decoding of the code puts in place",
            [_CODE, _PARTS],
        ),
        "forced_reconstruction": (
            _forced,
            "that share of tokens when the decoder reads the true ones before each, as in ARAE's code",
            [_CODE, _KERAS],
        ),
        "kl": (
            _posterior,
            f"nats a held-out text; an active unit's mean has {_ACTIVE} of the prior's variance",
            [_POSTERIOR, _KERAS],
        ),
        "iw_nll": (
            _weighted,
            f"nll, less what {_DRAWS} importance-weighted draws gain on up to {_WEIGHTED_LINES} of the lines",
            [_POSTERIOR, _KERAS],
        ),
    }.items()
}
