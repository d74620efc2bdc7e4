"""CS-GAN on the Stanford Sentiment Treebank, as in its paper. It writes the pretrained `csgan-sst`."""

from zoo.cli.main import run_recipe
from zoo.training.recipe import Recipe

RECIPE = Recipe(
    family="csgan",
    data="sst",
    seed=0,
    paper={},  # the family's defaults
    compact={  # ours: so few sentences with so many words give readable samples only when cooled
        "mle_epochs": 7,
        "dropout": 0.4,
        "critic_pretraining": 150,
        "iterations": 130,
        "rollouts": 1,
        "temperature": 0.55,
    },
    metrics=["sentiment_accuracy"],
)

if __name__ == "__main__":
    run_recipe(RECIPE)
