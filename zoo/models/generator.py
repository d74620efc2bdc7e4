"""`TextGenerator`: a finished model, with text in and text out."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from zoo.errors import ZooError
from zoo.export.header import Header
from zoo.models.codes import LatentSpace
from zoo.models.conditions import Texts, check_sampling, encode_request, is_whole, require

if TYPE_CHECKING:
    from zoo.data.corpus import Corpus
    from zoo.decoding.sampler import CellSampler
    from zoo.export.onnx_session import OnnxSampler

_BLOCK = 4096  # samples held in memory at once


class TextGenerator(LatentSpace):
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
            code_width=family.generator.code_width,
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
        prompt: Texts = "",
        label: Texts | None = None,
        source: Texts | None = None,
        keywords: Texts | None = None,
        score: float | Sequence[float] | None = None,
    ) -> Iterator[str]:
        """`n` samples, one by one, in flat memory.

        They are fresh at each call unless a `seed` is given. `temperature` defaults to the model's
        own, and 0 is greedy. `top_k` keeps the k likeliest tokens, and `top_p` the fewest that hold
        that share of the probability. `prompt` starts a sample. It and the conditions are one text for all
        samples, or a list with one for each. A model draws a `label` or a `score`, from 0 to 1, if it takes
        one and none is given.
        """
        temperature = self.header.temperature if temperature is None else temperature
        require(is_whole(n) and n >= 0, "The number of samples must be a whole number, 0 or more", n)
        check_sampling(seed, temperature)
        require(
            top_k is None or (is_whole(top_k) and top_k >= 1),
            "top-k must be a whole number, 1 or more",
            top_k,
        )
        require(top_p is None or 0 < top_p <= 1, "top-p must be above 0 and at most 1", top_p)
        asked = encode_request(
            self.header, n, prompt=prompt, label=label, source=source, keywords=keywords, score=score
        )
        controls = (temperature, min(top_k or 0, self.header.shape.vocabulary_size), top_p or 1.0)
        return self.write(seed, controls, **asked)

    def write(
        self, seed: int | None, controls: tuple[float, int, float], prompt: np.ndarray, **given: np.ndarray
    ) -> Iterator[str]:
        """`stream`, from ids."""
        rng = np.random.default_rng(seed)
        width = self.header.shape.max_length if "code" in given else self.header.noise_size
        for first in range(0, len(prompt), _BLOCK):
            block = np.ascontiguousarray(prompt[first : first + _BLOCK])
            noise = rng.random((len(block), width), np.float32)
            own = {name: np.ascontiguousarray(rows[first : first + _BLOCK]) for name, rows in given.items()}
            ids = self.sampler.sample(noise, block, *controls, **own)
            yield from map(self.header.tokenizer.join, self.header.vocabulary.decode(ids))

    def save(self, path: str | os.PathLike[str], *, int8: bool = False) -> None:
        """Writes one file that `zoo.load` opens. `int8` trades a little precision for a quarter the size."""
        from zoo.models.storage import save_model

        save_model(self.in_keras("saved").cell, self.header, Path(path), int8)

    def export(self, path: str | os.PathLike[str], format: str | None = None, *, int8: bool = False) -> None:
        """Writes and checks an ONNX file or a SavedModel folder; by default ONNX if `path` ends in .onnx.

        A model with a latent space also writes encoder.onnx and decoder.onnx, beside its ONNX file.
        `int8` makes an ONNX file smaller and faster, and its samples no longer those of the model's seeds.
        """
        target = Path(path)
        sampler = self.in_keras("exported")
        if target.exists():
            raise ZooError(f"{target} already exists. Remove it, or choose another path.")
        named_onnx = target.suffix.lower() == ".onnx"
        format = format or ("onnx" if named_onnx else "savedmodel")
        if named_onnx != (format == "onnx"):
            raise ZooError(f"A path ends in .onnx if, and only if, the format is onnx: {target}, {format}.")
        from zoo.export.checked import export

        export(sampler, self.header, target, format, int8)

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
