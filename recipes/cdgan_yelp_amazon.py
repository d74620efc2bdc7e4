"""CD-GAN on its paper's two domains. Only the Yelp sentences have labels in training."""

from zoo.cli.main import run_recipe
from zoo.training.recipe import Recipe

RECIPE = Recipe(
    family="cdgan",
    data="yelp-amazon",
    seed=0,
    paper={},  # the family's defaults
    compact={},  # the family's own preset
    metrics=["sentiment_accuracy"],
)

if __name__ == "__main__":
    run_recipe(RECIPE)
