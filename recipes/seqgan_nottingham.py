"""SeqGAN on folk melodies. Ours are runs of notes, where the paper samples the pitch every 0.4 seconds."""

from zoo.cli.main import run_recipe
from zoo.training.recipe import Recipe

RECIPE = Recipe(
    family="seqgan",
    data="nottingham",
    seed=0,
    paper={},  # only the oracle experiment was released, so its settings stand in
    compact={  # ours
        "hidden": 64,
        "dropout": 0.3,
        "mle_rate": 0.012,
        "critic_pretraining": 100,
        "iterations": 40,
        "rollouts": 2,
    },
)

if __name__ == "__main__":
    run_recipe(RECIPE)
