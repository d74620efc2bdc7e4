"""One Keras model per paper, as in `zoo.families.SeqGAN`. Each is imported on first use."""

from typing import Any

from zoo.families.registry import FAMILIES, get_family

_NAMES = {entry.path.rpartition(":")[2]: name for name, entry in FAMILIES.items()}


def __getattr__(name: str) -> Any:
    if name in _NAMES:
        return get_family(_NAMES[name])
    raise AttributeError(f"module 'zoo.families' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(_NAMES)
