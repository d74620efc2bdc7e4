"""Writing files so that a crash never leaves half of one under its final name."""

import io
import json
import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

PathLike = str | os.PathLike[str]

DRAFT_PREFIX = ".draft-"
_ABOUT = "about.json"


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yields a draft path for a file or a folder, and moves it to `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=DRAFT_PREFIX, dir=path.parent) as folder:
        draft = Path(folder, path.name)
        try:
            yield draft
            settle(draft, path)
        except OSError as error:
            if error.errno and not error.filename:  # a failed write names no file
                error.filename = str(path)
            raise


def settle(draft: Path, path: Path) -> None:
    if draft.is_file():
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
    draft.replace(path)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="\n")


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=2, ensure_ascii=False) + "\n")


def write_arrays(path: Path, arrays: Mapping[str, np.ndarray], about: Any, compress: bool = False) -> None:
    """One `.npz` archive of named arrays and a JSON value."""
    members: dict[str, Any] = {**arrays, _ABOUT: np.frombuffer(json.dumps(about).encode(), np.uint8)}
    with atomic(path) as draft, draft.open("wb") as file:
        (np.savez_compressed if compress else np.savez)(file, **members)


def read_arrays(source: Path | io.BytesIO) -> tuple[dict[str, np.ndarray], Any]:
    """The zip format's checksums catch damage, and pickled members are refused."""
    with np.lib.npyio.NpzFile(source, allow_pickle=False) as archive:  # type: ignore[arg-type]
        arrays = dict(archive)
    about = json.loads(arrays.pop(_ABOUT).tobytes())
    return arrays, about
