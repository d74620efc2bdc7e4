"""Sets up `.venv` with nothing but Python and a package index, then runs the demo or the tests.

    python3 tools/run.py demo [OPTIONS]    train, score and export LeakGAN on the built-in corpus
    python3 tools/run.py test [OPTIONS]    run the quick tests; options go to pytest
    python3 tools/run.py full [OPTIONS]    run the slow tests

ZOO_VENV names another folder for the environment. ZOO_TEST_MINUTES limits the slow tests: none of
them starts after that time.
"""

import os
import subprocess
import sys
import time
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TASKS = {
    "demo": ["-m", "zoo", "recipe", "leakgan_scenes", "--preset", "compact"],
    "test": ["-m", "pytest", "--numprocesses", "2", "--dist", "loadfile"],
    "full": ["-m", "pytest", "--numprocesses", "2", "-m", "full", "--maxschedchunk", "1"],
}
PARTS = 12  # TensorFlow never frees a compiled program, so the slow tests need fresh processes now and then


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


def in_parts(command: list[str]) -> bool:
    """Whether any failed."""
    deadline, failed = time.time() + 60 * float(os.environ.get("ZOO_TEST_MINUTES", "inf")), []
    for part in range(1, PARTS + 1):
        if time.time() > deadline:
            print(f"ZOO_TEST_MINUTES have passed. Parts {part} to {PARTS} were not run.", file=sys.stderr)
            break
        if subprocess.call([*command, f"--part={part}/{PARTS}", f"--until={deadline}"], cwd=ROOT):
            failed.append(part)
    print(f"Parts that failed: {failed or 'none'}.", file=sys.stderr)
    return bool(failed)


def main() -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("The zoo needs Python 3.11 or newer.")
    if len(sys.argv) < 2 or sys.argv[1] not in TASKS:
        sys.exit(__doc__)
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # packages are installed without their bytecode
    command = [str(environment()), *TASKS[sys.argv[1]], *sys.argv[2:]]
    sys.exit(in_parts(command) if sys.argv[1] == "full" else subprocess.call(command, cwd=ROOT))


if __name__ == "__main__":
    main()
