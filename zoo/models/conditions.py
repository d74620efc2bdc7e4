"""A user's prompt, label, source and keywords as ids, or the reason that a model cannot take them."""

import contextlib
import difflib
import unicodedata
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from zoo.data.tokenizers import BLANK
from zoo.data.vocabulary import END, FREE, UNKNOWN
from zoo.errors import ZooError, ZooWarning, unknown
from zoo.export.header import Header
from zoo.families.registry import families_that_take

Texts = str | Sequence[str]  # one for all samples, or one for each
_READ = ("source", "text")  # a text is one to encode


def encode_request(header: Header, n: int, **asked: Any) -> dict[str, np.ndarray]:
    """The prompt and every condition that the model takes, each with `n` rows."""
    encoded = {"prompt": np.full((1, header.shape.max_length), FREE, np.int32), **header.unconditioned(1)}
    for name, value in asked.items():
        if value is None:
            continue
        one = isinstance(value, str) or not hasattr(value, "__len__")
        texts = [str(value)] if one else list(map(str, value))
        if not one and len(texts) != n:
            raise ZooError(f"A list for {name} must have {n} entries, not {len(texts)}.")
        if name == "prompt" and not any(texts):
            continue
        if name not in header.abilities:
            raise _refusal(name)
        if name == "keywords" and header.tokenizer.pieces:
            raise ZooError("Keywords are whole words, so they need a model of --tokenizer word.")
        if name == "score":
            encoded[name] = np.array(list(map(_score, texts)), np.float32)
        else:
            encoded[name] = (
                encode_labels(header, texts) if name == "label" else encode_texts(header, name, texts)
            )
    if header.needs_source and "source" not in encoded:
        purpose = "rewrite" if "rewrite" in header.abilities else "answer"
        raise ZooError(f"This model needs a text to {purpose}: give --source TEXT.")
    if "blanks" in header.abilities and asked.get("source") is not None and (encoded["prompt"] != FREE).any():
        raise ZooError("Give a prompt or a source with blanks, not both.")
    return {name: np.broadcast_to(rows, (n, *rows.shape[1:])) for name, rows in encoded.items()}


def _refusal(name: str) -> ZooError:
    if name == "prompt":
        return ZooError("This model takes no prompt: it does not write from left to right on its own tokens.")
    return ZooError(f"This model takes no {name}. These families can: {families_that_take(name)}.")


def _score(text: str) -> float:
    with contextlib.suppress(ValueError):
        if 0 <= float(text) <= 1:
            return float(text)
    raise ZooError(f"A score must be a number from 0 to 1, not {text}.")


def encode_labels(header: Header, labels: Sequence[str]) -> np.ndarray:
    ids = {label.casefold(): id_ for id_, label in enumerate(header.labels)}
    folded = [unicodedata.normalize("NFC", label).strip().casefold() for label in labels]
    for label, key in zip(labels, folded, strict=True):
        if key not in ids:
            raise unknown("label", label, header.labels)
    return np.array([ids[key] for key in folded], np.int32)


def encode_texts(header: Header, name: str, texts: Sequence[str]) -> np.ndarray:
    """Words that a sample must hold have to be in the vocabulary. Those that are only read need not."""
    vocabulary, limit = header.vocabulary, header.width(name)
    blanks = name == "source" and "blanks" in header.abilities
    rows = [header.tokenizer.split(unicodedata.normalize("NFC", text), blanks) for text in texts]
    if (longest := max(map(len, rows), default=0)) > limit:
        raise ZooError(f"The {name} may have at most {limit} tokens, not {longest}.")
    if name in _READ and not all(rows):
        raise ZooError(f"The {name} is empty.")
    ids = vocabulary.encode(rows, limit, FREE if name == "prompt" else END)
    tokens = [token for row in rows for token in row]
    if blanks:
        ids[ids != END] = np.where(np.array(tokens, object) == BLANK, FREE, ids[ids != END])
    strangers = [token for token in dict.fromkeys(tokens) if token not in vocabulary and token != BLANK]
    if strangers and name in _READ and not blanks:
        listed = ", ".join(map(repr, strangers[:8]))
        if (ids <= UNKNOWN).all(axis=1).any():
            raise ZooError(f"No word of the {name} is in the model's vocabulary: {listed}.")
        warnings.warn(
            f"The {name} has words that the model does not know: {listed}.", ZooWarning, stacklevel=5
        )
    elif strangers:
        near = difflib.get_close_matches(strangers[0].lower(), vocabulary.tokens)
        hint = f" The nearest are {', '.join(map(repr, near))}." if near else ""
        raise ZooError(f"{strangers[0]!r}, in the {name}, is not in the model's vocabulary.{hint}")
    return ids


def check_sampling(seed: int | None, temperature: float) -> None:
    require(
        seed is None or (is_whole(seed) and seed >= 0), "The seed must be a whole number, 0 or more", seed
    )
    require(0 <= temperature <= 100, "The temperature must be from 0 (greedy) to 100", temperature)


def is_whole(value: object) -> bool:
    return isinstance(value, int | np.integer)


def require(holds: bool, rule: str, value: object) -> None:
    if not holds:
        raise ZooError(f"{rule}, not {value}.")
