"""Exporting, with the check that follows: the written file is loaded and must agree with the cell."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from zoo.data.vocabulary import END, FREE, RESERVED
from zoo.decoding.cell import StepCell
from zoo.decoding.sampler import CellSampler
from zoo.errors import ZooError, unknown
from zoo.export.header import PARTS, Header, part_of
from zoo.files import atomic, settle
from zoo.ops.compiling import compiled
from zoo.ops.products import full_float32

Run = Callable[..., list[np.ndarray]]  # (noise, prompt, temperature, top_k, top_p, **given) -> ids, log_probs

FORMATS = ("onnx", "savedmodel")
_ROWS = 16
_ROUNDING = 1e-4  # how near a boundary of the CDF the noise must be for runtimes to part ways
_TIES = 2  # rows that may differ under top-k and top-p, where rounding can also move the cut
_INT8_NATS = 0.25  # the mean error of a token's log-probability, past which 8 bits have spoilt a model
_INT8_SHIFT = 0.1  # and the same of its codes, as a share of their length


class ExportError(ZooError):
    """The written file does not behave as the model does."""


def export(sampler: CellSampler, header: Header, path: Path, format: str, int8: bool = False) -> None:
    """Writes `path`, or fails and leaves nothing there."""
    if format not in FORMATS:
        raise unknown("format", format, FORMATS)
    if int8 and format != "onnx":
        raise ZooError("Only an ONNX file can be int8. Give a path that ends in .onnx.")
    parts = [part_of(path, name) for name in PARTS if format == "onnx" and header.code_width]
    for part in parts:
        if part.exists() or part.name == path.name.lower():
            raise ZooError(f"This model also writes {part}, which is taken. Choose another folder or name.")
    with atomic(path) as draft, full_float32():
        loaded = (_onnx if format == "onnx" else _saved_model)(sampler.cell, header, draft)
        check(sampler, header, loaded.run)
        if header.code_width:
            ids = _some("text", header, np.random.default_rng(0))
            if not np.allclose(
                loaded.encode(ids), code := compiled(sampler.cell.encode)(ids).numpy(), rtol=1e-3, atol=1e-3
            ):
                raise ExportError("The export failed its check: its codes are not the model's.")
            check(sampler, header, loaded.run, code)
        if int8:
            _make_int8(sampler, header, draft, [draft.with_name(part.name) for part in parts])
        for part in parts:
            settle(draft.with_name(part.name), part)


def _onnx(cell: StepCell, header: Header, path: Path) -> Any:
    from zoo.export.onnx_file import write_onnx
    from zoo.export.onnx_session import OnnxSampler

    write_onnx(cell, header, path)
    return OnnxSampler(path)


def _make_int8(sampler: CellSampler, header: Header, path: Path, parts: list[Path]) -> None:
    """Rounded weights choose other tokens, so the file is held to the model's log-probabilities."""
    from zoo.export.onnx_int8 import quantize
    from zoo.export.onnx_session import OnnxSampler

    quantize(path, parts)
    loaded, rng = OnnxSampler(path), np.random.default_rng(0)
    codes: list[np.ndarray | None] = [None]
    if parts:
        texts = _some("text", header, rng)
        codes.append(exact := compiled(sampler.cell.encode)(texts).numpy())
        if not np.linalg.norm(loaded.encode(texts) - exact) <= _INT8_SHIFT * np.linalg.norm(exact):
            raise ExportError("In 8 bits this model's codes are not its own. Leave out --int8.")
    for code in codes:
        noise, prompt, given = _request(header, code)
        ids, log_probs = loaded.run(noise, prompt, 1.0, 0, 1.0, **given)
        own, expected = sampler.run(noise, prompt if "keywords" in given else ids, 1.0, 0, 1.0, **given)
        shared = (expected != 0) & (ids == own).all(axis=1, keepdims=True)
        gap = np.abs(log_probs - expected)[shared].mean() if shared.any() else np.inf
        if not gap <= _INT8_NATS:
            raise ExportError(
                f"In 8 bits this model's log-probabilities are off by {gap:.2f}. Leave out --int8."
            )


def _saved_model(cell: StepCell, header: Header, path: Path) -> Any:
    from zoo.export.saved_model import SavedModelSampler, write_saved_model

    write_saved_model(cell, header, path)
    loaded = SavedModelSampler(path, header)
    texts, ids = loaded.serve(_ROWS)
    if texts != list(map(header.tokenizer.join, header.vocabulary.decode(ids))):
        raise ExportError("The export failed its check: it joins tokens into other text.")
    return loaded


def check(sampler: CellSampler, header: Header, run: Run, code: np.ndarray | None = None) -> None:
    """Of the sampler or, given a `code` for each row, of the decoder."""
    noise, prompt, given = _request(header, code)
    for controls, allowed in (((1.0, 0, 1.0), 0), ((0.7, 5, 0.9), _TIES)):
        ids, log_probs = run(noise, prompt, *controls, **given)
        if "keywords" in given:  # the text is not the tokens as they were chosen, so none can be forced
            own, expected = sampler.run(noise, prompt, *controls, **given)
            same = (ids == own).all(axis=1)
            log_probs, expected, wrong = log_probs[same], expected[same], np.sum(~same) > _TIES
        else:
            expected = sampler.run(noise, ids, *controls, **given)[1]
            wrong = _wrong_rows(sampler, ids, noise, prompt, controls, given) > allowed
        if not np.allclose(log_probs, expected, rtol=1e-3, atol=1e-3):
            raise ExportError("The export failed its check: its log-probabilities are not the model's.")
        if wrong:
            raise ExportError("The export failed its check: from the same noise it chooses other tokens.")


def _request(header: Header, code: np.ndarray | None) -> tuple[np.ndarray, np.ndarray, dict[str, np.ndarray]]:
    rng, shape = np.random.default_rng(0), header.shape
    noise = rng.random((_ROWS, header.noise_size if code is None else shape.max_length), np.float32)
    prompt = np.full((_ROWS, shape.max_length), FREE, np.int32)
    prompt[::4, 0] = RESERVED
    given = {name: _some(name, header, rng) for name in header.conditions} if code is None else {"code": code}
    return noise, prompt, given


def _some(condition: str, header: Header, rng: np.random.Generator) -> np.ndarray:
    """Random values of it, in which some rows leave the choice to the model if they may."""
    if condition == "label":
        return rng.integers(FREE, header.shape.classes, _ROWS, np.int32)
    if condition == "score":
        return np.where(rng.random(_ROWS) < 0.25, FREE, rng.random(_ROWS)).astype(np.float32)
    width = header.width(condition)
    ids = rng.integers(RESERVED, header.shape.vocabulary_size, (_ROWS, width), np.int32)
    if "blanks" in header.abilities:
        ids[rng.random(ids.shape) < 0.5] = FREE
    lengths = rng.integers(*((0, 3) if condition == "keywords" else (1, width + 1)), (_ROWS, 1))
    return np.where(np.arange(width) < lengths, ids, np.int32(END))


def _wrong_rows(
    sampler: CellSampler,
    ids: np.ndarray,
    noise: np.ndarray,
    prompt: np.ndarray,
    controls: tuple[float, int, float],
    given: dict[str, np.ndarray],
) -> int:
    """How many rows leave the model's choices at a place that rounding cannot explain."""

    def choices(shift: float, forced: np.ndarray) -> np.ndarray:
        of_tokens = np.arange(noise.shape[1]) < ids.shape[1]
        return sampler.run(np.clip(noise + np.float32(shift) * of_tokens, 0, 1), forced, *controls, **given)[
            0
        ]

    differs = ids != choices(0, prompt)
    rows, first = np.arange(len(ids)), differs.argmax(axis=1)
    shared = np.where(np.arange(ids.shape[1]) < first[:, None], ids, prompt)
    low, high = (choices(shift, shared)[rows, first] for shift in (-_ROUNDING, _ROUNDING))
    chosen = ids[rows, first]
    return int(np.sum(differs.any(axis=1) & ((chosen < low) | (chosen > high))))
