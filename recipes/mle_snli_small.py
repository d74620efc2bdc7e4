"""A language model of the VAEs' size, to set beside them."""

from zoo.cli.main import run_recipe
from zoo.training.recipe import Recipe

RECIPE = Recipe(
    family="mle",
    data="snli-small",
    seed=0,
    paper={},  # the family's defaults
    compact={
        "hidden": 96,
        "dropout": 0.2,
        "mle_rate": 0.012,
        "weight_decay": 0.1,
        "mle_epochs": 8,
    },  # as theirs
)

if __name__ == "__main__":
    run_recipe(RECIPE)
