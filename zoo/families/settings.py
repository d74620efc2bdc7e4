"""Typed settings. Defaults are the paper's; presets and recipes change them by name."""

import dataclasses
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self, get_args

import pydantic
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from pydantic.dataclasses import dataclass

from zoo.errors import ZooError, unknown

Share = Annotated[float, Field(ge=0, lt=1)]
Weight = Annotated[float, Field(ge=0, le=1)]
Temperature = Annotated[float, Field(ge=0, le=100)]
BatchSize = Annotated[int, Field(ge=2)]
Sizes = Annotated[  # also as "2,3,4", from the command line
    tuple[PositiveInt, ...],
    pydantic.BeforeValidator(
        lambda value: value.strip("[]()").split(",") if isinstance(value, str) else value
    ),
]
Widths = Annotated[tuple[PositiveFloat, ...], *get_args(Sizes)[1:]]


@dataclass(frozen=True, kw_only=True, config={"allow_inf_nan": False})
class Settings:
    """What every family has."""

    batch_size: BatchSize = 64  # SeqGAN's code, as is the next
    clip_norm: NonNegativeFloat = 5.0  # of every gradient but, in most games, the critic's; 0 is none
    precision: Literal["float32", "bfloat16"] = "float32"  # ours: of the large products, in training

    # Ours: the finished model.
    temperature: Temperature = 1.0  # its default
    self_bleu: Share = 0.0  # if not 0, the default temperature is the one that gives this Self-BLEU-5
    samples: Annotated[int, Field(ge=10)] = 10_000  # how many are scored

    def changed(self, changes: Mapping[str, Any]) -> Self:
        """A copy with `changes`, whose values may be strings. Unknown names and bad values are refused."""
        names = [field.name for field in dataclasses.fields(self)]
        for name in changes:
            if name not in names:
                raise unknown("setting", name, names)
        try:
            settings = dataclasses.replace(self, **changes)
        except pydantic.ValidationError as error:
            fault = error.errors()[0]
            culprit = f" {fault['loc'][0]}={fault['input']}" if fault["loc"] else "s"
            raise ZooError(f"Bad setting{culprit}: {fault['msg'].removeprefix('Value error, ')}.") from None
        if settings.self_bleu and settings.temperature != type(self).temperature:
            raise ZooError("Set temperature or self_bleu, not both: each chooses the default temperature.")
        return settings


def yielding(own: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """A preset's or a recipe's `own` settings, less their default temperature if `changes` choose one."""
    choices = {"temperature", "self_bleu"}
    chosen = (
        "temperature" in changes or Settings().changed({"self_bleu": changes.get("self_bleu", 0)}).self_bleu
    )
    return {name: value for name, value in own.items() if not (chosen and name in choices)}


@dataclass(frozen=True, kw_only=True)
class LanguageSettings(Settings):
    """A generator of words, and its training by maximum likelihood."""

    embedding: PositiveInt = 32  # SeqGAN's code, as are the next three
    hidden: PositiveInt = 32
    mle_epochs: NonNegativeInt = 120
    mle_rate: PositiveFloat = 0.01

    # Ours: the regularisation that the `compact` preset turns on.
    tied: bool = False  # one matrix embeds and predicts words
    dropout: Share = 0.0
    weight_decay: NonNegativeFloat = 0.0
    one_cycle: bool = False  # warm up to `mle_rate`, then decay along a cosine
    keep_best: bool = False  # end maximum likelihood on the weights with the best validation NLL

    def changed(self, changes: Mapping[str, Any]) -> Self:
        settings = super().changed(changes)
        if settings.tied and "embedding" in changes and settings.embedding != settings.hidden:
            raise ZooError("With tied=true the embedding is as wide as hidden. Set that, or tied=false.")
        return dataclasses.replace(settings, embedding=settings.hidden) if settings.tied else settings


# Tuned on the validation captions of COCO.
COMPACT_LSTM = {
    "hidden": 256,
    "tied": True,
    "dropout": 0.4,
    "weight_decay": 0.3,
    "mle_rate": 6e-3,
    "one_cycle": True,
    "keep_best": True,
    "mle_epochs": 20,
}
# Half as wide, for families with several such networks. It was not tuned.
COMPACT_SMALL = COMPACT_LSTM | {"hidden": 128, "dropout": 0.3, "mle_rate": 0.012, "mle_epochs": 10}
SMOKE_LSTM = {"embedding": 16, "hidden": 16, "batch_size": 32, "mle_epochs": 1, "samples": 200}
