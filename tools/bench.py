"""Times the very functions that training calls, after compilation, at TextGAN-PyTorch's sizes.

    python tools/bench.py [--json] [--data coco|oracle] [--precision bfloat16] [CASE...]

Each figure is a median in milliseconds: for a batch of 64, or per 64 samples. docs/speed.md has the method.
A family's bare name times its steps as its recipe has them at `compact`.
"""

import argparse
import functools
import itertools
import json
import random
import statistics
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

import zoo
from zoo.data.corpus import Corpus
from zoo.families.registry import FAMILIES, get_family
from zoo.metrics.bleu import bleu, self_bleu
from zoo.metrics.ngrams import index_ngrams
from zoo.metrics.text import TEXT_METRICS
from zoo.metrics.trial import Reference, Trial, choose_metrics, run_metrics
from zoo.training.recipe import get_recipe, recipe_names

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

    def __init__(self, name: str, corpus: Corpus, precision: str = "float32") -> None:
        from zoo.decoding.loop import sample
        from zoo.ops.compiling import compiled
        from zoo.ops.noise import Noise
        from zoo.training.steps import Steps

        # The rates are ours, so that warming up is quick and timing leaves the generator as it is.
        ours = {
            "mle_rate": 0.003 if name == "relgan" else 0.01,
            "generator_rate": 1e-6,
            "negative_temperature": 1.0,
            "precision": precision,
        }
        kind = get_family(name)
        family = kind(
            corpus.shape, **{key: value for key, value in ours.items() if hasattr(kind.defaults, key)}
        )
        family.compile()
        self.steps, self.corpus = Steps(family, corpus), corpus
        self.draw = compiled(family.in_precision(lambda step: sample(family.generator, POOL, Noise(0, step))))

    def play(self, step: str, batch: int, negatives: np.ndarray | None = None) -> list[float]:
        return list(map(float, self.steps.play(self.steps.turns[step], batch, negatives).values()))

    @functools.cached_property
    def pool(self) -> np.ndarray:
        """Samples, once the generator has been trained until they are as long as real text."""
        real = statistics.fmean(map(len, self.corpus.train.samples))
        for first in range(0, 2000, 100):
            for batch in range(first, first + 100):
                self.play("mle_step", batch)
            pool = self.draw(np.array(0)).numpy()
            if real - 0.4 <= (length := np.count_nonzero(pool) / len(pool)) <= real + 1.6:
                print(f"Samples have {length:.1f} tokens; real text has {real:.1f}.", file=sys.stderr)
                return pool
        raise RuntimeError("The generator never reached the length of real text.")

    def mle_step(self) -> float:
        return median_ms(functools.partial(self.play, "mle_step"))

    def sample(self) -> float:
        count = len(self.pool)
        return median_ms(lambda step: self.draw(np.array(step)).numpy()) * BATCH / count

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
            pool = self.draw(np.array(round_)).numpy()
            for step in range(self.steps.turns["discriminator_step"].steps):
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


def ngram_case(corpus: Corpus, count: int) -> float:
    """Every n-gram metric but POS-BLEU, from raw text. Lines are made by crossing two real ones."""
    lines, rng = [*corpus.train.samples, *corpus.held_out.samples], random.Random(0)

    def crossed() -> list[str]:
        first, second = rng.sample(lines, 2)
        return [*first[: len(first) // 2], *second[len(second) // 2 :]]

    texts, *real = ([crossed() for _ in range(count)] for _ in range(3))

    def score(_: int) -> None:
        reference = Reference(corpus.tokenizer, "", real[0], "", real[1])
        trial = Trial(reference, list(map(corpus.tokenizer.separator.join, texts)))
        run_metrics(choose_metrics(TEXT_METRICS, ["ngram"], trial, count), trial)

    return median_ms(score)


def family_steps(
    name: str, corpus: Corpus, settings: Mapping[str, Any], sampling: bool = False
) -> Iterator[tuple[str, float]]:
    """At `compact`, each step but those that only pretrain a critic, and then what they took to compile."""
    from zoo.training.steps import Steps

    family = get_family(name)(corpus.shape, preset="compact", **settings)
    family.prepare(corpus)
    family.compile()
    steps = Steps(family, corpus)

    def play(turn: Any, batch: int) -> None:
        list(map(float, steps.play(turn, batch).values()))

    pretraining = [turn for turn in steps.turns.values() if turn.name == "mle_step"]
    for batch in range(150 * len(pretraining)):  # so that samples end, as they do in a run
        if steps.watch.seconds["compute"] < 8:
            play(pretraining[0], batch)
    for step, turn in {turn.name: turn for turn in [*steps.phases[-1].turns, *pretraining]}.items():
        yield step, median_ms(functools.partial(play, turn), 0.5)
    yield "compilation", 1000 * steps.watch.seconds["compilation"]
    if sampling:
        model = zoo.TextGenerator.of(family, corpus)
        yield "sample_1000", median_ms(lambda seed: model.generate(1000, seed=seed), 0.5)


def recipe_steps(name: str, precision: str) -> Iterator[tuple[str, float]]:
    recipe, entry = get_recipe(RECIPES[name]), FAMILIES[name]
    corpus = zoo.load_corpus(recipe.data, keep_unlabelled=entry.unlabelled, ordered=entry.ordered)
    for step, value in family_steps(name, corpus, {**recipe.compact, "precision": precision}):
        yield f"{name}.compact.{step}", value


PEER_CASES = {
    "lstm.mle_step": ("seqgan", Bench.mle_step),
    "lstm.sample": ("seqgan", Bench.sample),
    "cnn.discriminator_step": ("seqgan", Bench.discriminator_step),
    "seqgan.generator_step": ("seqgan", Bench.generator_step),
    **{
        f"{family}.{case.__name__}": (family, case)
        for family in ("leakgan", "relgan")
        for case in (Bench.mle_step, Bench.sample, Bench.generator_step)
    },
    "leakgan.round": ("leakgan", Bench.round),
}
METRIC_CASES: dict[str, Callable[[Corpus], float]] = {
    "metrics.bleu": bleu_case,
    "metrics.ngram_10000": functools.partial(ngram_case, count=10_000),
    "metrics.ngram_100000": functools.partial(ngram_case, count=100_000),
}
# The last of a family's recipes wins: COCO or Yelp if it has one, and the grammar only if nothing else.
RECIPES = {
    get_recipe(name).family: name
    for name in sorted(
        recipe_names(),
        key=lambda name: (name.endswith(("coco", "yelp_small")), not name.endswith("arithmetic")),
    )
    if not name.startswith("mle") and name not in ("organ_coco", "organ_nottingham")
}
SLOW = "leakgan.round"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    names = [*PEER_CASES, *METRIC_CASES, *RECIPES]
    parser.add_argument(
        "cases", nargs="*", metavar="CASE", help=f"{', '.join(names)}; by default all but {SLOW}"
    )
    parser.add_argument("--data", default="coco", help="a named data set or a file, for the cases with a dot")
    parser.add_argument("--precision", default="float32", choices=["float32", "bfloat16"])
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    if strangers := set(arguments.cases) - set(names):
        parser.error(f"unknown case {min(strangers)}; choose from {', '.join(names)}")

    corpus = zoo.load_corpus(arguments.data)
    bench = functools.cache(lambda family: Bench(family, corpus, arguments.precision))

    def times(name: str) -> Iterator[tuple[str, float]]:
        if name in PEER_CASES:
            family, case = PEER_CASES[name]
            yield name, case(bench(family))
        elif name in METRIC_CASES:
            yield name, METRIC_CASES[name](corpus)
        else:
            yield from recipe_steps(name, arguments.precision)

    results = {}
    for case in arguments.cases or [name for name in names if name != SLOW]:
        for name, value in times(case):
            results[name] = round(value, 2)
            print(f"{name:<42}{results[name]:>12,.2f} ms", file=sys.stderr if arguments.json else sys.stdout)
    if arguments.json:
        print(json.dumps(results))


if __name__ == "__main__":
    main()
