"""ORGAN's objectives: functions from a text to a number from 0 to 1. Some are built in."""

import functools
import hashlib
import itertools
import numbers
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from zoo.data import molecules
from zoo.data.corpus import Corpus
from zoo.errors import ZooError, unknown
from zoo.importing import import_function
from zoo.metrics.bleu import sentence_bleu
from zoo.metrics.ngrams import index_ngrams, some

_REFERENCES = 5000  # training lines, for BLEU
_TRIED = 50


def _intervals(wanted: set[int], text: str) -> float:
    """The share of a melody's moves that span one of these numbers of semitones."""
    moves = [abs(int(second) - int(first)) for first, second in itertools.pairwise(text.split())]
    return sum(move in wanted for move in moves) / max(len(moves), 1)


OBJECTIVES: dict[str, Callable[[str], float]] = {
    **molecules.OBJECTIVES,
    "tonality": functools.partial(_intervals, {7}),  # perfect fifths
    "steps": functools.partial(_intervals, {1, 2}),
}
NAMES = ["bleu", *OBJECTIVES]


def name_of_reward(reward: Any) -> str:
    if isinstance(reward, str):
        return reward
    if not callable(reward):
        raise ZooError(f"The reward must be a function or a name, not {reward!r}.")
    named = reward if hasattr(reward, "__qualname__") else type(reward)
    return f"{named.__module__}:{named.__qualname__}"


def find_reward(reward: Any) -> Callable[[str], float] | None:
    """The user's own function, if `reward` is or names one. Its module may be in the present folder."""
    if not isinstance(reward, str):
        return reward
    return import_function(reward) if ":" in reward else None


class Objective:
    """A built-in one by its `name`, or the user's `function`. It is tried at once, on real and on poor text.

    A name is never imported here, so that no stored setting can run code.
    """

    def __init__(self, name: str, function: Callable[[str], float] | None, corpus: Corpus) -> None:
        if function is None and name not in NAMES:
            raise ZooError(f"{unknown('reward', name, NAMES)} Give your own as --reward MODULE:FUNCTION.")
        self.name, self.function, self.corpus = name, function or OBJECTIVES.get(name), corpus
        if function is None and name in molecules.OBJECTIVES and corpus.tokenizer.separator:
            raise ZooError(
                f"The reward {name} is for molecules, which are not words. Use --tokenizer smiles."
            )
        real = some(corpus.train.samples, _TRIED)
        poor = (
            np.random.default_rng(0)
            .choice(corpus.vocabulary.tokens, (_TRIED, corpus.shape.max_length))
            .tolist()
        )
        shortened = [tokens[: max(corpus.shape.min_length, at)] for at, tokens in enumerate(poor)]
        self.tried = list(map(corpus.tokenizer.join, [*real, *shortened]))
        self.values = self.of_texts(self.tried)

    @property
    def checksum(self) -> str:
        """It tells apart two functions of one name: by their code, and by their values if those repeat."""
        code = getattr(self.function, "__code__", None)
        own = code and (
            code.co_code,
            code.co_names,
            [x for x in code.co_consts if isinstance(x, str | int | float)],
        )
        repeats = np.array_equal(self.values, self.of_texts(self.tried))
        return hashlib.sha256(repr([own, repeats and self.values.round(6).tolist()]).encode()).hexdigest()

    def of_ids(self, ids: np.ndarray) -> np.ndarray:
        return self.of_texts(list(map(self.corpus.tokenizer.join, self.corpus.vocabulary.decode(ids))))

    def of_texts(self, texts: Sequence[str]) -> np.ndarray:
        if self.function is None:
            lines = list(map(self.corpus.tokenizer.split, texts))
            return sentence_bleu(
                *index_ngrams(lines, some(self.corpus.train.samples, _REFERENCES), highest=4)
            )[4]
        return np.array([self._checked(self.function, text) for text in texts])

    def _checked(self, function: Callable[[str], Any], text: str) -> float:
        try:
            value = function(text)
        except ZooError:
            raise
        except Exception as error:
            raise ZooError(
                f"The reward {self.name} failed on {text!r} ({type(error).__name__}: {error})."
            ) from error
        if not (isinstance(value, numbers.Real | np.bool_) and 0 <= float(value) <= 1):
            raise ZooError(
                f"The reward {self.name} must give a number from 0 to 1, and gave {value!r} for {text!r}."
            )
        return float(value)
