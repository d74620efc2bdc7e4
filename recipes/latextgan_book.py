"""LaTextGAN on one novel, in place of the Toronto Book Corpus."""

from zoo.cli.main import run_recipe
from zoo.training.recipe import Recipe

RECIPE = Recipe(
    family="latextgan",
    data="book",
    seed=0,
    paper={},  # the family's defaults
    compact={  # two LSTMs learn next to nothing of 5,000 sentences, and their samples collapse
        "keyed": True,
        "latent": 128,
        "code_dropout": 0.65,
        "mle_epochs": 12,
        "code_hidden": 128,
        "iterations": 3000,
    },
)

if __name__ == "__main__":
    run_recipe(RECIPE)
