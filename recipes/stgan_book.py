"""STGAN on one novel, in place of BookCorpus."""

from zoo.cli.main import run_recipe
from zoo.training.recipe import Recipe

RECIPE = Recipe(
    family="stgan",
    data="book",
    seed=0,
    paper={},  # the family's defaults
    compact={},  # the family's own preset
)

if __name__ == "__main__":
    run_recipe(RECIPE)
