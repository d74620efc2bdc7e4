"""BFGAN on COCO captions. It writes the pretrained `bfgan-coco`. The paper uses reviews and dialogue."""

from zoo.cli.main import run_recipe
from zoo.training.recipe import Recipe

RECIPE = Recipe(
    family="bfgan",
    data="coco",
    seed=0,
    paper={},  # the family's defaults
    compact={"temperature": 0.8},  # ours
)

if __name__ == "__main__":
    run_recipe(RECIPE)
