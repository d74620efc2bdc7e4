"""CTGAN on Yelp review sentences, one of its paper's sets."""

from zoo.cli.main import run_recipe
from zoo.training.recipe import Recipe

RECIPE = Recipe(
    family="ctgan",
    data="yelp-small",
    seed=0,
    paper={},  # the family's defaults
    compact={},  # the family's own preset
    metrics=["sentiment_accuracy"],
)

if __name__ == "__main__":
    run_recipe(RECIPE)
