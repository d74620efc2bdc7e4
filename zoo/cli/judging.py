"""`zoo evaluate`, `zoo compare` and `zoo ratings`."""

from pathlib import Path
from typing import Any

import click

from zoo.cli import options as shared
from zoo.cli.printing import print_json, print_scores, print_table, print_warnings, say
from zoo.errors import ZooError
from zoo.importing import import_function

_reference = click.option(
    "--reference", metavar="NAME|FILE", help="Held-out real text.  [default: the model's data set]"
)
_training = click.option("--training", metavar="FILE", help="The training text, to count copies of it.")
_tokenizer = click.option(
    "--tokenizer", metavar="word|char|smiles", help="For files.  [default: the model's, or word]"
)
_seed = click.option("--seed", type=int, help="For a model's samples.  [default: 0]")
_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object, with the protocol.")


@click.command()
@click.argument("model", required=False)
@click.option("--samples", metavar="FILE", help="Score these lines, or this table, in place of a model.")
@_reference
@_training
@click.option(
    "--metrics",
    metavar="A,B",
    help="Names, or the groups ngram, likelihood, latent, embedding, task and all.  "
    "[default: the quick ones]",
)
@click.option("-n", type=int, help="How many samples to draw from a model.  [default: 10000]")
@_seed
@click.option("--temperature", type=float, help="For a model's samples.  [default: the model's]")
@click.option("--labels", metavar="FILE", help="The label that each line of --samples was meant to have.")
@click.option("--sources", metavar="FILE", help="The text that each line of --samples rewrites.")
@click.option("--training-labels", metavar="FILE", help="The label of each line of --training.")
@click.option("--tagger", metavar="MODULE:FUNCTION", help="From tokens to parts of speech, for pos_bleu.")
@click.option("--encoder", metavar="NAME|DIR", help="For frechet, bert_score, kde and relevance.")
@shared.text_column
@shared.label_column
@shared.source_column
@_tokenizer
@shared.encoding
@_json
def evaluate(model: str | None, samples: str | None, as_json: bool, **options: Any) -> None:
    """Score the quality and diversity of a MODEL, or of a file of samples."""
    from zoo.evaluation import api

    given = shared.given(options)
    if "metrics" in given:
        given["metrics"] = [name.strip().lower().replace("-", "_") for name in given["metrics"].split(",")]
    if "tagger" in given:
        given["tagger"] = import_function(given["tagger"])
    if model is not None and samples is None:
        if given.keys() & {"labels", "sources", "training_labels"}:
            raise ZooError("--labels, --sources and --training-labels go with --samples FILE.")
        scores = api.evaluate(model, **given)
    elif samples is not None and model is None:
        if given.keys() & {"n", "seed", "temperature"}:
            raise ZooError("-n, --seed and --temperature are for a MODEL; a file of samples is scored whole.")
        scores = api.evaluate_samples(samples, **given)
    else:
        raise ZooError("Give either a MODEL or --samples FILE.")
    if as_json:
        print_json(scores)
        print_warnings(scores["protocol"])
    else:
        print_scores({"": scores})


@click.command()
@click.argument("models", metavar="MODEL...", nargs=-1)
@click.option("--samples", metavar="FILE", multiple=True, help="A file of samples. May be repeated.")
@click.option(
    "--out", default="report.html", show_default=True, help="The page; .json and .pdf go beside it."
)
@_reference
@_training
@click.option("--baseline", metavar="MODEL", help="The curve to measure from.  [default: an mle model]")
@click.option("-n", type=int, help="Samples at each temperature.  [default: 10000]")
@_seed
@click.option("--temperatures", metavar="A,B", help="[default: 0.5 to 1.25]")
@shared.text_column
@_tokenizer
@shared.encoding
@_json
def compare(
    models: tuple[str, ...], samples: tuple[str, ...], out: str, as_json: bool, **options: Any
) -> None:
    """Set quality against diversity over a range of temperatures, on one page.

    A file of samples may stand for a MODEL.
    """
    from zoo.evaluation import comparison

    given = shared.given(options)
    if "temperatures" in given:
        given["temperatures"] = [click.FLOAT(value) for value in given["temperatures"].split(",")]
    results = comparison.compare([*models, *samples], out, say=say, **given)
    if as_json:
        print_json(results)
    else:
        names = ["gap", "temperature", "bleu_5", "self_bleu_5", "unique", "copied"]
        rows = {entry["name"]: [entry["scores"].get(name) for name in names] for entry in results["entries"]}
        print_table(names, rows)
        print("gap: BLEU-5 above the baseline's curve at equal Self-BLEU-5.")
    warnings = [f"{entry['name']}: {text}" for entry in results["entries"] for text in entry["warnings"]]
    print_warnings({"warnings": [*results["notes"], *warnings]})
    say(f"Wrote {out}, with its numbers in {Path(out).stem}.json and its figure in {Path(out).stem}.pdf.")


@click.group()
def ratings() -> None:
    """Have people rate samples without knowing who wrote them."""


@ratings.command()
@click.argument("models", metavar="MODEL...", nargs=-1)
@click.option("--out", default="ratings.csv", show_default=True, help="The sheet. Its key goes beside it.")
@_reference
@click.option("-n", type=int, help="Lines from each model, and from real text.  [default: 50]")
@_seed
@shared.text_column
@_tokenizer
@shared.encoding
def sheet(models: tuple[str, ...], out: str, **options: Any) -> None:
    """Write a shuffled, blind sheet of samples and real text. A file of samples may stand for a MODEL."""
    from zoo.evaluation.ratings import BEST, WORST, rating_sheet

    key = rating_sheet(models, out, **shared.given(options))
    print(out)
    say(f"Give each rater a copy, to rate every line from {WORST} (worst) to {BEST} (best).")
    say(f"Keep {key} from them: it says who wrote what.")


@ratings.command()
@click.argument("key")
@click.argument("sheets", metavar="SHEET...", nargs=-1)
@shared.encoding
@_json
def score(key: str, sheets: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Turn filled sheets, one for each rater, into mean ratings with 95% intervals."""
    from zoo.evaluation.ratings import score_ratings

    results = score_ratings(key, sheets, **shared.given(options))
    if as_json:
        print_json(results)
        return
    rows = {name: [own["mean"], *own["interval"], own["ratings"]] for name, own in results["scores"].items()}
    print_table(["mean", "from", "to", "ratings"], rows)
    print("Raters: {raters}. Left blank: {unrated:,}. Intervals: {intervals}.".format(**results["protocol"]))
