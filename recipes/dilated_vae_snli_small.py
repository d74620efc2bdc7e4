"""The dilated-CNN VAE on SNLI's development sentences, where the remedies for collapse are compared."""

from zoo.cli.main import run_recipe
from zoo.training.recipe import Recipe

RECIPE = Recipe(
    family="dilated-vae",
    data="snli-small",
    seed=0,
    paper={},  # the family's defaults
    compact={},  # the family's own preset
)

if __name__ == "__main__":
    run_recipe(RECIPE)
