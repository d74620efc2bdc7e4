"""The baseline on COCO captions. It writes the pretrained `mle-coco`."""

from zoo.cli.main import run_recipe
from zoo.training.recipe import Recipe

RECIPE = Recipe(
    family="mle",
    data="coco",
    seed=0,
    paper={"mle_epochs": 80},  # Texygen's schedule, with SeqGAN's sizes
    compact={  # the family's own preset was tuned on this data
        "self_bleu": 0.45,  # ours: about as varied as the training captions, at 0.416
    },
)

if __name__ == "__main__":
    run_recipe(RECIPE)
