"""What every stored or exported model carries beside its weights. It is JSON."""

import dataclasses
import functools
import json
from pathlib import Path
from typing import Self

import numpy as np
import pydantic

from zoo.data.tokenizers import Tokenizer
from zoo.data.vocabulary import CONDITIONS, END, FREE, TextShape, Vocabulary
from zoo.errors import ZooError

FORMAT = 1
METADATA_KEY = "zoo"  # where an ONNX file keeps it
PARTS = ("encoder", "decoder")  # of a model with a latent space; each has an ONNX file of this name,
PART_KEY = "zoo_part_of"  # which keeps here the SHA-256 of the model's own file


def part_of(path: Path, name: str) -> Path:
    return path.with_name(f"{name}.onnx")


def check_format(found: object, what: str) -> None:
    if found != FORMAT:
        raise ZooError(
            f"{what} has format {found}, and this release reads format {FORMAT}. Upgrade textgan-zoo."
        )


@dataclasses.dataclass(frozen=True)
class Header:
    family: str
    dataset: str | None  # the named set that it was trained on; a user's file is not recorded
    tokenizer: Tokenizer
    tokens: list[str]  # in id order, from id 2: 0 is the end and 1 is never written
    shape: TextShape
    labels: list[str]
    abilities: list[str]
    temperature: float = 1.0
    code_noise: int = 0  # uniform numbers that a sample needs beyond one for each token
    code_width: int = 0  # of its latent space, if it has one
    format: int = FORMAT

    @functools.cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.tokens)

    @property
    def noise_size(self) -> int:
        return self.shape.max_length + self.code_noise

    @property
    def conditions(self) -> list[str]:
        return [name for name in CONDITIONS if name in self.abilities]

    @property
    def needs_source(self) -> bool:
        return "source" in self.abilities and "blanks" not in self.abilities

    def width(self, name: str) -> int:
        """The most tokens of a "prompt", a "source", "keywords" or a "text" to encode."""
        answers = name == "source" and self.needs_source and "rewrite" not in self.abilities
        return self.shape.source_length if answers else self.shape.max_length

    def unconditioned(self, rows: int) -> dict[str, np.ndarray]:
        """The conditions that leave all to the model: any label or score, nothing but blanks, no keywords."""
        given = {
            "label": np.full(rows, FREE, np.int32),
            "source": np.full((rows, self.shape.max_length), FREE, np.int32),
            "keywords": np.full((rows, self.shape.max_length), END, np.int32),
            "score": np.full(rows, FREE, np.float32),
        }
        return {name: given[name] for name in self.conditions if name != "source" or not self.needs_source}

    def to_json(self) -> str:
        return json.dumps(dataclasses.asdict(self), ensure_ascii=False)

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        check_format(json.loads(text)["format"], "This model")
        header = pydantic.TypeAdapter(cls).validate_json(text)
        if len(header.vocabulary) != header.shape.vocabulary_size:
            raise ValueError("its vocabulary is not the size of its network")
        return header
