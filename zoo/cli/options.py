"""Options that several commands have."""

from typing import Any

import click

from zoo.errors import ZooError

preset = click.option(
    "--preset", metavar="paper|compact|smoke", help="The paper's sizes, sizes for a CPU, or a trial."
)
settings = click.option(
    "--set", "settings", metavar="KEY=VALUE", multiple=True, help="Change a setting. May be repeated."
)
tokenizer = click.option(
    "--tokenizer", metavar="word|char|smiles|wordpiece", help="How a file is split.  [default: word]"
)
encoding = click.option("--encoding", help="Of the files.  [default: utf-8]")
max_length = click.option("--max-length", type=int, help="Cut a file's texts to this many tokens.")
text_column = click.option("--text-column", metavar="C", help="Of a table.  [default: text]")
label_column = click.option("--label-column", metavar="C", help="The column with each text's class.")
source_column = click.option("--source-column", metavar="C", help="The column with what each text answers.")


def given(options: dict[str, Any]) -> dict[str, Any]:
    """Those that the user gave, as keywords for the Python interface."""
    found = {name: value for name, value in options.items() if value is not None}
    if "settings" in found:
        pairs = [pair.partition("=") for pair in found["settings"]]
        for name, equals, _ in pairs:
            if not equals:
                raise ZooError(f"--set takes KEY=VALUE, not {name!r}.")
        found["settings"] = {name.strip(): value for name, _, value in pairs}
    return found
