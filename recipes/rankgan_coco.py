"""RankGAN on COCO captions. It writes the pretrained `rankgan-coco`."""

from zoo.cli.main import run_recipe
from zoo.training.recipe import Recipe

RECIPE = Recipe(
    family="rankgan",
    data="coco",
    seed=0,
    paper={  # Texygen's settings for this data
        "critic_widths": (2, 3),
        "critic_filters": (100, 200),
        "mle_epochs": 80,
        "iterations": 100,
    },
    compact={  # ours: the generator and the pretraining of seqgan-coco
        "hidden": 256,
        "dropout": 0.4,
        "mle_rate": 6e-3,
        "mle_epochs": 20,
        "critic_pretraining": 400,
        "iterations": 520,
        "generator_rate": 5e-5,
        "self_bleu": 0.55,  # more varied than Texygen's RankGAN, at 0.618
    },
)

if __name__ == "__main__":
    run_recipe(RECIPE)
