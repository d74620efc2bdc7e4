"""A run's log: one JSON object a round, and the same values as TensorBoard events."""

import json
from collections.abc import Mapping
from typing import Self

import tensorflow as tf

from zoo.training.folder import RunFolder


class Journal:
    def __init__(self, folder: RunFolder, size: int) -> None:
        """Cuts the log back to `size` bytes, its length at the checkpoint, so no round stands twice."""
        self.file = folder.log.open("ab")
        self.size = self.file.truncate(min(size, self.file.tell()))
        self.events = tf.summary.create_file_writer(str(folder.events))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.events.close()
        self.file.close()

    def write(self, phase: str, round_: int, step: int, seconds: float, scores: Mapping[str, float]) -> None:
        entry = {"phase": phase, "round": round_, "step": step, "seconds": round(seconds, 1), **scores}
        self.size += self.file.write(json.dumps(entry).encode() + b"\n")
        self.file.flush()
        with self.events.as_default(step):
            for name, value in scores.items():
                tf.summary.scalar(f"{phase}/{name}", value)
