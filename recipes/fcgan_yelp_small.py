"""FC-GAN on Yelp sentences, with their sentiment as the feedback."""

from zoo.cli.main import run_recipe
from zoo.training.recipe import Recipe

RECIPE = Recipe(
    family="fcgan",
    data="yelp-small",
    seed=0,
    paper={"labels": True},
    compact={"labels": True},
    smoke={"labels": True},
)

if __name__ == "__main__":
    run_recipe(RECIPE)
