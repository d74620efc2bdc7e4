"""Sets up `.venv` with nothing but Python and a package index, then runs the demo or the tests.

    python3 tools/run.py demo [OPTIONS]    train, score and export LeakGAN on the built-in corpus
    python3 tools/run.py test [OPTIONS]    run the quick tests; options go to pytest

ZOO_VENV names another folder for the environment.
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TASKS = {
    "demo": ["-m", "zoo", "recipe", "leakgan_scenes", "--preset", "compact"],
    "test": ["-m", "pytest", "--numprocesses", "2", "--dist", "loadfile"],
}


def environment() -> Path:
    """The environment's Python. Packages are installed again only when the project's needs change."""
    folder = Path(os.environ.get("ZOO_VENV", ROOT / ".venv")).resolve()
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    stamp, needs = folder / "zoo-installed", os.fsencode(ROOT) + (ROOT / "pyproject.toml").read_bytes()
    if not stamp.exists() or stamp.read_bytes() != needs:
        print(f"Installing the zoo and TensorFlow in {folder}", file=sys.stderr)
        venv.create(folder, with_pip=True, symlinks=os.name != "nt")
        install = [str(python), "-m", "pip", "install", "--quiet", "--no-compile", "--editable", ".[test]"]
        if subprocess.call(install, cwd=ROOT):
            sys.exit("The installation failed; pip's message is above.")
        stamp.write_bytes(needs)
    return python


def main() -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("The zoo needs Python 3.11 or newer.")
    if len(sys.argv) < 2 or sys.argv[1] not in TASKS:
        sys.exit(__doc__)
    sys.exit(subprocess.call([str(environment()), *TASKS[sys.argv[1]], *sys.argv[2:]], cwd=ROOT))


if __name__ == "__main__":
    main()
