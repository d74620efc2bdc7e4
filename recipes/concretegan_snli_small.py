"""ConcreteGAN on SNLI's development sentences. `--data snli` has the paper's."""

from zoo.cli.main import run_recipe
from zoo.training.recipe import Recipe

RECIPE = Recipe(
    family="concretegan",
    data="snli-small",
    seed=0,
    paper={},  # the family's defaults
    compact={},  # the family's own preset
)

if __name__ == "__main__":
    run_recipe(RECIPE)
