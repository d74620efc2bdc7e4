"""ORGAN on small molecules, for drug-likeness. It writes the pretrained `organ-qm9`."""

from zoo.cli.main import run_recipe
from zoo.training.recipe import Recipe

RECIPE = Recipe(
    family="organ",
    data="qm9",
    seed=0,
    paper={"reward": "druglikeness"},  # the rest of the family's defaults are this experiment's
    compact={  # ours
        "reward": "druglikeness",
        "dropout": 0.1,
        "mle_epochs": 20,
        "critic_pretraining": 100,
        "generator_rate": 5e-4,
    },
    smoke={"reward": "druglikeness"},
)

if __name__ == "__main__":
    run_recipe(RECIPE)
