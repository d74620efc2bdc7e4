"""Exporting, with the check that follows: the written file is loaded and must agree with the cell."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from zoo.data.vocabulary import FREE, RESERVED
from zoo.decoding.sampler import CellSampler
from zoo.errors import ZooError, unknown
from zoo.export.header import Header
from zoo.files import atomic

Run = Callable[..., list[np.ndarray]]  # (noise, prompt, temperature, top_k, top_p) -> ids, log_probs

FORMATS = ("onnx", "savedmodel")
_ROWS = 16
_ROUNDING = 1e-4  # how near a boundary of the CDF the noise must be for runtimes to part ways
_TIES = 2  # rows that may differ under top-k and top-p, where rounding can also move the cut


class ExportError(ZooError):
    """The written file does not behave as the model does."""


def export(sampler: CellSampler, header: Header, path: Path, format: str) -> None:
    """Writes `path`, or fails and leaves nothing there."""
    if format not in FORMATS:
        raise unknown("format", format, FORMATS)
    with atomic(path) as draft:
        if format == "onnx":
            from zoo.export.onnx_file import write_onnx
            from zoo.export.onnx_session import OnnxSampler

            write_onnx(sampler.cell, header, draft)
            check(sampler, OnnxSampler(draft).run)
        else:
            from zoo.export.saved_model import SavedModelSampler, write_saved_model

            write_saved_model(sampler.cell, header, draft)
            loaded = SavedModelSampler(draft)
            check(sampler, loaded.run)
            texts, ids = loaded.serve(_ROWS)
            if texts != list(map(header.tokenizer.join, header.vocabulary.decode(ids))):
                raise ExportError("The export failed its check: it joins tokens into other text.")


def check(sampler: CellSampler, run: Run) -> None:
    noise = np.random.default_rng(0).random((_ROWS, sampler.cell.noise_size), np.float32)
    prompt = np.full((_ROWS, sampler.cell.shape.max_length), FREE, np.int32)
    prompt[::4, 0] = RESERVED
    for controls, allowed in (((1.0, 0, 1.0), 0), ((0.7, 5, 0.9), _TIES)):
        ids, log_probs = run(noise, prompt, *controls)
        if not np.allclose(log_probs, sampler.log_probs_given(noise, ids), rtol=1e-3, atol=1e-3):
            raise ExportError("The export failed its check: its log-probabilities are not the model's.")
        if _wrong_rows(sampler, ids, noise, prompt, controls) > allowed:
            raise ExportError("The export failed its check: from the same noise it chooses other tokens.")


def _wrong_rows(
    sampler: CellSampler,
    ids: np.ndarray,
    noise: np.ndarray,
    prompt: np.ndarray,
    controls: tuple[float, int, float],
) -> int:
    """How many rows leave the model's choices at a place that rounding cannot explain."""
    differs = ids != sampler.sample(noise, prompt, *controls)
    rows, first = np.arange(len(ids)), differs.argmax(axis=1)
    shared = np.where(np.arange(ids.shape[1]) < first[:, None], ids, prompt)
    of_tokens = np.arange(noise.shape[1]) < ids.shape[1]
    low, high = (
        sampler.sample(np.clip(noise + np.float32(shift) * of_tokens, 0, 1), shared, *controls)[rows, first]
        for shift in (-_ROUNDING, _ROUNDING)
    )
    chosen = ids[rows, first]
    return int(np.sum(differs.any(axis=1) & ((chosen < low) | (chosen > high))))
