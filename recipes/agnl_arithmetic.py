"""The LSTM of Rajeswar et al. on a grammar, with its curriculum. The paper's grammars are larger."""

from zoo.cli.main import run_recipe
from zoo.training.recipe import Recipe

RECIPE = Recipe(
    family="agnl",
    data="arithmetic",
    seed=0,
    paper={"network": "lstm", "stage_iterations": 5000},  # the stages are our guess
    compact={  # ours
        "network": "lstm",
        "hidden": 64,
        "critic_hidden": 64,
        "iterations": 1200,
        "stage_iterations": 40,
    },
    smoke={"network": "lstm", "stage_iterations": 1},
)

if __name__ == "__main__":
    run_recipe(RECIPE)
