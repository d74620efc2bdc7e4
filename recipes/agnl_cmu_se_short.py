"""The CNN of Rajeswar et al. on short Simple English, asked for questions or statements."""

from zoo.cli.main import run_recipe
from zoo.training.recipe import Recipe

RECIPE = Recipe(
    family="agnl",
    data="cmu-se-short",
    seed=0,
    paper={"labels": True},
    compact={"labels": True},
    smoke={"labels": True},
)

if __name__ == "__main__":
    run_recipe(RECIPE)
