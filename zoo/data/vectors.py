"""Pretrained word vectors, and their adaptation to a corpus."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from zoo.data.hub import Checkpoint
from zoo.data.vocabulary import RESERVED, Vocabulary
from zoo.errors import ZooError

_WINDOW, _PASSES, _RATE, _BLOCK = 5, 50, 0.05, 2**15
_MOST_TOKENS = 2_000_000  # that are counted


def word_vectors(source: str, vocabulary: Vocabulary, start: np.ndarray) -> np.ndarray:
    """The table `start`, with the rows of the words that `source` knows replaced, at the same spread.

    `source` is a text file as GloVe, word2vec and fastText write them, or a model for `Checkpoint`. Its
    vectors are turned onto their principal axes, of which as many are kept as the table is wide.
    """
    if Path(source).suffix.lower() in (".txt", ".vec") and not Path(source).exists():
        raise ZooError(f"There is no file at {source}.")
    if Path(source).is_file():
        found = _from_file(Path(source), vocabulary)
    else:
        found = dict(zip(vocabulary.tokens, Checkpoint(source).rows_for(vocabulary.tokens), strict=True))
    if (distinct := len({vector.tobytes() for vector in found.values()})) < 2:
        raise ZooError(f"{source} has distinct vectors for {distinct} of the corpus's words.")
    rows = np.stack(list(found.values()))
    left, sizes, _ = np.linalg.svd(rows - rows.mean(axis=0), full_matrices=False)
    kept, table = (left * sizes)[:, : start.shape[1]], start.copy()
    table[vocabulary.ids(found), : kept.shape[1]] = kept * (start.std() / kept.std())
    return table


def _from_file(path: Path, vocabulary: Vocabulary) -> dict[str, np.ndarray]:
    """A word that the file lacks takes the vector of its lower case. A header and phrases are skipped."""
    wanted, found, width = {*vocabulary.tokens, *map(str.lower, vocabulary.tokens)}, {}, 0
    try:
        with path.open("rb") as lines:  # as bytes, since word2vec may cut a word within a character
            for first, *numbers in filter(None, map(bytes.split, lines)):
                word, width = first.decode("utf-8-sig", "replace"), width or len(numbers) * (len(numbers) > 1)
                if word in wanted and word not in found and 0 < len(numbers) <= width:
                    found[word] = np.array(numbers, np.float32).reshape(width)
        if not all(np.isfinite(vector).all() for vector in found.values()):
            raise ValueError("some are not finite")
    except ValueError as error:
        raise ZooError(f"{path} should hold a word and its numbers on each line ({error}).") from None
    names = {token: token if token in found else token.lower() for token in vocabulary.tokens}
    return {token: found[name] for token, name in names.items() if name in found}


def cooccurrences(rows: Sequence[Sequence[int]], size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each ordered pair of ids within a window of each other, and its count, weighted by 1 / distance."""
    from scipy import sparse

    ids = np.array([id_ for row in rows for id_ in (*row, *[0] * _WINDOW)])
    counts = sparse.csr_array((size, size))
    for gap in range(1, _WINDOW + 1):
        both = (ids[:-gap] >= RESERVED) & (ids[gap:] >= RESERVED)
        counts += sparse.csr_array((both[both] / gap, (ids[:-gap][both], ids[gap:][both])), (size, size))
    pairs = (counts + counts.T).tocoo()
    return pairs.row, pairs.col, pairs.data


def adapt(start: np.ndarray, ids: np.ndarray, anchor: float) -> np.ndarray:
    """The table E that lowers GloVe's loss on the padded `ids`, plus `anchor * |E - start|^2`.

    This is Mittens (Dingwall and Potts 2018), with one table for words and their contexts.
    """
    from scipy import sparse

    rows = [row[row > 0].tolist() for row in ids[np.cumsum(np.count_nonzero(ids, axis=1)) <= _MOST_TOKENS]]
    first, second, counts = cooccurrences(rows, len(start))
    weights, table, bias = np.minimum(counts / 100, 1) ** 0.75, start.copy(), np.zeros(len(start))
    squares, bias_squares = np.full_like(table, 1e-8), np.full_like(bias, 1e-8)
    blocks = [slice(at, at + _BLOCK) for at in range(0, len(counts), _BLOCK)]
    for _ in range(_PASSES * bool(blocks)):
        products = np.concatenate(
            [np.einsum("ij,ij->i", table[first[at]], table[second[at]]) for at in blocks]
        )
        errors = weights * (products + bias[first] + bias[second] - np.log(counts))
        slopes = sparse.csr_array((errors, (first, second)), (len(start),) * 2)
        of_table, of_bias = 4 * slopes @ table, 4 * slopes.sum(axis=1)
        squares, bias_squares = squares + of_table**2, bias_squares + of_bias**2
        bias -= 10 * _RATE * of_bias / np.sqrt(bias_squares)
        # Adagrad, with the anchor's pull solved exactly, so that no size of it overshoots.
        rates = _RATE / np.sqrt(squares)
        table = (start + (table - start - rates * of_table) / (1 + 2 * anchor * rates)).astype(np.float32)
    return table
