"""PG-BLEU on COCO captions: the baseline of SeqGAN's paper, with BLEU-4 as its only reward."""

from zoo.cli.main import run_recipe
from zoo.training.recipe import Recipe

PG_BLEU = {"reward": "bleu", "critic_share": 0.0, "penalise_copies": False}

RECIPE = Recipe(
    family="organ",
    data="coco",
    seed=0,
    paper=PG_BLEU,
    compact=PG_BLEU,
    smoke=PG_BLEU,
)

if __name__ == "__main__":
    run_recipe(RECIPE)
