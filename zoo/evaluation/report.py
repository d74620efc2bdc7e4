"""Writing a comparison: one page that needs no network, its numbers, and its figure."""

import base64
import hashlib
import tempfile
from collections.abc import Mapping
from importlib import resources
from pathlib import Path
from typing import Any

from zoo.errors import ZooError
from zoo.files import atomic, write_json, write_text

_SIGNATURE = b'<meta name="generator" content="textgan-zoo">'
COLUMNS = {
    "gap": "Over the MLE curve",
    "temperature": "Temperature",
    "bleu_2": "BLEU-2",
    "bleu_5": "BLEU-5",
    "self_bleu_5": "Self-BLEU-5",
    "harmonic_bleu_5": "Harmonic BLEU-5",
    "ms_jaccard_5": "MS-Jaccard-5",
    "unique": "Unique",
    "copied": "Copied",
}


def check_destination(page: Path) -> None:
    """An earlier comparison is replaced, and nothing else."""
    if page.suffix.lower() not in (".html", ".htm"):
        raise ZooError(f"The page's name must end in .html, not {page.name!r}.")
    if not (page.is_file() and _SIGNATURE in page.read_bytes()):
        for path in (page, page.with_suffix(".json"), page.with_suffix(".pdf")):
            if path.exists():
                raise ZooError(f"{path} exists, and is not of an earlier comparison. Choose another --out.")
    page.parent.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=page.parent).close()  # a folder that cannot be written is found now


def write_report(results: Mapping[str, Any], page: Path) -> None:
    import jinja2
    from markupsafe import Markup

    from zoo.evaluation import figures

    def drawn(name: str, numbers: Any) -> Markup:
        """Matplotlib escapes the text in its SVG."""
        svg = figures.render(getattr(figures, name), numbers, "svg").decode()
        return Markup(svg[svg.index("<svg") :])

    folder = resources.files("zoo.evaluation")
    script = (folder / "sort_table.js").read_text(encoding="utf-8")
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    html = environment.from_string((folder / "report.html").read_text(encoding="utf-8")).render(
        **results,
        results=results,
        columns=COLUMNS,
        drawn=drawn,
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    write_text(page, html)  # first: it marks the other two as ours
    write_json(page.with_suffix(".json"), results)
    with atomic(page.with_suffix(".pdf")) as draft:
        draft.write_bytes(figures.render(figures.quality_and_diversity, results, "pdf"))
