"""RelGAN on COCO captions. It writes the pretrained `relgan-coco`. The paper reports BLEU-2 0.849."""

from zoo.cli.main import run_recipe
from zoo.training.recipe import Recipe

RECIPE = Recipe(
    family="relgan",
    data="coco",
    seed=0,
    paper={},  # the family's defaults are this experiment's
    compact={  # the family's own preset was tuned on this data
        "self_bleu": 0.8,  # ours: the paper gives none, but its BLEU needs about this little variety
    },
)

if __name__ == "__main__":
    run_recipe(RECIPE)
