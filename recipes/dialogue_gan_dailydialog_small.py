"""Adversarial dialogue with rollouts, on DailyDialog. Its paper uses OpenSubtitles."""

from zoo.cli.main import run_recipe
from zoo.training.recipe import Recipe

RECIPE = Recipe(
    family="dialogue-gan",
    data="dailydialog-small",
    seed=0,
    paper={},  # the family's defaults
    compact={},  # the family's own preset
    metrics=["relevance", "lm_score"],
)

if __name__ == "__main__":
    run_recipe(RECIPE)
