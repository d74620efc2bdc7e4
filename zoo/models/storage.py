"""The stored model: a NumPy archive of JSON and named arrays. It holds no code and no pickle."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from zoo.export.header import Header
from zoo.families.registry import get_generator
from zoo.files import read_arrays, write_arrays

if TYPE_CHECKING:
    from zoo.decoding.cell import StepCell

_SCALE = ":scale"


def named_weights(node: Any, name: str = "") -> dict[str, Any]:
    """Each variable under its path of attributes, such as `lstm.kernel`. Stored models use these names."""
    import keras

    if isinstance(node, keras.Variable):
        return {name: node}
    parts: dict[Any, Any] = {}
    if isinstance(node, keras.layers.Layer):
        parts = {key: value for key, value in vars(node).items() if not key.startswith("_")}
    elif isinstance(node, list):
        parts = dict(enumerate(node))
    found = [named_weights(part, f"{name}.{key}".lstrip(".")) for key, part in parts.items()]
    return {path: weight for weights in found for path, weight in weights.items()}


def save_model(cell: "StepCell", header: Header, path: Path, int8: bool = False) -> None:
    arrays = {}
    for name, weight in named_weights(cell).items():
        arrays[name] = values = weight.numpy()
        if int8 and values.ndim == 2 and values.dtype.kind == "f":
            scale = np.abs(values).max(axis=1, keepdims=True) / 127 + np.float32(1e-30)
            arrays[name], arrays[name + _SCALE] = np.round(values / scale).astype(np.int8), scale
    network = {"kind": cell.kind, "config": cell.config}
    write_arrays(path, arrays, {"header": json.loads(header.to_json()), "network": network}, compress=int8)


def load_model(path: Path) -> tuple["StepCell", Header]:
    arrays, about = read_arrays(path)
    header = Header.from_json(json.dumps(about["header"]))
    cell = get_generator(about["network"]["kind"])(**vars(header.shape), **about["network"]["config"])
    for name, weight in named_weights(cell).items():
        values = arrays[name] * arrays.get(name + _SCALE, np.float32(1))
        if not np.isfinite(values).all():
            raise ValueError(f"{name} is not finite")
        weight.assign(values)
    return cell, header
