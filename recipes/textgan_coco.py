"""TextGAN on COCO captions, as in Texygen. The paper's mix of books and arXiv is not distributed."""

from zoo.cli.main import run_recipe
from zoo.training.recipe import Recipe

RECIPE = Recipe(
    family="textgan",
    data="coco",
    seed=0,
    paper={},  # the family's defaults
    compact={},  # the family's own preset
)

if __name__ == "__main__":
    run_recipe(RECIPE)
