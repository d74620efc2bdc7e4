"""SeqGAN on Chinese quatrains. It writes the pretrained `seqgan-poems`.

The paper gives no split; ours holds out a fifth of the distinct poems.
"""

from zoo.cli.main import run_recipe
from zoo.training.recipe import Recipe

RECIPE = Recipe(
    family="seqgan",
    data="poems",
    seed=0,
    paper={},  # only the oracle experiment was released, so its settings stand in
    compact={  # ours: an epoch has three times the tokens of COCO's
        "hidden": 192,
        "dropout": 0.25,
        "mle_epochs": 12,
        "critic_pretraining": 300,
        "iterations": 130,
        "rollouts": 2,
    },
)

if __name__ == "__main__":
    run_recipe(RECIPE)
