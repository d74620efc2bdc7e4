"""Results on standard output, and remarks on standard error."""

import json
import sys
from collections.abc import Mapping, Sequence
from typing import Any


def say(message: str) -> None:
    print(message, file=sys.stderr)


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2, ensure_ascii=False))


def print_table(headings: Sequence[str], rows: Mapping[str, Sequence[float | None]]) -> None:
    def cell(value: float | None) -> str:
        return "-" if value is None else f"{value:,}" if isinstance(value, int) else f"{value:.3f}"

    width = max(20, *map(len, rows))
    if any(headings):
        print(" " * width + "".join(f"{heading:>13}" for heading in headings))
    for name, values in rows.items():
        print(f"{name:<{width}}" + "".join(f"{cell(value):>13}" for value in values))


def print_scores(columns: Mapping[str, Mapping[str, Any]]) -> None:
    """A table with a row for each score, then the protocol of the last column."""
    *_, last = columns.values()
    protocol = last["protocol"]
    rows = {name: [column.get(name) for column in columns.values()] for name in last if name != "protocol"}
    if "temperature" in protocol:
        rows = {"temperature": [column["protocol"]["temperature"] for column in columns.values()], **rows}
    print_table(list(columns), rows)
    against = (
        f" against {protocol['references']:,} of {protocol['reference']}" if protocol["references"] else ""
    )
    case = ", lower case" if protocol["lower_case"] else ""
    print(f"{protocol['samples']:,} samples{against}; {protocol['tokenizer']} tokens{case}.")
    if "copied" in last:
        print(f"Copied: found word for word in {protocol['copied_from']}.")
    if "encoder" in protocol:
        print(
            "Encoder: {name}, on {samples:,} samples and {references:,} references.".format(
                **protocol["encoder"]
            )
        )
    if accuracy := protocol.get("classifier", {}).get("accuracy_on_real_text"):
        print(f"The classifier is right on {accuracy:.1%} of real lines that it was not trained on.")
    print_warnings(protocol)


def print_warnings(protocol: Mapping[str, Any]) -> None:
    for name, what in protocol.get("skipped", {}).items():
        say(f"Skipped {name}, which needs {what}.")
    for warning in protocol.get("warnings", []):
        say(f"Warning: {warning}")
