"""The sentence VAE on the Penn Treebank."""

from zoo.cli.main import run_recipe
from zoo.training.recipe import Recipe

RECIPE = Recipe(
    family="vae",
    data="ptb",
    seed=0,
    paper={},  # the family's defaults are this experiment's
    compact={"mle_epochs": 2},  # to fit the time
)

if __name__ == "__main__":
    run_recipe(RECIPE)
