"""ARAE on COCO captions."""

from zoo.cli.main import run_recipe
from zoo.training.recipe import Recipe

RECIPE = Recipe(
    family="arae",
    data="coco",
    seed=0,
    paper={},  # the family's defaults
    compact={"mle_epochs": 4, "iterations": 1500},  # tuned on the validation captions
)

if __name__ == "__main__":
    run_recipe(RECIPE)
