"""`TextGenerator`: a finished model, with text in and text out."""

import difflib
import os
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from zoo.data.vocabulary import FREE
from zoo.errors import ZooError, unknown
from zoo.export.header import Header

if TYPE_CHECKING:
    from zoo.data.corpus import Corpus
    from zoo.decoding.sampler import CellSampler
    from zoo.export.onnx_session import OnnxSampler

_BLOCK = 4096  # samples held in memory at once


class TextGenerator:
    """Get one from `zoo.load`, from a run's `model`, or from a Keras model with `TextGenerator.of`."""

    def __init__(self, header: Header, sampler: "CellSampler | OnnxSampler") -> None:
        self.header, self.sampler = header, sampler

    @classmethod
    def of(cls, family: Any, corpus: "Corpus") -> Self:
        """The generator of a family that was built for `corpus`. The two share their weights."""
        from zoo.decoding.sampler import CellSampler

        if family.shape != corpus.shape:
            raise ZooError(f"This model was built for {family.shape}, but {corpus.name} has {corpus.shape}.")
        header = Header(
            family=family.family_name,
            dataset=corpus.name if corpus.terms else None,
            tokenizer=corpus.tokenizer,
            tokens=corpus.vocabulary.tokens,
            shape=corpus.shape,
            labels=corpus.labels,
            abilities=sorted(family.generator.abilities),
            temperature=family.settings.temperature,
            code_noise=family.generator.code_noise,
        )
        return cls(header, CellSampler(family.generator))

    def __repr__(self) -> str:
        return f"TextGenerator({self.header.family}, {len(self.header.tokens):,} tokens)"

    def generate(self, n: int = 1, **options: Any) -> list[str]:
        """`n` samples, as a list. The options are those of `stream`."""
        return list(self.stream(n, **options))

    def stream(
        self,
        n: int,
        *,
        seed: int | None = None,
        temperature: float | None = None,
        top_k: int | None = None,
        top_p: float | None = None,
        prompt: str | Sequence[str] = "",
        label: str | None = None,
    ) -> Iterator[str]:
        """`n` samples, one by one, in flat memory.

        They are fresh at each call unless a `seed` is given. `temperature` defaults to the model's
        own, and 0 is greedy. `top_k` keeps the k likeliest tokens, and `top_p` the fewest that hold
        that share of the probability. `prompt` starts every sample, or is a list with one for each.
        A model that takes a `label` draws one for each sample if none is given.
        """
        temperature = self.header.temperature if temperature is None else temperature
        _require(_is_whole(n) and n >= 0, "The number of samples must be a whole number, 0 or more", n)
        _require(
            seed is None or (_is_whole(seed) and seed >= 0),
            "The seed must be a whole number, 0 or more",
            seed,
        )
        _require(0 <= temperature <= 100, "The temperature must be from 0 (greedy) to 100", temperature)
        _require(
            top_k is None or (_is_whole(top_k) and top_k >= 1),
            "top-k must be a whole number, 1 or more",
            top_k,
        )
        _require(top_p is None or 0 < top_p <= 1, "top-p must be above 0 and at most 1", top_p)
        _require(
            isinstance(prompt, str) or len(prompt) == n,
            f"A list of prompts must have {n} entries",
            len(prompt),
        )
        prompts = self._encode_prompts([prompt] if isinstance(prompt, str) else prompt)
        prompts = np.broadcast_to(prompts, (n, self.header.shape.max_length))
        controls = (temperature, min(top_k or 0, self.header.shape.vocabulary_size), top_p or 1.0)
        return self._write(np.random.default_rng(seed), prompts, controls, self._encode_label(label))

    def _write(
        self,
        rng: np.random.Generator,
        prompts: np.ndarray,
        controls: tuple[float, int, float],
        label: float | None,
    ) -> Iterator[str]:
        for first in range(0, len(prompts), _BLOCK):
            block = np.ascontiguousarray(prompts[first : first + _BLOCK])
            noise = rng.random((len(block), self.header.noise_size), np.float32)
            if label is not None:
                noise[:, -1] = label
            ids = self.sampler.sample(noise, block, *controls)
            yield from map(self.header.tokenizer.join, self.header.vocabulary.decode(ids))

    def _encode_label(self, label: str | None) -> float | None:
        """The value of the last uniform number that chooses it."""
        if label is None:
            return None
        if "label" not in self.header.abilities:
            raise ZooError(
                "This model takes no label. Train agnl with --set attributes=true for one that does."
            )
        if label not in self.header.labels:
            raise unknown("label", label, self.header.labels)
        return (self.header.labels.index(label) + 0.5) / len(self.header.labels)

    def _encode_prompts(self, prompts: Sequence[str]) -> np.ndarray:
        if any(prompts) and "prompt" not in self.header.abilities:
            raise ZooError(
                "This model takes no prompt: what it writes does not depend on its earlier tokens."
            )
        vocabulary, limit = self.header.vocabulary, self.header.shape.max_length
        tokenized = [self.header.tokenizer.split(unicodedata.normalize("NFC", prompt)) for prompt in prompts]
        for tokens in tokenized:
            _require(len(tokens) <= limit, f"A prompt may have at most {limit} tokens", len(tokens))
            if stranger := next((token for token in tokens if token not in vocabulary), None):
                near = difflib.get_close_matches(stranger.lower(), vocabulary.tokens)
                hint = f" The nearest are {', '.join(map(repr, near))}." if near else ""
                raise ZooError(f"The prompt has {stranger!r}, which is not in the model's vocabulary.{hint}")
        return vocabulary.encode(tokenized, limit, FREE)

    def save(self, path: str | os.PathLike[str], *, int8: bool = False) -> None:
        """Writes one file that `zoo.load` opens. `int8` trades a little precision for a quarter the size."""
        from zoo.models.storage import save_model

        save_model(self.in_keras("saved").cell, self.header, Path(path), int8)

    def export(self, path: str | os.PathLike[str], format: str | None = None) -> None:
        """Writes and checks an ONNX file or a SavedModel folder; by default ONNX if `path` ends in .onnx."""
        target = Path(path)
        sampler = self.in_keras("exported")
        if target.exists():
            raise ZooError(f"{target} already exists. Remove it, or choose another path.")
        named_onnx = target.suffix.lower() == ".onnx"
        format = format or ("onnx" if named_onnx else "savedmodel")
        if named_onnx != (format == "onnx"):
            raise ZooError(f"A path ends in .onnx if, and only if, the format is onnx: {target}, {format}.")
        from zoo.export.checked import export

        export(sampler, self.header, target, format)

    @property
    def cell(self) -> Any:
        """The Keras generator, or None for an ONNX file."""
        return getattr(self.sampler, "cell", None)

    def in_keras(self, purpose: str) -> Any:
        """The `CellSampler`, for what an ONNX file cannot do."""
        if self.cell is None:
            raise ZooError(
                f"An ONNX file cannot be {purpose}. Use the run folder or model that it came from."
            )
        return self.sampler


def _is_whole(value: object) -> bool:
    return isinstance(value, int | np.integer)


def _require(holds: bool, rule: str, value: object) -> None:
    if not holds:
        raise ZooError(f"{rule}, not {value}.")
