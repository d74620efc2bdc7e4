"""The baseline for dialogue: an encoder-decoder with attention."""

from zoo.cli.main import run_recipe
from zoo.families.settings import COMPACT_SMALL
from zoo.training.recipe import Recipe

RECIPE = Recipe(
    family="mle",
    data="dailydialog-small",
    seed=0,
    paper={"sources": True},
    compact={**COMPACT_SMALL, "sources": True},  # the generator that the GANs start from
    smoke={"sources": True},
    metrics=["relevance", "lm_score"],
)

if __name__ == "__main__":
    run_recipe(RECIPE)
