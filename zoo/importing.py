"""Finding a function that the user names on the command line."""

import pkgutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from zoo.errors import ZooError


def import_function(name: str) -> Callable[..., Any]:
    """The user's MODULE:FUNCTION. The module may be in the present folder, or be named by its .py file."""
    module, _, function = name.rpartition(":")
    folder, module = (Path(module).parent, Path(module).stem) if module.endswith(".py") else (Path(), module)
    if str(folder.resolve()) not in sys.path:
        sys.path.insert(0, str(folder.resolve()))
    try:
        return pkgutil.resolve_name(f"{module}:{function}")
    except Exception as error:  # importing runs the user's code
        raise ZooError(f"Cannot load {name} as MODULE:FUNCTION ({type(error).__name__}: {error}).") from error
