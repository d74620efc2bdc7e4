"""SeqGAN on its own oracle. The paper reports an oracle NLL of 8.736, from 9.038 after MLE."""

from zoo.cli.main import run_recipe
from zoo.training.recipe import Recipe

RECIPE = Recipe(
    family="seqgan",
    data="oracle",
    seed=0,
    paper={},  # the family's defaults are this experiment's
    compact={
        # The paper's generator and game: rewards are not centred, and the discriminator learns slowly.
        "embedding": 32,
        "hidden": 32,
        "tied": False,
        "dropout": 0.0,
        "weight_decay": 0.0,
        "keep_best": False,
        "generator_steps": 1,
        "generator_rate": 0.01,
        "baseline": False,
        "critic_rate": 1e-4,
        # Ours: a shorter schedule, chosen on the oracle's score of fresh samples.
        "mle_rate": 0.02,
        "mle_epochs": 40,
        "negatives": 1024,
        "critic_pretraining": 100,
        "rollouts": 4,
        "iterations": 50,  # games of 200 can end worse than they began
    },
)

if __name__ == "__main__":
    run_recipe(RECIPE)
