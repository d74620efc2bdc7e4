"""Splitting text into tokens, and joining tokens back into natural text.

A tokenizer is plain data: regular expressions in the syntax that Python's `regex` and RE2 share
(no look-around). So the same rule runs here and inside a SavedModel, and travels in ONNX metadata.
"""

import functools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

import regex

from zoo.errors import unknown

Rewrites = Sequence[Sequence[str]]  # (pattern, replacement) pairs, applied in order

CONTINUES = "##"  # begins a piece that is not its word's first
BLANK = "\x01"  # what stands for ___ in a text with blanks; no corpus may hold it
BLANKS: Rewrites = [["_{3,}", BLANK]]

_compiled = functools.cache(regex.compile)


@dataclass(frozen=True)
class Tokenizer:
    """Tokens are the matches of `pattern` after `before_split`; text is the tokens joined by
    `separator`, then tidied by `after_join`. Letter case is always kept. With `pieces`, each match is cut
    into the longest of them from the left, as WordPiece does."""

    name: str
    pattern: str
    separator: str = ""
    before_split: Rewrites = ()
    after_join: Rewrites = ()
    pieces: Sequence[str] = field(default=(), repr=False)

    def split(self, text: str, blanks: bool = False) -> list[str]:
        rewrites = [*BLANKS, *self.before_split] if blanks else self.before_split
        return self.subdivide(_compiled(self.pattern).findall(_rewrite(text, rewrites)))

    def subdivide(self, words: Sequence[str]) -> list[str]:
        """A word that the pieces cannot spell stays whole."""
        return [piece for word in words for piece in self._spell(word)] if self.pieces else list(words)

    @functools.cached_property
    def _spell(self) -> Callable[[str], list[str]]:
        known, longest = set(self.pieces), max(map(len, self.pieces))

        @functools.lru_cache(2**17)
        def spell(word: str) -> list[str]:
            found: list[str] = []
            start = 0
            while start < len(word):
                mark = CONTINUES if start else ""
                ends = range(min(len(word), start + longest), start, -1)
                end = next((end for end in ends if mark + word[start:end] in known), None)
                if end is None:
                    return [word]
                found, start = [*found, mark + word[start:end]], end
            return found

        return spell

    @property
    def whole(self) -> "Tokenizer":
        """The one that scores are counted in: words, where this one has pieces."""
        return WORD if self.pieces else self

    def join(self, tokens: Iterable[str]) -> str:
        return _rewrite(self.separator.join(tokens), self.after_join)


def _rewrite(text: str, rewrites: Rewrites) -> str:
    for pattern, replacement in rewrites:
        text = _compiled(pattern).sub(replacement, text)
    return text


_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}"  # scripts without spaces: each character is a token
_WIDE = rf"[{_UNSPACED}ー，。、！？；：「」『』（）《》]"
_LETTER = rf"(?:[^\P{{L}}{_UNSPACED}]|[\p{{N}}\p{{M}}_])"
_CLITIC = r"(?i:n['’]t|['’](?:s|re|ve|ll|d|m))"
_NEGATED = r"(?i:(?:ai|are|ca|could|did|do|does|had|has|have|is|must|need|should|was|were|wo|would)n)"
_SYMBOL = "[^\\s\\p{Z}](?:[\\p{M}\U0001f3fb-\U0001f3ff]|\u200d[^\\s\\p{Z}])*"  # a composed emoji stays whole

WORD = Tokenizer(
    name="word",
    pattern="|".join(
        [
            rf"{_CLITIC}\b",
            r"</?[a-z]+>",  # markers such as <unk> in prepared corpora
            r"[0-9]+(?:,[0-9]{3})+(?:\.[0-9]+)?",
            rf"{_LETTER}+(?:[-./:'’\p{{Cf}}]{_LETTER}+)*",
            "[\U0001f1e6-\U0001f1ff]{2}",  # a flag
            _SYMBOL,
        ]
    ),
    separator=" ",
    before_split=[
        [rf"\b({_NEGATED}) (['’][tT])\b", r"\1\2"],  # some corpora have "don 't"
        [rf"(\p{{L}})({_CLITIC})\b", r"\1 \2"],
    ],
    after_join=[
        [rf" ({_CLITIC})\b", r"\1"],
        [r" ([.,;:!?%)\]}”…،؟])", r"\1"],
        [r"([(\[{$£“¿¡]) ", r"\1"],
        [r'" ([^"]*?) ?"', r'"\1"'],
        [rf"({_WIDE}) ", r"\1"],
        [rf" ({_WIDE})", r"\1"],
    ],
)
CHAR = Tokenizer(name="char", pattern=r".")
SMILES = Tokenizer(name="smiles", pattern=r"\[[^\]]+\]|Br|Cl|%[0-9]{2}|\S")

TOKENIZERS = {tokenizer.name: tokenizer for tokenizer in (WORD, CHAR, SMILES)} | {"wordpiece": WORD}


def get_tokenizer(name: str) -> Tokenizer:
    """For "wordpiece" it is the one for whole words, since pieces are learned from a corpus."""
    if name not in TOKENIZERS:
        raise unknown("tokenizer", name, TOKENIZERS)
    return TOKENIZERS[name]
