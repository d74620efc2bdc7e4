"""The error for mistakes that a user can mend."""

import difflib
from collections.abc import Iterable


class ZooError(ValueError):
    """Bad input. The message names the cause and what to do; the CLI prints it and exits with 2."""


class WorkerLost(RuntimeError):
    """Another worker of a run has gone. Once every worker has started again, the run resumes."""


class ZooWarning(UserWarning):
    """Input that was used, though not all of it could be."""


def unknown(kind: str, name: str, valid: Iterable[str]) -> ZooError:
    """The error for a name outside a known set, with the nearest match and the valid names."""
    names = list(valid)
    near = difflib.get_close_matches(name, names, n=1)
    hint = f" Did you mean {near[0]!r}?" if near else ""
    return ZooError(f"Unknown {kind} {name!r}.{hint} Choose from: {', '.join(names)}.")


def first_line(error: BaseException) -> str:
    """Of a library's error, to quote in one of ours."""
    return (str(error).strip() or repr(error)).splitlines()[0][:150]
