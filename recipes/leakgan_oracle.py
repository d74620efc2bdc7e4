"""LeakGAN on SeqGAN's oracle. The paper reports an oracle NLL of 7.038, sampling at temperature 2/3.

That figure needs the released code's rules for the Worker. For the paper's, add
--set worker_reward=token --set cooled_tokens=0.
"""

from zoo.cli.main import run_recipe
from zoo.training.recipe import Recipe

AS_RELEASED = {"worker_reward": "batch", "cooled_tokens": 2, "interleave_steps": 0, "temperature": 2 / 3}

RECIPE = Recipe(
    family="leakgan",
    data="oracle",
    seed=0,
    paper=AS_RELEASED,  # the family's other defaults are this experiment's
    compact={
        **AS_RELEASED,
        "baseline": False,
        "generator_steps": 1,
        "critic_rate": 5e-5,
        # Ours, tuned on validation NLL and the oracle's score of fresh samples.
        "embedding": 64,
        "hidden": 128,
        "manager_hidden": 32,
        "goal_size": 2,
        "tied": False,
        "dropout": 0.2,
        "mle_rate": 0.01,
        "mle_epochs": 30,
        "cycles": 6,
        "keep_best": False,
        "critic_pretraining": 30,
        "negatives": 1024,
        "generator_rate": 5e-4,
        "iterations": 30,  # after about this many, the oracle's score wanders up or down with the seed
    },
)

if __name__ == "__main__":
    run_recipe(RECIPE)
