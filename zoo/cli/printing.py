"""Results on standard output."""

import json
from collections.abc import Mapping
from typing import Any


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2, ensure_ascii=False))


def print_scores(columns: Mapping[str, Mapping[str, Any]]) -> None:
    """A table with a row for each score, then the protocol of the last column."""
    *_, last = columns.values()
    protocol = last["protocol"]
    print(f"{'':<20}" + "".join(f"{heading:>12}" for heading in columns))
    if "temperature" in protocol:
        print(
            f"{'temperature':<20}"
            + "".join(f"{c['protocol']['temperature']:>12.3f}" for c in columns.values())
        )
    for name in (name for name in last if name != "protocol"):
        cells = (f"{column[name]:>12.3f}" if name in column else f"{'-':>12}" for column in columns.values())
        print(f"{name:<20}" + "".join(cells))
    against = (
        f" against {protocol['references']:,} of {protocol['reference']}" if protocol["references"] else ""
    )
    case = ", lower case" if protocol["lower_case"] else ""
    print(f"{protocol['samples']:,} samples{against}; {protocol['tokenizer']} tokens{case}.")
    if "copied" in last:
        print(f"Copied: found word for word in {protocol['copied_from']}.")
