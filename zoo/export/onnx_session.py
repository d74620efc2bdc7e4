"""Running one of our ONNX files. This needs no TensorFlow."""

from pathlib import Path

import numpy as np
import onnxruntime

from zoo.export.header import METADATA_KEY, Header

_BATCH = 1024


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
        return self.run(noise, prompt, temperature, top_k, top_p)[0]

    def log_probs(self, ids: np.ndarray) -> np.ndarray:
        parts = np.split(ids, range(_BATCH, len(ids), _BATCH))
        return np.concatenate(
            [self.run(np.zeros(part.shape, np.float32), part, 1, 0, 1)[1] for part in parts]
        )
