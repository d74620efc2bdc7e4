"""`zoo generate`, `zoo interpolate` and `zoo export`."""

import json
import sys
from collections.abc import Iterable
from typing import Any

import click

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
@click.option("--label", help="For a model that takes one.  [default: each sample draws its own]")
@click.option("--source", help="The text to answer or rewrite, or to fill in where it has ___.")
@click.option("--keywords", help="Words for the samples to hold.")
@click.option(
    "--score", type=float, help="The feedback to aim for, from 0 to 1.  [default: each draws its own]"
)
@click.option("--repair", is_flag=True, help="Let DistilBERT replace the least likely word of each sample.")
@click.option("--json", "as_json", is_flag=True, help="Print a JSON list.")
def generate(model: str, n: int, repair: bool, as_json: bool, **options: Any) -> None:
    """Print samples, one a line. MODEL is a pretrained name, a run folder, or a .npz or .onnx file."""
    texts = load(model).stream(n, **options)
    if repair:
        if any(options[name] for name in ("prompt", "source", "keywords")):
            raise ZooError(
                "--repair may replace any word, so it cannot go with --prompt, --source or --keywords."
            )
        from zoo.evaluation.correction import mended

        texts = mended(texts)
    _print(texts, as_json)


@click.command()
@click.argument("model")
@click.argument("first")
@click.argument("second")
@click.option(
    "-n", "--steps", type=int, default=8, show_default=True, help="How many lines, both ends included."
)
@click.option("--json", "as_json", is_flag=True, help="Print a JSON list.")
def interpolate(model: str, first: str, second: str, steps: int, as_json: bool) -> None:
    """Print the texts that lie between FIRST and SECOND in a MODEL's latent space."""
    _print(load(model).interpolate(first, second, steps), as_json)


def _print(texts: Iterable[str], as_json: bool) -> None:
    if as_json:
        items = (
            f"{',' * (at > 0)}\n  {json.dumps(text, ensure_ascii=False)}" for at, text in enumerate(texts)
        )
        sys.stdout.write("[")
        sys.stdout.writelines(items)
        sys.stdout.write("\n]\n")
    else:
        sys.stdout.writelines(f"{text}\n" for text in texts)


@click.command()
@click.argument("model")
@click.option("--format", "format_", type=click.Choice(["onnx", "savedmodel"]), help="[default: by the path]")
@click.option(
    "--out", metavar="PATH", required=True, help="A new .onnx file, or a new folder for a SavedModel."
)
@click.option("--int8", is_flag=True, help="8-bit matrices: a smaller, faster and less exact ONNX file.")
def export(model: str, format_: str | None, out: str, int8: bool) -> None:
    """Write a MODEL's whole sampling loop, and check it against the model."""
    load(model).export(out, format_, int8=int8)
    print(out)
