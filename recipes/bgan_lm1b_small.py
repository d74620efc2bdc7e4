"""BGAN on the first 32 characters of lines of One Billion Word."""

from zoo.cli.main import run_recipe
from zoo.training.recipe import Recipe

RECIPE = Recipe(
    family="bgan",
    data="lm1b-small",
    seed=0,
    paper={},  # the family's defaults are this experiment's
    compact={},  # the family's own preset
)

if __name__ == "__main__":
    run_recipe(RECIPE)
