"""The figures of a comparison, drawn from its plain numbers."""

import io
import itertools
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.figure import Figure

Results = Mapping[str, Any]

# Okabe and Ito's colours, which colour-blind readers can tell apart; markers do the same in grey.
_COLOURS = ("#D55E00", "#0072B2", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
_MARKERS = "osD^vP<"
_STYLE = {
    "text.parse_math": False,  # a dollar sign in a name is a dollar sign
    "svg.fonttype": "none",
    "svg.hashsalt": "zoo",
    "pdf.fonttype": 42,  # publishers refuse the default, type 3
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
}
_CURVES = {
    "Validation NLL": ["validation_nll"],
    "Quality and sameness": ["validation_bleu_4", "self_bleu_4"],
    "The latent space": ["reconstruction", "kl"],
    "The game": ["critic_accuracy", "reward", "critic_loss"],
}


def render(draw: Callable[[Any], Figure], numbers: Any, format: str, creator: str = "textgan-zoo") -> bytes:
    """The same numbers give the same bytes, whatever the user's own style."""
    buffer = io.BytesIO()
    undated = {"Date" if format == "svg" else "CreationDate": None}
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        if format == "svg":  # the browser's own fonts draw it
            warnings.filterwarnings("ignore", "Glyph .* missing")
        draw(numbers).savefig(buffer, format=format, metadata={"Creator": creator, **undated})
    return buffer.getvalue()


def _xy(*points: Mapping[str, float]) -> list[list[float]]:
    return [[point[name] for point in points] for name in ("self_bleu_5", "bleu_5")]


def quality_and_diversity(results: Results) -> Figure:
    figure = Figure((6.5, 4.2))
    axes, legend = figure.subplots(), {}
    styles = zip(itertools.cycle(_COLOURS), itertools.cycle(_MARKERS), strict=False)
    fills = iter(["black", "white"])
    for entry in results["entries"]:
        name, own = entry["name"], _xy(entry["scores"])
        if entry["kind"] == "real":
            if entry["count"] != results["protocol"]["samples"]:
                name += f" ({entry['count']:,} lines)"
            (legend[name],) = axes.plot(
                *own, "*", color="black", markerfacecolor=next(fills), markersize=11, zorder=4
            )
            continue
        is_baseline = name == results["protocol"]["baseline"]
        colour, marker = ("#444444", "o") if is_baseline else next(styles)
        line = "" if "curve" not in entry else "--" if is_baseline else "-"
        axes.plot(*_xy(*entry.get("curve", [])), linestyle=line, marker=".", color=colour, markersize=4)
        name += " (baseline)" * is_baseline
        (legend[name],) = axes.plot(*own, linestyle=line, marker=marker, color=colour, zorder=3)
    for point in results["published"]:
        x, y = _xy(point["scores"])
        (legend[f"Published by {point['source']}"],) = axes.plot(x, y, "x", color="#777777")
        axes.annotate(
            point["name"], (x[0], y[0]), (5, -8), textcoords="offset points", color="#666666", size=8
        )
    axes.set(xlabel="Self-BLEU-5 (lower is more varied)", ylabel="BLEU-5 (higher is better)")
    axes.grid(alpha=0.25)
    axes.legend(legend.values(), legend.keys())
    return figure


def training_curves(log: Sequence[Mapping[str, Any]]) -> Figure:
    figure = Figure((9.5, 2.4))
    logged = {name for entry in log for name in entry}
    panels = {title: [name for name in names if name in logged] for title, names in _CURVES.items()}
    panels = {title: names for title, names in panels.items() if names}
    ends = {entry["phase"]: entry["seconds"] for entry in log}
    for axes, (title, names) in zip(figure.subplots(1, max(3, len(panels))), panels.items(), strict=False):
        for name, colour in zip(names, _COLOURS, strict=False):
            points = [(entry["seconds"], entry[name]) for entry in log if name in entry]
            axes.plot(
                *zip(*points, strict=True),
                color=colour,
                label=name,
                linewidth=1,
                marker="." * (len(points) < 50),
            )
        spans = [
            axes.axvspan(start, end, color=colour, alpha=0.13, linewidth=0)
            for (start, end), colour in zip(
                itertools.pairwise([0, *ends.values()]), _COLOURS[::-1], strict=False
            )
        ]
        axes.set(title=title, xlabel="Seconds of training")
        axes.legend(fontsize=7)
    for axes in figure.axes[len(panels) :]:
        axes.set_visible(False)
    if panels:
        figure.legend(spans, ends, title="Phase", loc="outside right upper")
    return figure


def trace(numbers: Results) -> Figure:
    figure = Figure((9.5, 3.6))
    space, approach = figure.subplots(1, 2, width_ratios=[3, 2])
    space.plot(
        *np.transpose(numbers["real"]), ".", color="#999999", markersize=4, label="Whole real sentences"
    )
    for number, path in enumerate(numbers["paths"]):
        label = "Samples, token by token" if number == 0 else None
        space.plot(
            *np.transpose(path),
            color=_COLOURS[1],
            alpha=0.5,
            linewidth=0.8,
            marker="o",
            markevery=[-1],
            label=label,
        )
    space.plot(
        *np.transpose(numbers["mean_path"]), ".-", color=_COLOURS[0], linewidth=2, label="The mean sample"
    )
    space.annotate("start", numbers["mean_path"][0], (4, 6), textcoords="offset points")
    space.set(xlabel="First principal component", ylabel="Second")
    space.legend(fontsize=8)
    approach.plot(numbers["distances"], ".-", color=_COLOURS[0], label="Samples")
    approach.axhline(numbers["real_distance"], color="#777777", linestyle="--", label="Other real sentences")
    approach.set(xlabel="Tokens written", ylabel="Distance to the nearest real sentence")
    approach.xaxis.get_major_locator().set_params(integer=True)
    approach.legend(fontsize=8)
    return figure


def code_map(numbers: Results) -> Figure:
    figure = Figure((6.5, 4.2))
    axes = figure.subplots()
    for name, marker, colour in [("real", "o", "#777777"), ("generated", "x", _COLOURS[0])]:
        axes.plot(
            *np.transpose(numbers[name]), marker, color=colour, markersize=3, alpha=0.6, label=name.title()
        )
    axes.set(xlabel="First principal component", ylabel="Second")
    axes.legend(fontsize=8)
    return figure
