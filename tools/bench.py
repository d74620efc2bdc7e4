"""Times the very functions that training calls, after compilation, at TextGAN-PyTorch's sizes.

    python tools/bench.py [--json] [--data coco|oracle] [CASE...]

Each figure is a median in milliseconds: for a batch of 64, or per 64 samples. docs/speed.md has the method.
"""

import argparse
import functools
import itertools
import json
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np

import zoo
from zoo.data.corpus import Corpus
from zoo.metrics.bleu import bleu, self_bleu
from zoo.metrics.ngrams import index_ngrams

BATCH, POOL = 64, 10_000


def median_ms(call: Callable[[int], Any], seconds: float = 3.0) -> float:
    """Of at least three calls, after one that compiles. Each gets a new number, so new data and noise."""
    call(0)
    times: list[float] = []
    while len(times) < 3 or sum(times) < seconds:
        start = time.perf_counter()
        call(len(times) + 1)
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


class Bench:
    """One family at its paper's sizes, which are the peer's."""

    def __init__(self, name: str, corpus: Corpus) -> None:
        from zoo.families.registry import get_family
        from zoo.training.steps import Steps

        # The rates are ours, so that warming up is quick and timing leaves the generator as it is.
        rates = {"mle_rate": 0.01, "generator_rate": 1e-6, "negative_temperature": 1.0}
        family = get_family(name)(corpus.shape, negatives=POOL, **rates)
        family.compile()
        self.steps, self.corpus = Steps(family, corpus), corpus
        self.critic_turn = self.steps.turns["discriminator_step"]

    def play(self, step: str, batch: int, negatives: np.ndarray | None = None) -> list[float]:
        return list(map(float, self.steps.play(self.steps.turns[step], batch, negatives).values()))

    @functools.cached_property
    def pool(self) -> np.ndarray:
        """Samples, once the generator has been trained until they are as long as real text."""
        real = statistics.fmean(map(len, self.corpus.train.samples))
        for first in range(0, 2000, 100):
            for batch in range(first, first + 100):
                self.play("mle_step", batch)
            pool = self.steps.draw_pool(self.critic_turn, 0)
            if real - 0.4 <= (length := np.count_nonzero(pool) / len(pool)) <= real + 1.6:
                print(f"Samples have {length:.1f} tokens; real text has {real:.1f}.", file=sys.stderr)
                return pool
        raise RuntimeError("The generator never reached the length of real text.")

    def mle_step(self) -> float:
        return median_ms(functools.partial(self.play, "mle_step"))

    def sample(self) -> float:
        count = len(self.pool)
        return median_ms(functools.partial(self.steps.draw_pool, self.critic_turn)) * BATCH / count

    def generator_step(self) -> float:
        assert len(self.pool)
        return median_ms(functools.partial(self.play, "generator_step"))

    def discriminator_step(self) -> float:
        """On 64 sentences in all, as the peer's: 32 real and 32 generated."""
        half, step = BATCH // 2, self.steps.functions["discriminator_step"]
        real, fakes = (
            self.steps.real["discriminator_step"],
            itertools.cycle(self.pool[: 300 * half].reshape(300, half, -1)),
        )
        return median_ms(
            lambda n: float(step({"ids": real[n]["ids"][:half], "negatives": next(fakes)})["critic_loss"])
        )

    def round(self) -> float:
        """A generator step, then 5 x (10,000 negatives, 3 discriminator epochs): one run, in full."""
        self.play("discriminator_step", 0, self.pool[:BATCH])
        self.play("generator_step", 0)
        start = time.perf_counter()
        self.play("generator_step", 1)
        for round_ in range(5):
            pool = self.steps.draw_pool(self.critic_turn, round_)
            for step in range(self.critic_turn.steps):
                self.play(
                    "discriminator_step",
                    step,
                    pool.take(range(step * BATCH, (step + 1) * BATCH), 0, mode="wrap"),
                )
        return 1000 * (time.perf_counter() - start)


def bleu_case(corpus: Corpus) -> float:
    """BLEU-2..5 and Self-BLEU-2..5 from lists of tokens, with the training text in the place of samples."""
    samples = [*corpus.train.samples, *corpus.validation.samples]

    def score(_: int) -> None:
        ours, theirs = index_ngrams(samples, corpus.held_out.samples)
        bleu(ours, theirs)
        self_bleu(ours)

    return median_ms(score)


CASES = {
    "lstm.mle_step": ("seqgan", Bench.mle_step),
    "lstm.sample": ("seqgan", Bench.sample),
    "cnn.discriminator_step": ("seqgan", Bench.discriminator_step),
    "seqgan.generator_step": ("seqgan", Bench.generator_step),
    "leakgan.mle_step": ("leakgan", Bench.mle_step),
    "leakgan.sample": ("leakgan", Bench.sample),
    "leakgan.generator_step": ("leakgan", Bench.generator_step),
    "leakgan.round": ("leakgan", Bench.round),
}
BLEU, SLOW = "metrics.bleu", "leakgan.round"


def main() -> None:
    names = [*CASES, BLEU]
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "cases", nargs="*", metavar="CASE", help=f"{', '.join(names)}; by default all but {SLOW}"
    )
    parser.add_argument("--data", default="coco", help="a named data set or a file")
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    if strangers := set(arguments.cases) - set(names):
        parser.error(f"unknown case {min(strangers)}; choose from {', '.join(names)}")

    corpus = zoo.load_corpus(arguments.data)
    bench = functools.cache(lambda family: Bench(family, corpus))
    results = {}
    for name in arguments.cases or [name for name in names if name != SLOW]:
        results[name] = round(bleu_case(corpus) if name == BLEU else CASES[name][1](bench(CASES[name][0])), 2)
        print(f"{name:<26}{results[name]:>12,.2f} ms", file=sys.stderr if arguments.json else sys.stdout)
    if arguments.json:
        print(json.dumps(results))


if __name__ == "__main__":
    main()
