"""`zoo train` and `zoo recipe`."""

import itertools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from zoo.cli import options as shared
from zoo.cli.printing import print_scores
from zoo.training.recipe import Recipe, get_recipe

if TYPE_CHECKING:
    from zoo.training.api import Run

_OPTIONS = [
    click.option(
        "--data", metavar="NAME|FILE", help="A named data set, a file with one sample a line, or a table."
    ),
    shared.preset,
    click.option("--out", metavar="DIR", help="The run folder. Training there again resumes the run."),
    click.option("--seed", type=int, help="Decides the weights, the batches and all noise."),
    click.option(
        "--init", metavar="MODEL", help="Start from this model's generator, in place of pretraining."
    ),
    click.option(
        "--reward",
        metavar="NAME|MODULE:FUNCTION",
        help="organ's objective, or fcgan's feedback: from a text to a number from 0 to 1.",
    ),
    shared.settings,
    click.option(
        "--strategy",
        metavar="mirrored|multi-worker",
        help="Share each batch among the GPUs, or among the workers of TF_CONFIG. Workers listen on "
        "every network interface, with no authentication.",
    ),
    shared.tokenizer,
    shared.text_column,
    shared.label_column,
    shared.source_column,
    click.option(
        "--score-column", metavar="C", help="fcgan's feedback: a column of numbers, such as ratings."
    ),
    shared.encoding,
    shared.max_length,
]


def _training_options(function: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_OPTIONS):
        function = option(function)
    return function


@click.command()
@click.argument("family")
@_training_options
def train(family: str, **options: Any) -> None:
    """Train, score and export a FAMILY. The defaults are the built-in `scenes` and the compact preset."""
    from zoo.training import api

    _print_run(api.train(family, **shared.given(options)))


@click.command()
@click.argument("name")
@_training_options
def recipe(name: str, **options: Any) -> None:
    """Run a published experiment. The preset defaults to paper on a GPU, and to compact otherwise."""
    _print_run(get_recipe(name).run(**shared.given(options)))


def script(chosen: Recipe) -> click.Command:
    @click.command(help=f"Train, score and export {chosen.family} on {chosen.data}.")
    @_training_options
    def run(**options: Any) -> None:
        _print_run(chosen.run(**shared.given(options)))

    return run


def _print_run(run: "Run") -> None:
    if not run.results:  # a worker that is not the chief
        return
    before = run.results.get("before")
    print_scores(
        {"before game": before["scores"], "after": run.results["scores"]}
        if before
        else {"": run.results["scores"]}
    )
    with (run.folder / "samples.txt").open(encoding="utf-8") as samples:
        print("\n" + "".join(itertools.islice(samples, 8)))
    print(f"The model, model.onnx and saved_model are in {run.folder}")
