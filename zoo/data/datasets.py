"""Loading a corpus by name, or from a user's own text."""

import dataclasses
import random
from collections.abc import Callable
from typing import Any

from zoo.data import corpora, labelled
from zoo.data.catalog import DATASETS
from zoo.data.corpora import Parts
from zoo.data.corpus import Corpus, Split
from zoo.data.grammar import ARITHMETIC
from zoo.data.molecules import Chemist, has_rdkit
from zoo.data.oracle import Oracle
from zoo.data.own import Columns, name_of, read_own, with_labels
from zoo.data.scenes import SCENES, draw_scenes
from zoo.data.tokenizers import CHAR, SMILES, WORD, Tokenizer
from zoo.data.vocabulary import Vocabulary
from zoo.errors import ZooError


def load_corpus(
    data: Any = "scenes",
    *,
    tokenizer: str | None = None,
    encoding: str = "utf-8",
    max_length: int | None = None,
    text_column: str | None = None,
    label_column: str | None = None,
    source_column: str | None = None,
    score_column: str | None = None,
    keep_unlabelled: bool = False,
    ordered: bool = False,
) -> Corpus:
    """A named data set, a text file with one sample a line, a table, a list of strings or a data frame.

    Text is split by `tokenizer` (default "word"), and cut to `max_length` tokens if that is given. A row
    with an empty label is skipped, unless `keep_unlabelled`. Named sets are fixed, so scores compare.
    If `ordered`, batches hold each text's neighbours too, and a blank line ends a document.
    """
    columns = Columns(text_column, label_column, source_column, score_column)
    if isinstance(data, str) and data in DATASETS:
        fixed = f"The data set {data!r} is fixed: --tokenizer, --max-length and columns are for files."
        if max_length is not None or any(columns):  # before any download
            raise ZooError(fixed)
        parts = _LOADERS[data]()
        if tokenizer not in (None, parts["tokenizer"].name):
            raise ZooError(fixed)
        if not keep_unlabelled:
            parts["data"] = with_labels(parts["data"], data)
        parts["data"] = _in_order(parts["data"], data, ordered)
        parts.setdefault("judge", _judge_of(parts["tokenizer"]))
        return Corpus.of(data, terms=DATASETS[data], **parts)
    chosen, split = read_own(data, columns, tokenizer or "word", encoding, max_length, to_train=True)
    kept = split if keep_unlabelled else with_labels(split, name_of(data))
    return Corpus.of(name_of(data), chosen, _in_order(kept, name_of(data), ordered), judge=_judge_of(chosen))


def _in_order(split: Split, name: str, wanted: bool) -> Split:
    if not wanted:
        return dataclasses.replace(split, places=())
    if not split.places:
        raise ZooError(f"{name} is not in reading order. Try book, scenes, or a file of your own.")
    followed = len({*split.places} & {place + 1 for place in split.places})
    if followed < len(split) / 4:
        raise ZooError(
            f"Only {followed:,} of the {len(split):,} texts of {name} follow another, since a blank line "
            "ends a document. Put a document's sentences on consecutive lines."
        )
    return dataclasses.replace(
        split, remarks=[*split.remarks, f"{name}: {len(split) - followed:,} runs of text in reading order."]
    )


def _judge_of(tokenizer: Tokenizer) -> Chemist | None:
    return Chemist() if tokenizer == SMILES and has_rdkit() else None


def _scenes() -> Parts:
    data, test = draw_scenes(10_000, seed=0), draw_scenes(5000, seed=1)
    return {"tokenizer": WORD, "data": data, "test": test, "judge": SCENES}


def _arithmetic() -> Parts:
    rng = random.Random(0)
    data, test = (Split([ARITHMETIC.sample(rng) for _ in range(5000)]) for _ in range(2))
    return {"tokenizer": CHAR, "data": data, "test": test, "judge": ARITHMETIC}


def _written_by(oracle: Oracle) -> Parts:
    data, test = Split(oracle.sample(10_000, seed=0)), Split(oracle.sample(2000, seed=1))
    vocabulary = Vocabulary(oracle.tokens)
    return {"tokenizer": WORD, "data": data, "test": test, "vocabulary": vocabulary, "judge": oracle}


_LOADERS: dict[str, Callable[[], Parts]] = {
    "scenes": _scenes,
    "arithmetic": _arithmetic,
    "random-oracle": lambda: _written_by(Oracle.random(seed=0)),
    "oracle": lambda: _written_by(Oracle.published()),
    **corpora.LOADERS,
    **labelled.LOADERS,
}
