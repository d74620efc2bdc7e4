"""Learning a WordPiece vocabulary (Schuster and Nakajima 2012), with tensorflow-text."""

import dataclasses
import itertools
from collections import Counter
from collections.abc import Iterable

from zoo.data.tokenizers import CONTINUES, WORD, Tokenizer
from zoo.errors import ZooError

PIECES = 4000  # roughly, beside the single characters that the text needs


def learn_wordpiece(texts: Iterable[str], size: int = PIECES) -> Tokenizer:
    """Every character of the text is a piece, so any word that is made of them can be spelt."""
    try:
        from tensorflow_text.tools.wordpiece_vocab.wordpiece_tokenizer_learner_lib import learn
    except ImportError:
        raise ZooError(
            "The wordpiece tokenizer needs tensorflow-text, which Windows does not have."
        ) from None

    counts = Counter(itertools.chain.from_iterable(map(WORD.split, texts)))
    most = 2 + 2 * counts.total() // size  # the rarest of that many pieces is no commoner than this
    learned = learn(sorted(counts.items()), size, [], upper_thresh=most, lower_thresh=2) if counts else []
    letters = {mark + letter for word in counts for letter in word for mark in ("", CONTINUES)}
    return dataclasses.replace(
        WORD,
        name="wordpiece",
        after_join=[[f"(?:^| ){CONTINUES}", ""], *WORD.after_join],
        pieces=sorted({*learned, *letters} - {CONTINUES}),
    )
