"""A recipe: one experiment, as plain values."""

import importlib
import pkgutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from zoo.errors import unknown

if TYPE_CHECKING:
    from zoo.training.api import Run

PRESETS = ("paper", "compact", "smoke")


def check_preset(name: str) -> None:
    if name not in PRESETS:
        raise unknown("preset", name, PRESETS)


@dataclass(frozen=True)
class Recipe:
    """A family, a data set, a seed, and for each preset the settings that differ from the family's."""

    family: str
    data: str
    seed: int
    paper: Mapping[str, Any] = field(default_factory=dict)
    compact: Mapping[str, Any] = field(default_factory=dict)
    smoke: Mapping[str, Any] = field(default_factory=dict)
    metrics: Sequence[str] = ()  # slow or downloaded ones, which the docs' results add to the run's own

    def run(
        self, *, preset: str | None = None, settings: Mapping[str, Any] | None = None, **options: Any
    ) -> "Run":
        """Takes the arguments of `zoo.train`. The preset defaults to `paper` on a GPU, else `compact`."""
        from zoo.families.registry import get_family
        from zoo.families.settings import yielding
        from zoo.training.api import train
        from zoo.training.building import after_init
        from zoo.training.team import gpus

        preset = preset or ("paper" if gpus() else "compact")
        check_preset(preset)
        options = {"data": self.data, "seed": self.seed, **options}
        if isinstance(options["data"], str) and options["data"] == self.data:
            name = recipe_name(self.family, self.data)  # apart from the folder that `zoo train` would use
            options.setdefault("out", f"runs/{name}-{preset}-{options['seed']}")
        given = dict(settings or {})
        own = yielding(getattr(self, preset), given)
        if options.get("init") and "mle_epochs" in after_init(get_family(self.family)):
            own.pop("mle_epochs", None)
        return train(self.family, preset=preset, settings=own | given, **options)


def recipe_name(family: str, data: str) -> str:
    return f"{family}_{data}".replace("-", "_")


def recipe_names() -> list[str]:
    return sorted(
        module.name for module in pkgutil.iter_modules(importlib.import_module("zoo.recipes").__path__)
    )


def get_recipe(name: str) -> Recipe:
    module = name.removesuffix(".py").replace("-", "_")
    if module not in recipe_names():
        raise unknown("recipe", name, recipe_names())
    return importlib.import_module(f"zoo.recipes.{module}").RECIPE
