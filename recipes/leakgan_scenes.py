"""The quick start: a small LeakGAN on the built-in corpus, whose grammar can check each sample."""

from zoo.cli.main import run_recipe
from zoo.training.recipe import Recipe

RECIPE = Recipe(
    family="leakgan",
    data="scenes",
    seed=0,
    compact={  # ours: sized for about a minute of training on two cores
        "hidden": 96,
        "manager_hidden": 32,
        "dropout": 0.1,
        "weight_decay": 0.05,
        "mle_rate": 0.01,
        "mle_epochs": 10,
        "cycles": 5,
        "critic_filters": (16, 32, 32, 24, 24),
        "critic_pretraining": 100,
        "iterations": 40,
        "samples": 2000,
    },
)

if __name__ == "__main__":
    run_recipe(RECIPE)
