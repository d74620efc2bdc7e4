"""The baseline for generation by label: an LSTM that reads the sentiment of review sentences."""

from zoo.cli.main import run_recipe
from zoo.families.settings import COMPACT_SMALL
from zoo.training.recipe import Recipe

RECIPE = Recipe(
    family="mle",
    data="yelp-small",
    seed=0,
    paper={"labels": True},
    compact={**COMPACT_SMALL, "labels": True},  # the generator that the GANs start from
    smoke={"labels": True},
    metrics=["sentiment_accuracy"],
)

if __name__ == "__main__":
    run_recipe(RECIPE)
