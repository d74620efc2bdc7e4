"""Finding a published file: in `ZOO_DATA`, in the cache, or at its pinned URL. Always checksummed."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

from zoo.errors import ZooError
from zoo.files import atomic


@dataclass(frozen=True)
class Remote:
    path: str  # below ZOO_DATA or the cache
    url: str
    checksum: str  # a SHA-256, or where none is known, the 40 digits of the file's id in git


def matches(path: Path, checksum: str) -> bool:
    in_git = len(checksum) == 40
    start = f"blob {path.stat().st_size}\0".encode() if in_git else b""
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, lambda: hashlib.new("sha1" if in_git else "sha256", start))
    return digest.hexdigest() == checksum


def local_copy(path: str, checksum: str) -> Path | None:
    """The file under `ZOO_DATA`, if it is there. A copy with other content is an error."""
    folder = os.environ.get("ZOO_DATA")
    if not folder or not (copy := Path(folder, path)).is_file():
        return None
    if not matches(copy, checksum):
        raise ZooError(f"{copy} is not the published file: its checksum should be {checksum}. Replace it.")
    return copy


def fetch(remote: Remote) -> Path:
    if copy := local_copy(remote.path, remote.checksum):
        return copy
    import pooch

    target = Path(os.environ.get("ZOO_CACHE") or pooch.os_cache("textgan-zoo"), remote.path)
    if target.is_file() and matches(target, remote.checksum):
        return target
    try:
        with atomic(target) as draft:
            pooch.HTTPDownloader()(remote.url, str(draft), None)
            if not matches(draft, remote.checksum):
                raise ValueError
        return target
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or type(error).__name__
        cause = "it does not match its checksum" if type(error) is ValueError else cause
        raise ZooError(
            f"Could not download {remote.url} ({cause}).\n"
            f"Save it as {target}, or as {remote.path} in a folder that ZOO_DATA names."
        ) from None
