"""RelGAN on SeqGAN's oracle. The paper reports an oracle NLL of 6.680, on an oracle of its own."""

from zoo.cli.main import run_recipe
from zoo.training.recipe import Recipe

RECIPE = Recipe(
    family="relgan",
    data="oracle",
    seed=0,
    paper={"iterations": 3000, "beta_max": 1.0},  # the authors' script, and the paper's best beta
    compact={  # ours
        "hidden": 128,
        "dropout": 0.2,
        "mle_rate": 0.008,
        "mle_epochs": 12,
        "beta_start": 1.0,
        "beta_max": 1.0,
        "critic_pretraining": 30,
        "iterations": 110,
        "generator_rate": 2e-4,
    },
)

if __name__ == "__main__":
    run_recipe(RECIPE)
