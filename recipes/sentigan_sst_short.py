"""SentiGAN on short movie review sentences, as in its paper, which reports an accuracy of 0.885."""

from zoo.cli.main import run_recipe
from zoo.training.recipe import Recipe

RECIPE = Recipe(
    family="sentigan",
    data="sst-short",
    seed=0,
    paper={},  # the family's defaults
    compact={},  # the family's own preset
    metrics=["sentiment_accuracy"],
)

if __name__ == "__main__":
    run_recipe(RECIPE)
