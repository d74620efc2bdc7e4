"""Makes a pretrained model of a finished recipe run: 8-bit weights, scored again as stored, and a card.

python tools/ship.py RUN_FOLDER
"""

import json
import sys
from pathlib import Path
from typing import Any

import zoo
from zoo.files import write_json, write_text
from zoo.metrics.scores import Reference
from zoo.models.loading import MODEL_FILE
from zoo.models.scoring import score_model
from zoo.training.display import duration
from zoo.training.folder import RunFolder

EXPORTED = Path(__file__).resolve().parent.parent / "exported"
ROWS = {
    **{f"bleu_{order}": f"BLEU-{order}" for order in (2, 3, 4, 5)},
    **{f"self_bleu_{order}": f"Self-BLEU-{order}" for order in (2, 3, 4, 5)},
    "unique": "Unique",
    "copied": "Copied",
    "nll": "Held-out NLL",
}


def ship(run: RunFolder) -> Path:
    results, settings = (json.loads(path.read_bytes()) for path in (run.metrics, run.settings))
    family, corpus = results["family"], zoo.load_corpus(results["data"])
    folder = EXPORTED / f"{family}-{corpus.name}"
    zoo.load(run.model).save(folder / MODEL_FILE, int8=True)
    stored = zoo.load(folder)
    card = {
        "name": folder.name,
        "command": f"python recipes/{family}_{corpus.name}.py --preset {results['preset']} --seed {results['seed']}",
        "terms": corpus.terms,
        **results,
        "scores_in_float32": results["scores"],
        "scores": score_model(stored, Reference.of(corpus)),
        "samples": stored.generate(8, seed=0),
        "settings": settings["settings"],
        "versions": settings["versions"],
    }
    write_json(folder / "card.json", card)
    write_text(folder / "README.md", describe(card))
    return folder


def describe(card: dict[str, Any]) -> str:
    seconds, protocol = card["seconds"], card["scores"]["protocol"]
    columns = {"As shipped (8-bit)": card["scores"]}
    for heading, scores in {
        "Before the game": card.get("before"),
        "After" if "before" in card else "Float32": card,
    }.items():
        if scores:
            columns[heading] = scores.get("scores_in_float32", scores["scores"])
            if "scores_at_temperature_1" in scores:
                columns[f"{heading}, at 1"] = scores["scores_at_temperature_1"]
    table = [
        ["", *columns],
        ["---"] * (len(columns) + 1),
        ["Temperature", *(f"{scores['protocol']['temperature']:.3f}" for scores in columns.values())],
        *([label, *(f"{scores[name]:.3f}" for scores in columns.values())] for name, label in ROWS.items()),
    ]
    phases = ", ".join(f"{name} {value:.0f} s" for name, value in seconds.items() if name != "total")
    parts = [
        f"# {card['name']}",
        f"    zoo generate {card['name']}",
        f"- **Command:** `{card['command']}`\n"
        f"- **Time:** {duration(seconds['total'])} on {card['device']}, with scoring and export ({phases}).\n"
        f"- **Data:** {card['terms']}\n"
        "- **Terms of the weights:** MIT. Credit the data as above.",
        "## Scores",
        f"{protocol['samples']:,} samples against {protocol['references']:,} references from {protocol['reference']}, "
        "under the [protocol](../../docs/results.md#protocol). `card.json` has every figure and setting.",
        "\n".join(f"| {' | '.join(row)} |" for row in table),
    ]
    if moved := card.get("movement"):
        parts += [
            "## What the adversarial phase did",
            f"It took {seconds['adversarial'] / seconds['total']:.0%} of the run. At temperature 1 the generator's KL "
            f"divergence from its start is {moved['kl_from_start']:.2f} ± {moved['kl_error']:.2f} nats a sample.\n"
            f"The discriminator that the phase began with scored its samples {moved['start_critic_before']:.4f} before "
            f"and {moved['start_critic_after']:.4f} after (standard error of the gain {moved['start_critic_gain_error']:.4f}).",
        ]
    parts += ["## The first samples of seed 0", "\n".join(f"    {sample}" for sample in card["samples"])]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    print(ship(RunFolder(Path(sys.argv[1]))))
