"""TranGAN on the Penn Treebank."""

from zoo.cli.main import run_recipe
from zoo.training.recipe import Recipe

RECIPE = Recipe(
    family="trangan",
    data="ptb",
    seed=0,
    paper={},  # the family's defaults
    compact={  # ours: it has eight times the tokens of COCO
        "mle_epochs": 1,
        "batch_size": 32,
        "iterations": 100,
        "samples": 3000,
    },
)

if __name__ == "__main__":
    run_recipe(RECIPE)
