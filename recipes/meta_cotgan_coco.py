"""Meta-CoTGAN on COCO captions. The paper reports BLEU-2 0.858."""

from zoo.cli.main import run_recipe
from zoo.training.recipe import Recipe

RECIPE = Recipe(
    family="meta-cotgan",
    data="coco",
    seed=0,
    paper={},  # the family's defaults are this experiment's
    compact={},  # the family's own preset
)

if __name__ == "__main__":
    run_recipe(RECIPE)
