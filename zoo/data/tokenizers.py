"""Splitting text into tokens, and joining tokens back into natural text.

A tokenizer is plain data: regular expressions in the syntax that Python's `regex` and RE2 share
(no look-around). So the same rule runs here and inside a SavedModel, and travels in ONNX metadata.
"""

import functools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import regex

from zoo.errors import unknown

Rewrites = Sequence[Sequence[str]]  # (pattern, replacement) pairs, applied in order

_compiled = functools.cache(regex.compile)


@dataclass(frozen=True)
class Tokenizer:
    """Tokens are the matches of `pattern` after `before_split`; text is the tokens joined by
    `separator`, then tidied by `after_join`. Letter case is always kept."""

    name: str
    pattern: str
    separator: str = ""
    before_split: Rewrites = ()
    after_join: Rewrites = ()

    def split(self, text: str) -> list[str]:
        return _compiled(self.pattern).findall(_rewrite(text, self.before_split))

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
    before_split=[[rf"(\p{{L}})({_CLITIC})\b", r"\1 \2"]],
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

TOKENIZERS = {tokenizer.name: tokenizer for tokenizer in (WORD, CHAR, SMILES)}


def get_tokenizer(name: str) -> Tokenizer:
    if name not in TOKENIZERS:
        raise unknown("tokenizer", name, TOKENIZERS)
    return TOKENIZERS[name]
