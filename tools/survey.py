"""Times what users call, on small and large inputs that nothing was tuned to.

    python tools/survey.py steps [FAMILY...]      each step, and sampling, on long and wide text
    python tools/survey.py corpus [LINES...]      reading a corpus, and an epoch of it
    python tools/survey.py generate [MODEL...]    1, 1,000 and --most samples through each interface
    python tools/survey.py metrics [NAME...]      each metric, for a pretrained model

It needs the named corpora. docs/speed.md has the results.
"""

import argparse
import functools
import itertools
import json
import random
import subprocess
import sys
import tempfile
import time
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from bench import family_steps, median_ms

import zoo
from zoo.data.corpus import MAX_VALIDATION, Corpus

Rows = Iterator[tuple[str, str]]

# A process's peak memory starts at its parent's, so a small one stands between.
_LAUNCHER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def seconds(call: Callable[[], Any]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def lines_of(*names: str) -> list[str]:
    corpora = map(zoo.load_corpus, names)
    return [corpus.tokenizer.join(line) for corpus in corpora for line in corpus.train.samples]


def untuned() -> Iterator[tuple[str, Corpus]]:
    """The last has the news's sentences, with each word in one of seven spellings."""
    news, rng = lines_of("news-small"), random.Random(0)
    yield "50-token news", zoo.load_corpus("news-small")
    pairs = [f"{first} {second}"[:200] for first, second in itertools.pairwise(news)]
    yield "200 characters", zoo.load_corpus(pairs, tokenizer="char")
    spelt = [" ".join(word + "x" * rng.randrange(7) for word in line.split()[:20]) for line in news * 2]
    yield "wide vocabulary", zoo.load_corpus(spelt)


def steps(families: list[str], _: int) -> Rows:
    for title, corpus in untuned():
        yield title, str(corpus.shape)
        for name in families or ["seqgan"]:
            for step, value in family_steps(name, corpus, {}, sampling=True):
                yield f"{title}: {name}.{step}", f"{value:,.1f} ms"


def corpus(sizes: list[str], _: int) -> Rows:
    """Each line crosses two of `scenes`. The model and vocabulary are small, so that the rest shows."""
    captions, rng = [line.split() for line in lines_of("scenes")], random.Random(0)
    for size in map(int, sizes or ["100000", "1000000"]):
        with tempfile.TemporaryDirectory() as folder, Path(folder, "lines.txt").open("w") as file:
            pairs = (rng.sample(captions, 2) for _ in range(size + MAX_VALIDATION))
            file.writelines(" ".join(a[: len(a) // 2] + b[len(b) // 2 :]) + "\n" for a, b in pairs)
            file.flush()
            options = [
                "--data",
                file.name,
                "--preset=smoke",
                "--set=batch_size=256",
                "--out",
                f"{folder}/run",
            ]
            took, memory = command("train", "mle", *options)
            yield f"{size:,} training lines", f"{took:.0f} s, {memory:,} MB"
            yield "", str(json.loads(Path(folder, "run/metrics.json").read_bytes())["seconds_by_work"])


def command(*arguments: str) -> tuple[float, int]:
    """The seconds and the peak megabytes of `zoo ARGUMENTS`, whose output is thrown away."""
    start, launch = time.perf_counter(), [sys.executable, "-c", _LAUNCHER, sys.executable, "-m", "zoo"]
    kilobytes = int(subprocess.check_output([*launch, *arguments]))
    return time.perf_counter() - start, kilobytes // 1024


def interfaces(name: str, folder: Path) -> dict[str, Callable[..., Any]]:
    """Functions from a count and sampling settings to finished text."""
    import tensorflow as tf

    model = zoo.load(name)
    model.export(folder / "model.onnx")
    (folder / "int8").mkdir()
    model.export(folder / "int8/model.onnx", int8=True)
    model.export(folder / "saved_model")
    saved = tf.saved_model.load(folder / "saved_model")

    def served(count: int, **controls: Any) -> None:
        for first in range(0, count, 1000):
            saved.generate(count=min(1000, count - first), **controls)

    def streamed(model: zoo.TextGenerator) -> Callable[..., Any]:
        return lambda count, **controls: deque(model.stream(count, **controls), maxlen=0)

    return {
        "Python": streamed(model),
        "ONNX": streamed(zoo.load(folder / "model.onnx")),
        "ONNX, int8": streamed(zoo.load(folder / "int8/model.onnx")),
        "SavedModel": served,
    }


def generate(models: list[str], most: int) -> Rows:
    for name in models or ["mle-coco"]:
        with tempfile.TemporaryDirectory() as folder:
            for interface, write in interfaces(name, Path(folder)).items():
                calls = [functools.partial(write, 1), functools.partial(write, 1000)]
                calls.append(functools.partial(write, 1000, top_k=40, top_p=0.9))
                one, thousand, cut = (median_ms(lambda _, call=call: call(), 0.5) for call in calls)  # type: ignore[misc]
                many = f"; {most:,}: {seconds(functools.partial(write, most)):.1f} s" if most else ""
                yield (
                    f"{name}: {interface}",
                    f"1: {one:.0f} ms; 1,000: {thousand:.0f} ms; top-k: {cut:.0f} ms{many}",
                )
            for model in [name, f"{folder}/model.onnx"] * bool(most):
                for count in (1, 1000, most):
                    took, memory = command("generate", model, "-n", str(count))
                    yield f"zoo generate {Path(model).name} -n {count}", f"{took:.1f} s, {memory:,} MB"


def metrics(names: list[str], most: int) -> Rows:
    from zoo.evaluation.api import METRICS
    from zoo.metrics.trial import Reference, Trial, choose_metrics, run_metrics

    model, data = zoo.load("mle-coco"), zoo.load_corpus("coco")
    texts = model.generate(most or 10_000, seed=0)
    for name in names or METRICS:
        trial = Trial(Reference.of(data), texts)
        trial.model, trial.temperature = model, 1.0
        try:
            chosen = choose_metrics(METRICS, [name], trial, len(texts))
        except zoo.ZooError:  # it is for another kind of model
            continue
        yield name, f"{seconds(functools.partial(run_metrics, chosen, trial)):.2f} s"


def main() -> None:
    parts = {part.__name__: part for part in (steps, corpus, generate, metrics)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("part", choices=parts)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--most", type=int, default=0, help="samples in the largest request")
    given = parser.parse_args()
    for case, result in parts[given.part](given.names, given.most):
        print(f"{case:<52}{result}", flush=True)


if __name__ == "__main__":
    main()
