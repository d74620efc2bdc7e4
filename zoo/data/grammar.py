"""Probabilistic context-free grammars: drawing sentences, and their exact probability."""

import functools
import random
from collections import defaultdict
from collections.abc import Mapping, Sequence


class Grammar:
    """`rules` maps a symbol to its equally likely expansions, as in `{"S": "x | x + S"}`.

    A symbol without a rule is a token. An expansion may be empty or repeated, but not left-recursive.
    """

    metric = "valid"

    def __init__(self, rules: Mapping[str, str]) -> None:
        self.rules = {symbol: [part.split() for part in body.split("|")] for symbol, body in rules.items()}

    def sample(self, rng: random.Random, symbol: str = "S") -> list[str]:
        if symbol not in self.rules:
            return [symbol]
        options = self.rules[symbol]
        expansion = options[int(rng.random() * len(options))]  # only `random()` is stable across versions
        return [token for part in expansion for token in self.sample(rng, part)]

    def probability(self, tokens: Sequence[str], symbol: str = "S") -> float:
        """The sum over all parses; 0 for a sentence outside the language."""

        @functools.cache
        def spans(symbol: str, start: int) -> dict[int, float]:
            """For each end, the probability that `symbol` yields `tokens[start:end]`."""
            if symbol not in self.rules:
                return {start + 1: 1.0} if start < len(tokens) and tokens[start] == symbol else {}
            total: dict[int, float] = defaultdict(float)
            for expansion in self.rules[symbol]:
                reached = {start: 1 / len(self.rules[symbol])}
                for part in expansion:
                    before, reached = reached, defaultdict(float)
                    for middle, so_far in before.items():
                        for end, probability in spans(part, middle).items():
                            reached[end] += so_far * probability
                    if not reached:
                        break
                for end, probability in reached.items():
                    total[end] += probability
            return total

        return spans(symbol, 0).get(len(tokens), 0.0)

    def judge(self, samples: Sequence[Sequence[str]]) -> dict[str, float]:
        """The share of samples that parse, and the share that are distinct as well."""
        rows = list(map(tuple, samples))
        valid = {row for row in set(rows) if self.probability(row) > 0}
        parsed = sum(row in valid for row in rows)
        return {"valid": parsed / len(rows), "valid_distinct": len(valid) / len(rows)}


# GSGAN's `S -> x | S+S | S-S | S*S | S/S` within 12 characters, in a form with one parse per string.
ARITHMETIC = Grammar(
    {
        "S": "UP_TO_6",
        "OPERATOR": "+ | - | * | /",
        "UP_TO_1": "x",
        **{f"UP_TO_{n}": " | ".join(["x"] + [f"x OPERATOR UP_TO_{n - 1}"] * (n - 1)) for n in range(2, 7)},
    }
)
