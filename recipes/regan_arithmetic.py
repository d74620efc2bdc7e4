"""ReGAN with RELAX, on arithmetic. Set `estimator` for the other two."""

from zoo.cli.main import run_recipe
from zoo.training.recipe import Recipe

RECIPE = Recipe(
    family="regan",
    data="arithmetic",
    seed=0,
    paper={},  # the family's defaults are this experiment's
    compact={  # ours: a start that is still poor, so that the game has something to mend
        "hidden": 32,
        "dropout": 0.0,
        "mle_epochs": 1,
        "mle_rate": 5e-3,
        "generator_rate": 1e-3,
        "iterations": 1000,
    },
)

if __name__ == "__main__":
    run_recipe(RECIPE)
