"""ARN on the openings of a sample of IMDB reviews. `--data imdb` has them all."""

from zoo.cli.main import run_recipe
from zoo.training.recipe import Recipe

RECIPE = Recipe(
    family="arn",
    data="imdb-small",
    seed=0,
    paper={},  # the family's defaults
    compact={},  # the family's own preset
)

if __name__ == "__main__":
    run_recipe(RECIPE)
