"""MaliGAN on COCO captions. It writes the pretrained `maligan-coco`."""

from zoo.cli.main import run_recipe
from zoo.training.recipe import Recipe

RECIPE = Recipe(
    family="maligan",
    data="coco",
    seed=0,
    paper={  # the paper has no COCO experiment, so these are Texygen's settings
        "critic_widths": (2, 3),
        "critic_filters": (100, 200),
        "mle_epochs": 80,
        "iterations": 100,
    },
    compact={  # the family's own preset was tuned on this data
        "self_bleu": 0.42,  # ours: a little more varied than Texygen's MaliGAN, at 0.437
    },
)

if __name__ == "__main__":
    run_recipe(RECIPE)
