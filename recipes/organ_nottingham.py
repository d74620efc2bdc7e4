"""ORGAN on folk melodies, for moves by step. The paper has the Essen collection."""

from zoo.cli.main import run_recipe
from zoo.training.recipe import Recipe

RECIPE = Recipe(
    family="organ",
    data="nottingham",
    seed=0,
    paper={"reward": "steps"},
    compact={  # ours
        "reward": "steps",
        "hidden": 64,
        "mle_epochs": 20,
        "critic_pretraining": 100,
        "iterations": 60,
    },
    smoke={"reward": "steps"},
)

if __name__ == "__main__":
    run_recipe(RECIPE)
