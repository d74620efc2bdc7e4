"""Running one of our ONNX files. This needs no TensorFlow."""

import functools
import hashlib
import os
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from zoo.errors import ZooError
from zoo.export.header import METADATA_KEY, PART_KEY, PARTS, Header, part_of
from zoo.machine import cores

_BATCH = 512  # more rows' logits outgrow the processor's cache


def open_session(model: bytes) -> Any:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # it warns about each optional input; errors are raised anyway
    if cores() != os.cpu_count():  # by default it starts a spinning thread for each of the machine's
        options.intra_op_num_threads = cores()
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])


def _open(content: bytes) -> tuple[Any, dict[str, str]]:
    session = open_session(content)
    return session, session.get_modelmeta().custom_metadata_map


def _in_batches(session: Any, outputs: list[str], arrays: dict[str, Any], **rest: Any) -> list[np.ndarray]:
    firsts = range(0, len(next(iter(arrays.values()))), _BATCH)
    batches = ({name: array[first : first + _BATCH] for name, array in arrays.items()} for first in firsts)
    return list(
        map(np.concatenate, zip(*(session.run(outputs, batch | rest) for batch in batches), strict=True))
    )


class OnnxSampler:
    def __init__(self, path: Path) -> None:
        self.path, content = path, path.read_bytes()
        self.session, metadata = _open(content)
        if PART_KEY in metadata:
            raise ZooError(
                f"{path} is only a part of a model. Give the ONNX file that was exported beside it."
            )
        self.header = Header.from_json(metadata[METADATA_KEY])
        self.digest = hashlib.sha256(content).hexdigest() if self.header.code_width else ""
        self.part = functools.cache(self._part)

    @property
    def has_parts(self) -> bool:
        return all(part_of(self.path, name).is_file() for name in PARTS)

    def _part(self, name: str) -> Any:
        path = part_of(self.path, name)
        try:
            session, metadata = _open(path.read_bytes())
        except Exception as error:  # ONNX Runtime's errors have no narrower base
            raise ZooError(f"{path} is missing or damaged. It is exported with {self.path.name}.") from error
        if metadata.get(PART_KEY) != self.digest:
            raise ZooError(f"{path} was not exported with {self.path.name}. Export the model again.")
        return session

    def encode(self, ids: np.ndarray) -> np.ndarray:
        return _in_batches(self.part("encoder"), ["code"], {"ids": ids})[0]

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
        session = self.part("decoder") if "code" in given else self.session
        return _in_batches(
            session, ["ids", "log_probs"], {"noise": noise, "prompt": prompt, **given}, **controls
        )

    def sample(self, noise: np.ndarray, prompt: np.ndarray, *controls: Any, **given: Any) -> np.ndarray:
        return self.run(noise, prompt, *controls, **given)[0]

    def log_probs(self, ids: np.ndarray, **given: Any) -> np.ndarray:
        return self.run(np.zeros((len(ids), self.header.noise_size), np.float32), ids, 1, 0, 1, **given)[1]
