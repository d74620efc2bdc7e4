"""The `zoo` command. Results go to standard output, and everything else to standard error."""

import atexit
import gc
import io
import logging
import os
import sys
import time
import warnings
from collections.abc import Sequence
from typing import NoReturn

import click

from zoo import __version__
from zoo.cli import augmenting, judging, listing, training, using
from zoo.cli.printing import say
from zoo.errors import WorkerLost, ZooError
from zoo.training.recipe import Recipe


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="zoo")
def zoo() -> None:
    """Train, sample, score and export adversarial text generators."""


for command in (
    listing.list_,
    training.train,
    training.recipe,
    using.generate,
    using.interpolate,
    using.export,
):
    zoo.add_command(command)
for command in (judging.evaluate, judging.compare, judging.ratings, augmenting.augment):
    zoo.add_command(command)


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    _run(zoo, arguments, "zoo")


def run_recipe(recipe: Recipe) -> NoReturn:
    """What a recipe's script calls: `zoo recipe NAME`, with the options that the script was given."""
    _run(training.script(recipe), None, None)


def _run(command: click.Command, arguments: Sequence[str] | None, name: str | None) -> NoReturn:
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")  # XLA does not use it, and it announces itself
    logging.getLogger("tensorflow").setLevel(logging.ERROR)  # it takes several models for one being retraced
    # TensorFlow and a corpus are millions of lasting objects, which the collector would keep visiting.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    warnings.showwarning = lambda message, *_, **__: say(f"Warning: {message}")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # whatever the locale
    began = time.monotonic()
    try:
        status = command.main(arguments, name, standalone_mode=False)
        sys.stdout.flush()
        sys.exit(status or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        _fail(error.format_message(), 2, prefix="")
    except click.ClickException as error:
        _fail(error.format_message(), 2)
    except ZooError as error:
        _fail(str(error), 2)
    except WorkerLost as error:
        from zoo.training.cluster import start_again

        say(f"{error}\nThe run resumes from its last checkpoint once every worker is back.")
        start_again(lived=time.monotonic() - began)
        _fail("Workers keep being lost. Find the cause in their logs, and then start them all again.", 1)
    except BrokenPipeError:  # Python would flush again as it exits
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except OSError as error:
        _fail(str(error), 2)
    except _exhaustion() as error:
        _fail(f"The memory or the disk is full. {str(error).strip()[:500]}", 2)
    except click.Abort:
        _fail("Stopped. A training run resumes when its command is repeated.", 130, prefix="")


def _exhaustion() -> tuple[type[Exception], ...]:
    """TensorFlow has an error of its own for both, and a light command must not import it."""
    tensorflow = sys.modules.get("tensorflow")
    return (MemoryError, tensorflow.errors.ResourceExhaustedError) if tensorflow else (MemoryError,)


def _fail(message: str, status: int, prefix: str = "Error: ") -> NoReturn:
    print(prefix + message, file=sys.stderr)
    sys.exit(status)
