"""SeqGAN on its own oracle. The paper reports an oracle NLL of 8.736, from 9.038 after MLE."""

from zoo.cli.main import run_recipe
from zoo.training.recipe import Recipe

RECIPE = Recipe(
    family="seqgan",
    data="oracle",
    seed=0,
    paper={},  # the family's defaults are this experiment's
    compact={
        # Ours, tuned on validation NLL and the oracle's score of fresh samples.
        "embedding": 64,
        "hidden": 128,
        "tied": False,
        "dropout": 0.2,
        "mle_rate": 0.01,
        "mle_epochs": 18,
        "keep_best": False,
        "negatives": 1024,
        "critic_pretraining": 50,
        "iterations": 20,  # longer games can end worse than they began
        "generator_steps": 1,
        "generator_rate": 0.003,
        # The paper's: rewards are not centred, and the discriminator learns slowly.
        "baseline": False,
        "rollouts": 16,
        "critic_rate": 1e-4,
    },
)

if __name__ == "__main__":
    run_recipe(RECIPE)
