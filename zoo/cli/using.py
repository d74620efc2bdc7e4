"""`zoo generate`, `zoo evaluate` and `zoo export`."""

import json
import sys
from typing import Any

import click

from zoo.cli.printing import print_json, print_scores
from zoo.errors import ZooError
from zoo.models.loading import load


@click.command()
@click.argument("model")
@click.option("-n", type=int, default=10, show_default=True, help="How many samples.")
@click.option("--seed", type=int, help="The same seed gives the same samples.  [default: fresh ones]")
@click.option("--temperature", type=float, help="Lower is less varied; 0 is greedy.  [default: the model's]")
@click.option("--top-k", type=int, help="Choose among the K likeliest tokens.")
@click.option("--top-p", type=float, help="Choose among the fewest tokens that hold this much probability.")
@click.option("--prompt", default="", help="Start every sample with this text.")
@click.option("--json", "as_json", is_flag=True, help="Print a JSON list.")
def generate(model: str, n: int, as_json: bool, **options: Any) -> None:
    """Print samples, one a line. MODEL is a pretrained name, a run folder, or a .npz or .onnx file."""
    texts = load(model).stream(n, **options)
    if as_json:
        items = (
            f"{',' * (at > 0)}\n  {json.dumps(text, ensure_ascii=False)}" for at, text in enumerate(texts)
        )
        sys.stdout.write("[")
        sys.stdout.writelines(items)
        sys.stdout.write("\n]\n")
    else:
        sys.stdout.writelines(f"{text}\n" for text in texts)
    sys.stdout.flush()  # here, where click handles a closed pipe


@click.command()
@click.argument("model", required=False)
@click.option("--samples", metavar="FILE", help="Score this file, one sample a line, in place of a model.")
@click.option("--reference", metavar="NAME|FILE", help="Held-out real text.  [default: the model's data set]")
@click.option("--training", metavar="FILE", help="The training text, to count copies of it.")
@click.option("--metrics", metavar="A,B", help="Which metrics.  [default: all that apply]")
@click.option("-n", type=int, help="How many samples to draw from a model.  [default: 10000]")
@click.option("--seed", type=int, help="For the model's samples.  [default: 0]")
@click.option("--temperature", type=float, help="For the model's samples.  [default: the model's]")
@click.option("--tokenizer", metavar="word|char|smiles", help="For files.  [default: the model's, or word]")
@click.option("--encoding", help="Of the files.  [default: utf-8]")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object, with the protocol.")
def evaluate(
    model: str | None, samples: str | None, metrics: str | None, as_json: bool, **options: Any
) -> None:
    """Score the quality and diversity of a MODEL, or of a file of samples."""
    from zoo.evaluation.api import evaluate_model, evaluate_samples

    given = {name: value for name, value in options.items() if value is not None}
    names = [name.strip().replace("-", "_") for name in metrics.split(",")] if metrics else None
    if model is not None and samples is None:
        scores = evaluate_model(model, metrics=names, **given)
    elif samples is not None and model is None:
        if given.keys() & {"n", "seed", "temperature"}:
            raise ZooError("-n, --seed and --temperature are for a MODEL; a file of samples is scored whole.")
        scores = evaluate_samples(samples, metrics=names, **given)
    else:
        raise ZooError("Give either a MODEL or --samples FILE.")
    if as_json:
        print_json(scores)
    else:
        print_scores({"": scores})


@click.command()
@click.argument("model")
@click.option("--format", "format_", type=click.Choice(["onnx", "savedmodel"]), help="[default: by the path]")
@click.option(
    "--out", metavar="PATH", required=True, help="A new .onnx file, or a new folder for a SavedModel."
)
def export(model: str, format_: str | None, out: str) -> None:
    """Write a MODEL's whole sampling loop, and check it against the model."""
    load(model).export(out, format_)
    print(out)
