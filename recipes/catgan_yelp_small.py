"""CatGAN on review sentences. Its paper uses reviews of films and of Amazon's products."""

from zoo.cli.main import run_recipe
from zoo.training.recipe import Recipe

RECIPE = Recipe(
    family="catgan",
    data="yelp-small",
    seed=0,
    paper={},  # the family's defaults
    compact={},  # the family's own preset
    metrics=["sentiment_accuracy"],
)

if __name__ == "__main__":
    run_recipe(RECIPE)
