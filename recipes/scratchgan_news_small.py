"""ScratchGAN on a twenty-seventh of its news corpus."""

from zoo.cli.main import run_recipe
from zoo.training.recipe import Recipe

RECIPE = Recipe(
    family="scratchgan",
    data="news-small",
    seed=0,
    paper={},  # the family's defaults are this experiment's
    compact={"iterations": 700, "batch_size": 32},  # ours: the lines are long
)

if __name__ == "__main__":
    run_recipe(RECIPE)
