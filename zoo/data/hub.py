"""Pretrained models, from Hugging Face or a folder. Only arrays and JSON are read, so no code is run."""

import functools
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from zoo.data.tokenizers import CONTINUES
from zoo.errors import ZooError, first_line

EXTRA = "the pretrained extra: in the project's folder, run pip install '.[pretrained]'"


def has_extra() -> bool:
    return all(map(find_spec, ["tokenizers", "huggingface_hub", "safetensors"]))


def hub_file(name: str, file: str) -> Path:
    if Path(name).is_dir():
        return Path(name, file)
    import huggingface_hub

    return Path(huggingface_hub.hf_hub_download(name, file))


class Checkpoint:
    """A repository or a folder that holds `model.safetensors` and `tokenizer.json`."""

    def __init__(self, name: str) -> None:
        if not has_extra():
            raise ZooError(f"Reading {name} needs {EXTRA}.")
        import safetensors.numpy

        self.name = name
        self.arrays = self.read("model.safetensors", safetensors.numpy.load_file)

    def read(self, file: str, reader: Any) -> Any:
        try:
            return reader(str(hub_file(self.name, file)))
        except Exception as error:  # the hub's client and each reader have errors of their own
            raise ZooError(
                f"Cannot read {file} of {self.name} ({first_line(error)}).\n"
                "Name a model on Hugging Face, or with no network, a folder that holds its files."
            ) from error

    @functools.cached_property
    def tokenizer(self) -> Any:
        import tokenizers

        tokenizer = self.read("tokenizer.json", tokenizers.Tokenizer.from_file)
        tokenizer.no_padding()
        return tokenizer

    def array(self, *endings: str) -> np.ndarray:
        """By the end of its name, since files differ in what they put first."""
        for name, values in self.arrays.items():
            if f".{name}".endswith(tuple(f".{ending}" for ending in endings)):
                return values.astype(np.float32, copy=False)
        raise ZooError(f"{self.name} is not the kind of model that is needed here: it has no {endings[0]}.")

    @property
    def embedding(self) -> np.ndarray:
        return self.array("wte.weight", "word_embeddings.weight")

    def rows_for(self, tokens: Sequence[str]) -> np.ndarray:
        """Each token's embedding amid a sentence: the mean of those of its pieces."""
        table, spaced = self.embedding, [f" {token}".replace(f" {CONTINUES}", "") for token in tokens]
        pieces = self.tokenizer.encode_batch(spaced, add_special_tokens=False)
        return np.stack([table[each.ids].mean(axis=0) if each.ids else table.mean(axis=0) for each in pieces])
