"""FM-GAN on COCO captions. The paper uses a far larger part of them."""

from zoo.cli.main import run_recipe
from zoo.training.recipe import Recipe

RECIPE = Recipe(
    family="fmgan",
    data="coco",
    seed=0,
    paper={},  # the family's defaults
    compact={},  # the family's own preset
)

if __name__ == "__main__":
    run_recipe(RECIPE)
