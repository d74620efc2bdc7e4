"""`zoo list`."""

import json

import click

from zoo.cli.printing import print_json
from zoo.data.catalog import DATASETS
from zoo.families.registry import FAMILIES
from zoo.models.loading import pretrained
from zoo.training.recipe import recipe_names


@click.command("list")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def list_(as_json: bool) -> None:
    """Show the families, pretrained models, recipes and data sets."""
    families = [{"name": name, "group": row.group, "summary": row.summary} for name, row in FAMILIES.items()]
    cards = {name: json.loads((folder / "card.json").read_bytes()) for name, folder in pretrained().items()}
    models = [
        {"name": name, "family": card["family"], "data": card["data"]}
        | {score: card["scores"][score] for score in ("bleu_5", "self_bleu_5")}
        for name, card in cards.items()
    ]
    if as_json:
        print_json(
            {"families": families, "pretrained": models, "recipes": recipe_names(), "datasets": [*DATASETS]}
        )
        return
    sections = {
        "Families": {row["name"]: row["summary"] for row in families},
        "Pretrained models": {
            row["name"]: f"BLEU-5 {row['bleu_5']:.3f} at Self-BLEU-5 {row['self_bleu_5']:.3f}"
            for row in models
        },
        "Recipes": dict.fromkeys(recipe_names(), ""),
        "Data sets": DATASETS,
    }
    for heading, rows in sections.items():
        print(heading, *(f"  {name:<16}{text}".rstrip() for name, text in rows.items()), sep="\n")
