"""SeqGAN on sentences of Obama's speeches. The paper has paragraphs, of a larger collection."""

from zoo.cli.main import run_recipe
from zoo.training.recipe import Recipe

RECIPE = Recipe(
    family="seqgan",
    data="obama-small",
    seed=0,
    paper={},  # only the oracle experiment was released, so its settings stand in
    compact={  # ours
        "hidden": 128,
        "dropout": 0.3,
        "mle_rate": 0.012,
        "mle_epochs": 8,
        "critic_pretraining": 100,
        "iterations": 30,
        "rollouts": 2,
    },
)

if __name__ == "__main__":
    run_recipe(RECIPE)
