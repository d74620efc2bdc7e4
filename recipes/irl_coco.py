"""IRL on COCO captions, in Texygen's split where the paper has LeakGAN's."""

from zoo.cli.main import run_recipe
from zoo.training.recipe import Recipe

RECIPE = Recipe(
    family="irl",
    data="coco",
    seed=0,
    paper={  # the authors' code for COCO
        "embedding": 128,
        "hidden": 128,
        "critic_embedding": 256,
        "batch_size": 512,
        "iterations": 51,
        "rollouts": 4,
        "entropy": 0.65,
    },
    compact={},  # the family's own preset
)

if __name__ == "__main__":
    run_recipe(RECIPE)
