"""The run folder: its files, its lock, and the rule that it belongs to one set of settings."""

import importlib.metadata
import json
import platform
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import filelock

from zoo.errors import ZooError
from zoo.export.header import FORMAT, check_format
from zoo.files import DRAFT_PREFIX, write_json
from zoo.models.loading import MODEL_FILE

_PACKAGES = ("textgan-zoo", "tensorflow", "keras", "numpy", "onnxruntime", "tf2onnx")

_CHECKSUMS = {
    "data_checksum": "its text differs, or was read with another --tokenizer, --max-length or column",
    "init_checksum": "its --init differs",
    "reward_checksum": "the code of its --reward differs",
}


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.lock = path / ".lock"
        self.settings = path / "settings.json"
        self.log = path / "log.jsonl"
        self.events = path / "tensorboard"
        self.checkpoint = path / "checkpoint.npz"
        self.before = path / "before.npz"  # the generator as the adversarial phase began
        self.best = path / "best.npz"  # its best adversarial weights on validation text
        self.model = path / MODEL_FILE
        self.onnx = path / "model.onnx"
        self.saved_model = path / "saved_model"
        self.samples = path / "samples.txt"
        self.metrics = path / "metrics.json"  # written last: it marks the run as finished

    @contextmanager
    def claimed(self, identity: dict[str, Any], notes: dict[str, Any]) -> Iterator[None]:
        """Holds the folder for a run. It must be new, empty, or that same run's.

        `identity` is all that decides the result, and `notes` are recorded beside it.
        """
        identity = json.loads(json.dumps(identity))
        if not self.settings.exists() and self.path.exists() and not self._is_blank():
            raise ZooError(f"{self.path} exists and is not a run folder. Choose another --out.")
        self.path.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(self.lock)
        try:
            lock.acquire(blocking=False)
        except filelock.Timeout:
            raise ZooError(
                f"Another run is using {self.path}. Wait for it, or choose another --out."
            ) from None
        try:
            if self.settings.exists():
                self._require_same(identity)
            else:
                versions = {name: importlib.metadata.version(name) for name in _PACKAGES}
                versions["python"] = platform.python_version()
                write_json(self.settings, {"format": FORMAT, **identity, **notes, "versions": versions})
            for draft in self.path.glob(f"{DRAFT_PREFIX}*"):  # left by a run that was killed
                shutil.rmtree(draft)
            yield
        finally:
            lock.release()

    def _is_blank(self) -> bool:
        return self.path.is_dir() and all(
            entry == self.lock or entry.name.startswith(DRAFT_PREFIX) for entry in self.path.iterdir()
        )

    def _require_same(self, identity: dict[str, Any]) -> None:
        try:
            stored = json.loads(self.settings.read_text(encoding="utf-8"))
            check_format(stored["format"], str(self.path))
            old, new = ({**run, **run["settings"]} for run in (stored, identity))
        except (json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError):
            raise ZooError(f"{self.settings} is damaged, or not a run's. Choose another --out.") from None
        changes = [
            _CHECKSUMS.get(name) or f"{name} was {str(old.get(name))[:20]}, not {str(value)[:20]}"
            for name, value in new.items()
            if name != "settings" and old.get(name) != value
        ]
        if changes:
            raise ZooError(
                f"{self.path} holds a run with other settings ({'; '.join(changes[:3])}). "
                "Repeat those settings to resume it, or choose another --out, or delete the folder."
            )
