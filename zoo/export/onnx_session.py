"""Running one of our ONNX files. This needs no TensorFlow."""

from pathlib import Path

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
        self, noise: np.ndarray, prompt: np.ndarray, temperature: float, top_k: int, top_p: float
    ) -> list[np.ndarray]:
        """Ids and their log-probabilities."""
        controls = {
            "temperature": np.array(temperature, np.float32),
            "top_k": np.array(top_k, np.int32),
            "top_p": np.array(top_p, np.float32),
        }
        return self.session.run(["ids", "log_probs"], {"noise": noise, "prompt": prompt, **controls})

    def sample(
        self, noise: np.ndarray, prompt: np.ndarray, temperature: float, top_k: int, top_p: float
    ) -> np.ndarray:
        parts = zip(_batches(noise), _batches(prompt), strict=True)
        return np.concatenate([self.run(*part, temperature, top_k, top_p)[0] for part in parts])

    def log_probs(self, ids: np.ndarray) -> np.ndarray:
        forced = (self.run(np.zeros(part.shape, np.float32), part, 1, 0, 1) for part in _batches(ids))
        return np.concatenate([log_probs for _, log_probs in forced])


def _batches(array: np.ndarray) -> list[np.ndarray]:
    return np.split(array, range(_BATCH, len(array), _BATCH))
