"""Adversarial text generators as Keras 3 models.

Importing the package is instant: each name below loads its module, and TensorFlow, on first use.
"""

import importlib
import os
from typing import TYPE_CHECKING, Any

from zoo.errors import WorkerLost, ZooError

if TYPE_CHECKING:
    from zoo import families
    from zoo.data.datasets import load_corpus
    from zoo.evaluation.api import evaluate, evaluate_samples
    from zoo.evaluation.augmentation import augment
    from zoo.evaluation.comparison import compare
    from zoo.evaluation.correction import repair
    from zoo.evaluation.ratings import rating_sheet, score_ratings
    from zoo.models.generator import TextGenerator
    from zoo.models.loading import load
    from zoo.training.api import train

os.environ.setdefault("KERAS_BACKEND", "tensorflow")  # whatever the user's keras.json prefers
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # ONNX Runtime would report each use to its makers
# A compiled step asks for its scratch memory at every call. TensorFlow's pool keeps it, where malloc
# would have the system map and clear it again. The pool's own limit of 64 GB is lifted.
os.environ.setdefault("TF_CPU_ALLOCATOR_USE_BFC", "true")
os.environ.setdefault("TF_CPU_BFC_MEM_LIMIT_IN_MB", str(2**22))

__version__ = "0.1.0"
__all__ = [
    "TextGenerator",
    "WorkerLost",
    "ZooError",
    "augment",
    "compare",
    "evaluate",
    "evaluate_samples",
    "families",
    "load",
    "load_corpus",
    "rating_sheet",
    "repair",
    "score_ratings",
    "train",
]

_HOMES = {
    "TextGenerator": "zoo.models.generator",
    "augment": "zoo.evaluation.augmentation",
    "compare": "zoo.evaluation.comparison",
    "evaluate": "zoo.evaluation.api",
    "evaluate_samples": "zoo.evaluation.api",
    "rating_sheet": "zoo.evaluation.ratings",
    "score_ratings": "zoo.evaluation.ratings",
    "repair": "zoo.evaluation.correction",
    "load": "zoo.models.loading",
    "load_corpus": "zoo.data.datasets",
    "train": "zoo.training.api",
}


def __getattr__(name: str) -> Any:
    if name == "families":
        return importlib.import_module("zoo.families")
    if name in _HOMES:
        return getattr(importlib.import_module(_HOMES[name]), name)
    raise AttributeError(f"module 'zoo' has no attribute {name!r}")
