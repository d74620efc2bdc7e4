"""SAL on COCO captions."""

from zoo.cli.main import run_recipe
from zoo.training.recipe import Recipe

RECIPE = Recipe(
    family="sal",
    data="coco",
    seed=0,
    paper={  # Texygen's settings for this data
        "critic_widths": (2, 3),
        "critic_filters": (100, 200),
        "mle_epochs": 80,
        "iterations": 100,
    },
    compact={},  # the family's own preset
)

if __name__ == "__main__":
    run_recipe(RECIPE)
