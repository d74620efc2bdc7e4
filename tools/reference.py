"""Writes the reference page from the commands' own help and the functions' own docstrings."""

import inspect
from collections.abc import Iterator
from typing import Any

import click

import zoo
from zoo.cli.main import zoo as cli

_HEAD = """# Reference

A mistake ends a command with status 2, and raises `zoo.ZooError` in Python. `python tools/tables.py` writes
this page from the code. The Keras models are in [`zoo.families`](training.md#from-python).
"""


def commands(group: click.Group, prefix: str = "zoo") -> Iterator[str]:
    for name, command in group.commands.items():
        if isinstance(command, click.Group):
            yield from commands(command, f"{prefix} {name}")
            continue
        context = click.Context(command)
        options = [each for each in command.params if isinstance(each, click.Option)]
        records = filter(None, (option.get_help_record(context) for option in options))
        cells = [[" ".join(cell.split()).replace("|", r"\|") for cell in record] for record in records]
        rows = [f"| `{usage}` | {meaning} |" for usage, meaning in cells]
        yield f"### {prefix} {name}"
        yield f"`{prefix} {name} {' '.join(command.collect_usage_pieces(context))}`"
        yield inspect.cleandoc(command.help or "")
        if rows:
            yield "\n".join(["| Option | Meaning |", "| --- | --- |", *rows])


def described(name: str, function: Any) -> Iterator[str]:
    signature = inspect.signature(function)
    plain = [
        each.replace(annotation=each.empty, default=... if inspect.isfunction(each.default) else each.default)
        for each in signature.parameters.values()
        if each.name != "self"
    ]
    shown = str(signature.replace(parameters=plain, return_annotation=signature.empty))
    yield f"### {name}"
    yield f"`{name}{shown.replace('Ellipsis', '...')}`"
    yield inspect.getdoc(function) or ""


def functions() -> Iterator[str]:
    for name in zoo.__all__:
        if name != "families" and inspect.isfunction(function := getattr(zoo, name)):
            yield from described(f"zoo.{name}", function)
    yield from described("zoo.TextGenerator.of", zoo.TextGenerator.of)
    for name in (
        "generate",
        "stream",
        "save",
        "export",
        "encode",
        "decode",
        "interpolate",
        "attribute",
        "edit",
    ):
        yield from described(f"model.{name}", getattr(zoo.TextGenerator, name))


def page() -> str:
    return "\n\n".join([_HEAD.rstrip(), "## Commands", *commands(cli), "## Python", *functions()]) + "\n"
