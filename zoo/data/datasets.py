"""Loading a corpus by name or from a user's file."""

import os
import random
from collections.abc import Callable
from pathlib import Path

from zoo.data import corpora
from zoo.data.catalog import DATASETS
from zoo.data.corpora import Parts
from zoo.data.corpus import Corpus, Split, tokenize
from zoo.data.grammar import ARITHMETIC
from zoo.data.oracle import Oracle
from zoo.data.reading import read_lines
from zoo.data.scenes import SCENES, draw_scenes
from zoo.data.tokenizers import CHAR, WORD, Tokenizer, get_tokenizer
from zoo.data.vocabulary import Vocabulary
from zoo.errors import ZooError

_TABLES = {".csv", ".tsv", ".jsonl", ".json", ".xlsx", ".parquet"}


def load_corpus(
    data: str | os.PathLike[str] = "scenes",
    *,
    tokenizer: str | None = None,
    encoding: str = "utf-8",
    max_length: int | None = None,
) -> Corpus:
    """A named data set, or a text file with one sample a line.

    A file is split by `tokenizer` (default "word"), and its lines are cut to `max_length` tokens if
    that is given. Named sets are fixed, so that their scores can be compared.
    """
    if isinstance(data, str) and data in DATASETS:
        parts = _LOADERS[data]()
        if max_length is not None or tokenizer not in (None, parts["tokenizer"].name):
            raise ZooError(f"The data set {data!r} is fixed: --tokenizer and --max-length are for files.")
        return Corpus.of(data, terms=DATASETS[data], **parts)
    chosen = get_tokenizer(tokenizer or "word")
    return Corpus.of(Path(data).name, chosen, read_samples(Path(data), chosen, encoding, max_length))


def read_samples(path: Path, tokenizer: Tokenizer, encoding: str = "utf-8", cut: int | None = None) -> Split:
    if not path.exists():
        raise ZooError(f"There is no file {path}, and no data set of that name ({', '.join(DATASETS)}).")
    refuse_table(path)
    return tokenize(read_lines(path, encoding), tokenizer, str(path), cut)


def refuse_table(path: Path) -> None:
    if path.suffix.lower() in _TABLES:
        raise ZooError(f"{path} is a table. Save its text column as a .txt file with one sample a line.")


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
}
