"""Finding a published file: in `ZOO_DATA`, in the cache, or at its pinned URL. Always checksummed."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

from zoo.errors import ZooError


@dataclass(frozen=True)
class Remote:
    path: str  # below ZOO_DATA or the cache
    url: str
    sha256: str


def local_copy(path: str, sha256: str) -> Path | None:
    """The file under `ZOO_DATA`, if it is there. A copy with other content is an error."""
    folder = os.environ.get("ZOO_DATA")
    if not folder or not (copy := Path(folder, path)).is_file():
        return None
    if hashlib.sha256(copy.read_bytes()).hexdigest() != sha256:
        raise ZooError(f"{copy} is not the published file: its SHA-256 should be {sha256}. Replace it.")
    return copy


def fetch(remote: Remote) -> Path:
    if copy := local_copy(remote.path, remote.sha256):
        return copy
    import pooch

    target = Path(os.environ.get("ZOO_CACHE") or pooch.os_cache("textgan-zoo"), remote.path)
    try:
        return Path(pooch.retrieve(remote.url, f"sha256:{remote.sha256}", target.name, target.parent))
    except (OSError, ValueError) as error:
        cause = "it does not match its checksum" if type(error) is ValueError else type(error).__name__
        raise ZooError(
            f"Could not download {remote.url} ({cause}).\n"
            f"Save it as {target}, or as {remote.path} in a folder that ZOO_DATA names."
        ) from None
