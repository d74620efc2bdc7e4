"""Skip-VAE on COCO captions, with a code that holds enough to interpolate by."""

from zoo.cli.main import run_recipe
from zoo.training.recipe import Recipe

RECIPE = Recipe(
    family="skip-vae",
    data="coco",
    seed=0,
    paper={},  # the family's defaults
    compact={  # ours, and not tuned
        "hidden": 192,
        "encoder_hidden": 128,
        "latent": 32,
        "dropout": 0.3,
        "weight_decay": 0.3,
        "mle_rate": 0.008,
        "mle_epochs": 14,
        "free_bits": 14.0,
        "self_bleu": 0.55,
    },
)

if __name__ == "__main__":
    run_recipe(RECIPE)
