"""QuGAN's last step: a masked language model mends the least likely word of each finished text."""

import functools
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from zoo.errors import ZooError
from zoo.evaluation.distilbert import DistilBERT, gelu

CORRECTOR = "distilbert/distilbert-base-uncased"  # English; Apache-2.0
_MOST_PIECES = 128  # a text costs the square of its length


class Corrector(DistilBERT):
    @functools.cached_property
    def is_word(self) -> np.ndarray:
        pieces = map(self.tokenizer.id_to_token, range(self.tokenizer.get_vocab_size()))
        return np.array([piece.isascii() and piece.isalpha() for piece in pieces])

    def logits(self, ids: np.ndarray, places: np.ndarray) -> np.ndarray:
        """`[places, vocabulary]`: for each of those places of one text, with it alone hidden."""
        hidden = np.where(np.arange(len(ids)) == places[:, None], self.tokenizer.token_to_id("[MASK]"), ids)
        states = self.states(hidden)[np.arange(len(places)), places]
        states = self.norm("vocab_layer_norm", gelu(self.dense("vocab_transform", states)))
        return states @ self.stored.embedding.T + self.stored.array("vocab_projector.bias")

    def mend(self, text: str, odds: float) -> str:
        pieces = self.tokenizer.encode(text)
        if len(pieces) > _MOST_PIECES:
            raise ZooError(
                f"Repair takes texts of up to {_MOST_PIECES} word pieces, and one has more: {text[:40]!r}."
            )
        ids, places = np.array(pieces.ids), np.array(_whole_words(text, pieces), int)
        if not len(places):
            return text
        logits = self.logits(ids, places)
        own, logits = logits[np.arange(len(places)), ids[places]], np.where(self.is_word, logits, -np.inf)
        worst = np.argmax(logits.max(axis=1) - own)
        if logits[worst].max() - own[worst] < np.log(odds):
            return text
        word, (start, end) = (
            self.tokenizer.id_to_token(int(logits[worst].argmax())),
            pieces.offsets[places[worst]],
        )
        return text[:start] + (word.capitalize() if text[start].isupper() else word) + text[end:]


def _whole_words(text: str, pieces: Any) -> list[int]:
    """The places of the pieces that are English words on their own."""
    return [
        place
        for place, (start, end) in enumerate(pieces.offsets)
        if text[start:end].isascii()
        and text[start:end].isalpha()
        and not text[max(start - 1, 0) : start].strip()
        and text[end : end + 1] in ("", *" .,;:!?")
    ]


def mended(texts: Iterable[str], odds: float = 1000.0, model: str = CORRECTOR) -> Iterator[str]:
    """`repair`, one by one."""
    if isinstance(texts, str) or not odds >= 1:
        raise ZooError("Repair takes a list of texts, and odds of 1 or more.")
    corrector = Corrector(model)
    return (corrector.mend(text, odds) for text in texts)


def repair(texts: Iterable[str], odds: float = 1000.0, model: str = CORRECTOR) -> list[str]:
    """English texts with one word replaced, where another is `odds` times as likely in its place.

    `model` is an uncased DistilBERT, on Hugging Face or in a folder.
    """
    return list(mended(texts, odds, model))
