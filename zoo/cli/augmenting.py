"""`zoo augment`."""

from pathlib import Path
from typing import Any

import click

from zoo.cli import options
from zoo.cli.printing import print_json, print_table, say


@click.command()
@click.argument("table")
@click.option("--out", metavar="FILE", help="The new table.  [default: augmented-TABLE]")
@options.text_column
@click.option("--label-column", metavar="C", help="[default: label]")
@click.option("-n", type=int, help="How many rows to add.  [default: as many as it has]")
@click.option("--balance", is_flag=True, help="Add to the smallest classes first.")
@click.option("--family", help="The generator.  [default: mle]")
@click.option("--seeds", type=int, help="How many splits to measure on.  [default: 3]")
@options.preset
@options.settings
@options.tokenizer
@options.encoding
@options.max_length
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def augment(table: str, out: str | None, as_json: bool, **given: Any) -> None:
    """Add generated rows to a labelled TABLE, and measure whether they help a classifier."""
    from zoo.evaluation import augmentation

    results = augmentation.augment(
        table, out or f"augmented-{Path(table).name}", say=say, **options.given(given)
    )
    if as_json:
        print_json(results)
    else:
        rows = {
            f"seed {each['seed']}": [each["without"], each["with"], each["with"] - each["without"]]
            for each in results["seeds"]
        }
        names = ["without", "with", "gain"]
        print_table(
            names, rows | {part: [results[name][part] for name in names] for part in ("mean", "deviation")}
        )
        print("Accuracy on held-out real rows, of logistic regression on words and word pairs.")
    first = results["seeds"][0]
    say(
        f"Wrote {results['out']}, with {results['generated']:,} of {results['wanted']:,} new rows. "
        f"Dropped: {first['copies']:,} copies of real rows and {first['duplicates']:,} duplicates."
    )
