"""C-SentiGAN on replies, by their mood."""

from zoo.cli.main import run_recipe
from zoo.training.recipe import Recipe

RECIPE = Recipe(
    family="c-sentigan",
    data="dailydialog-small",
    seed=0,
    paper={},  # the family's defaults
    compact={},  # the family's own preset
    metrics=["relevance", "lm_score"],
)

if __name__ == "__main__":
    run_recipe(RECIPE)
