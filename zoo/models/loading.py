"""Finding a model: a pretrained name, a run folder, a stored model or one of our ONNX files."""

import os
from importlib import resources
from pathlib import Path
from typing import TYPE_CHECKING

from zoo.errors import ZooError

if TYPE_CHECKING:
    from zoo.models.generator import TextGenerator

MODEL_FILE = "model.npz"


def pretrained() -> dict[str, Path]:
    """The folders of the shipped models, by name."""
    folders = Path(str(resources.files("zoo.exported"))).glob(f"*/{MODEL_FILE}")
    return {file.parent.name: file.parent for file in sorted(folders)}


def find(model: str | os.PathLike[str]) -> Path:
    """The model's file. A pretrained name comes first; write `./NAME` for a folder of the same name."""
    path = pretrained().get(model, Path(model)) if isinstance(model, str) else Path(model)
    if not path.exists():
        raise ZooError(f"There is no model at {path}. The pretrained models are: {', '.join(pretrained())}.")
    if not path.is_dir():
        return path
    if (path / MODEL_FILE).exists():
        return path / MODEL_FILE
    if (path / "saved_model.pb").exists():
        raise ZooError(
            f"{path} is a SavedModel export, for tf.saved_model.load. Give the run folder instead."
        )
    raise ZooError(
        f"{path} holds no finished model. If it is a run, repeat its training command to finish it."
    )


def load(model: str | os.PathLike[str]) -> "TextGenerator":
    """Opens a pretrained name, a run folder, a stored model or an `.onnx` file. No content is run as code."""
    from zoo.models.generator import TextGenerator

    path = find(model)
    try:
        if path.suffix.lower() == ".onnx":
            from zoo.export.onnx_session import OnnxSampler

            session = OnnxSampler(path)
            return TextGenerator(session.header, session)
        from zoo.models.storage import load_model

        cell, header = load_model(path)
    except (ZooError, ImportError):
        raise
    except Exception as error:  # zipfile, NumPy, Keras and ONNX Runtime each have errors of their own
        cause = f"{type(error).__name__}: {error}".splitlines()[0][:120]
        raise ZooError(f"{path} is damaged, or is not a model of this zoo ({cause}).") from error
    from zoo.decoding.sampler import CellSampler

    return TextGenerator(header, CellSampler(cell))
