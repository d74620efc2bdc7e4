"""Running one of our ONNX files. This needs no TensorFlow."""

from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from zoo.export.header import METADATA_KEY, Header

_BATCH = 512  # more rows' logits outgrow the processor's cache


class OnnxSampler:
    def __init__(self, path: Path) -> None:
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4  # it warns about each optional input; errors are raised anyway
        self.session = onnxruntime.InferenceSession(path.read_bytes(), options, ["CPUExecutionProvider"])
        self.header = Header.from_json(self.session.get_modelmeta().custom_metadata_map[METADATA_KEY])

    def run(
        self,
        noise: np.ndarray,
        prompt: np.ndarray,
        temperature: float,
        top_k: int,
        top_p: float,
        **given: Any,
    ) -> list[np.ndarray]:
        """Ids and their log-probabilities."""
        controls = {
            "temperature": np.array(temperature, np.float32),
            "top_k": np.array(top_k, np.int32),
            "top_p": np.array(top_p, np.float32),
        }
        arrays, parts = {"noise": noise, "prompt": prompt, **given}, []
        for first in range(0, len(noise), _BATCH):
            batch = {name: array[first : first + _BATCH] for name, array in arrays.items()}
            parts.append(self.session.run(["ids", "log_probs"], batch | controls))
        return list(map(np.concatenate, zip(*parts, strict=True)))

    def sample(self, noise: np.ndarray, prompt: np.ndarray, *controls: Any, **given: Any) -> np.ndarray:
        return self.run(noise, prompt, *controls, **given)[0]

    def log_probs(self, ids: np.ndarray, **given: Any) -> np.ndarray:
        return self.run(np.zeros((len(ids), self.header.noise_size), np.float32), ids, 1, 0, 1, **given)[1]
