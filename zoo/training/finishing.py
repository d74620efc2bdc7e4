"""After training: choose the temperature, score before and after the game, store and export."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from zoo.data.corpus import Corpus
from zoo.data.vocabulary import FREE
from zoo.export.header import PARTS, part_of
from zoo.files import write_text
from zoo.metrics.trial import Reference, Trial
from zoo.models.generator import TextGenerator
from zoo.models.requests import request
from zoo.models.scoring import at_self_bleu, score_model
from zoo.ops.compiling import compiled
from zoo.training.checkpoint import Arrays, restore
from zoo.training.display import Display
from zoo.training.folder import RunFolder
from zoo.training.stopwatch import Stopwatch

_BLOCK = 500


def finish(
    family: Any, start: Arrays, corpus: Corpus, folder: RunFolder, display: Display, watch: Stopwatch
) -> dict[str, Any]:
    """Writes the run's models, exports and samples, and returns its scores."""
    settings, reference = family.settings, Reference.of(corpus)
    likelihood = "likelihood" in family.generator.abilities
    display.say(f"Scoring {settings.samples:,} samples against {reference.name}.")

    def settle(trained: Any) -> tuple[TextGenerator, dict[str, Any], Sequence[str]]:
        model, trial = TextGenerator.of(trained, corpus), Trial(reference)
        if settings.self_bleu:
            model = at_self_bleu(
                model, settings.self_bleu, settings.samples, Reference.of(corpus.without_test())
            )
        scores = score_model(model, trial, settings.samples)
        results = {
            "scores": family.appraise(model.sampler, trial.texts, corpus.arrays(corpus.held_out)) | scores
        }
        if model.header.temperature != 1 and likelihood:
            results["scores_at_temperature_1"] = score_model(
                model, Trial(reference), settings.samples, temperature=1.0
            )
        return model, results, trial.texts

    model, results, texts = settle(family)
    model.save(folder.model)
    write_text(folder.samples, "".join(f"{text}\n" for text in texts))
    if start:
        earlier = type(family).from_config(family.get_config())
        restore(earlier, start)
        before, results["before"], _ = settle(earlier)
        before.save(folder.before)
        if likelihood:
            results["movement"] = movement(
                before, model, compiled(earlier.score), settings.samples, reference
            )

    watch.lap("evaluation")
    display.say("Exporting to ONNX and SavedModel.")
    if not folder.onnx.exists():  # it is moved into place after its parts
        for name in PARTS:
            part_of(folder.onnx, name).unlink(missing_ok=True)
    for path in (folder.onnx, folder.saved_model):
        if not path.exists():  # an export is whole or absent
            model.export(path)
    watch.lap("export")
    return results


def movement(
    before: TextGenerator, after: TextGenerator, critic: Any, samples: int, reference: Reference
) -> dict[str, float]:
    """How far the game took the generator, and what its samples gained under the `critic` that it began with.

    Both are estimates from samples at temperature 1, each with its standard error.
    """
    header, (asked, _) = after.header, request(after.header, reference, -(-samples // _BLOCK) * _BLOCK)
    given, count = asked.given(header), asked.count
    noise = np.random.default_rng(0).random((count, header.noise_size), np.float32)
    free = np.full((count, header.shape.max_length), FREE, np.int32)
    old, new = (model.sampler.sample(noise, free, 1.0, 0, 1.0, **given) for model in (before, after))
    moved = {}
    if not {"bound", "masked"} & {*header.abilities}:  # or its likelihood is not that of its samples
        ours, theirs = (model.sampler.log_probs(new, **given).sum(axis=1) for model in (after, before))
        moved = {
            "kl_from_start": float((ours - theirs).mean()),  # nats a sample
            "kl_error": float((ours - theirs).std() / len(new) ** 0.5),
        }

    def judged(ids: np.ndarray, first: int) -> Any:
        block = slice(first, first + _BLOCK)
        return critic(ids[block], **{name: rows[block] for name, rows in given.items()})

    if judged(old, 0) is None:
        return moved
    old_scores, new_scores = (
        np.concatenate([judged(ids, first) for first in range(0, count, _BLOCK)]) for ids in (old, new)
    )
    return moved | {
        "start_critic_before": float(old_scores.mean()),
        "start_critic_after": float(new_scores.mean()),
        "start_critic_gain_error": float((new_scores - old_scores).std() / len(new) ** 0.5),
    }
