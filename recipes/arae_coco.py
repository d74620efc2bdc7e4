"""ARAE on COCO captions."""

from zoo.cli.main import run_recipe
from zoo.training.recipe import Recipe

RECIPE = Recipe(
    family="arae",
    data="coco",
    seed=0,
    paper={},  # the family's defaults
    compact={
        "hidden": 192,
        "dropout": 0.2,
        "code_noise": 0.08,
        "mle_epochs": 4,
        "iterations": 3000,
    },  # tuned on the validation captions
)

if __name__ == "__main__":
    run_recipe(RECIPE)
