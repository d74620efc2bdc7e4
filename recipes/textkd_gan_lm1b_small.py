"""TextKD-GAN on the characters of a small part of One Billion Word. `--data lm1b` has more."""

from zoo.cli.main import run_recipe
from zoo.training.recipe import Recipe

RECIPE = Recipe(
    family="textkd-gan",
    data="lm1b-small",
    seed=0,
    paper={},  # the family's defaults are this experiment's
    compact={},  # the family's own preset
)

if __name__ == "__main__":
    run_recipe(RECIPE)
