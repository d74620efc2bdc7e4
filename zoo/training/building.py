"""Making a family for a corpus from what the user asked: columns, a reward, and a model to start from."""

import dataclasses
import json
from collections.abc import Sequence
from typing import Any

from zoo.data.corpus import Corpus
from zoo.errors import ZooError
from zoo.families.registry import get_family
from zoo.metrics.objectives import Objective, find_reward, name_of_reward
from zoo.models.generator import TextGenerator
from zoo.models.storage import named_weights


def after_init(kind: Any) -> dict[str, Any]:
    """A family with a game skips its pretraining."""
    pretrains = {"mle_epochs", "iterations"} <= vars(kind.defaults).keys()
    return {**kind.after_init, **({"mle_epochs": 0} if pretrains else {})}


def with_feedback(corpus: Corpus, column: str | None, reward: Any) -> Corpus:
    if column and not corpus.train.scores:
        raise ZooError("This Corpus has no scores. Give score_column to load_corpus.")
    if reward is None:
        return corpus
    if corpus.train.scores:
        raise ZooError("Give scores by --score-column or by --reward, not both.")
    if reward == "bleu":
        raise ZooError("The reward bleu would hold each training line against itself. Choose another.")
    return corpus.scored(Objective(name_of_reward(reward), find_reward(reward), corpus).of_texts)


def build(
    family: str,
    corpus: Corpus,
    preset: str,
    seed: int,
    settings: dict[str, Any],
    columns: Sequence[str],
    reward: Any = None,
) -> Any:
    """Naming a column turns on the setting that reads it, in a family where that is a choice."""
    kind = get_family(family)
    read = {f"{name}s": True for name in columns if hasattr(kind.defaults, f"{name}s")}
    if reward is not None:
        if not hasattr(kind.defaults, "reward"):
            raise ZooError(f"{family} takes no reward of yours. organ and fcgan do.")
        settings = settings | {"reward": name_of_reward(reward)}
    model = kind(corpus.shape, seed=seed, **dataclasses.asdict(kind.settings_for(preset, read | settings)))
    if function := find_reward(reward):
        model.objective = function
    model.prepare(corpus)
    return model


def start_from(source: TextGenerator, model: Any, corpus: Corpus) -> None:
    """Copies the weights of `source` into the new model's generator, which must be its twin."""
    cell = source.in_keras("trained further").cell
    if source.header.tokens != corpus.vocabulary.tokens or cell.shape != corpus.shape:
        raise ZooError(
            f"The --init model was trained on other text: its vocabulary is not that of {corpus.name}."
        )
    theirs, ours = named_weights(cell), named_weights(model.generator)
    if _structure(cell) != _structure(model.generator):
        raise ZooError(
            f"The --init model's generator is {cell.kind} {cell.config}, but this run's is "
            f"{model.generator.kind} {model.generator.config}. Match them with --preset and --set."
        )
    for name, weight in ours.items():
        if weight.trainable:  # the rest follows from this run's settings
            weight.assign(theirs[name])


def _structure(cell: Any) -> str:
    config = cell.config | {"dropout": None}
    return json.dumps([cell.kind, config, config.pop("sizes", {}) | {"dropout": None}], sort_keys=True)
