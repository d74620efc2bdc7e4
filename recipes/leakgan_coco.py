"""LeakGAN on COCO captions, the flagship. It writes the pretrained `leakgan-coco`."""

from zoo.cli.main import run_recipe
from zoo.training.recipe import Recipe

RECIPE = Recipe(
    family="leakgan",
    data="coco",
    seed=0,
    paper={  # the authors' code for COCO, which ran on 80,000 captions where this set has 10,000
        "embedding": 128,
        "hidden": 128,
        "manager_hidden": 128,
        "critic_embedding": 256,
        "critic_widths": (1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 15, 20, 32),
        "critic_filters": (100, 200, 200, 200, 200, 100, 100, 100, 100, 100, 160, 160, 160),
        "mle_rate": 0.001,
        "generator_rate": 0.001,
        "cycles": 16,
        "critic_pretraining": 80,
        "mle_epochs": 80,  # as many batches as its 192 short passes
        "temperature": 2 / 3,
    },
    compact={  # the family's own preset was tuned on this data
        "self_bleu": 0.59,  # ours: far more varied than Texygen's LeakGAN, at 0.78
    },
)

if __name__ == "__main__":
    run_recipe(RECIPE)
