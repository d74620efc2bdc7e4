"""Makes a pretrained model of a finished recipe run: 8-bit weights, scored again as stored, and a card.

python tools/ship.py RUN_FOLDER
"""

import json
import sys
from pathlib import Path
from typing import Any

from record import row_of
from tables import cells, markdown

import zoo
from zoo.files import write_json, write_text
from zoo.metrics.objectives import Objective
from zoo.metrics.trial import Reference, Trial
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
    "iw_nll": "The same, importance-weighted",
    "kl": "KL, nats a text",
    "active_units": "Active units",
    "reconstruction": "Tokens reconstructed",
    "reconstructed_texts": "Whole texts reconstructed",
    "label_accuracy": "Label accuracy",
    "objective": "Objective",
    "valid": "Valid",
    "valid_distinct": "Valid and distinct",
    "filled": "Blanks given their word back",
}
SHARE_ALIKE = "CC BY-SA 4.0"  # a model may write its training lines again
CARD = """# {name}

    zoo generate {name}

- **Command:** `{command}`
- **Time:** {time} on {device}, with scoring and export ({phases}).
- **Data:** {terms}
- **Terms of the weights:** {licence}. Credit the data as above.

## Scores

{protocol[samples]:,} samples against the {protocol[references]:,} lines of {protocol[reference]}, under the
[protocol](../../docs/results.md#protocol). Held-out NLL is always at temperature 1. `card.json` has every
figure and setting.

{table}
{game}
## The first samples of seed 0

{lines}
"""
GAME = """
## What the adversarial phase did

It took {share:.0%} of the run. {effect}
"""
NO_MOVEMENT = """The model has no likelihood and its critic began untrained, so only the table shows
the effect. Before it, the codes are those of an untrained generator."""
MOVEMENT = """At temperature 1, the generator's KL divergence from its start is
{kl_from_start:.2f} ± {kl_error:.2f} nats a sample."""
GAIN = """ The discriminator that the phase began with scored its
samples {start_critic_before:.4f} before and {start_critic_after:.4f} after; the gain's standard error is
{start_critic_gain_error:.4f}."""


def ship(run: RunFolder) -> Path:
    results, settings = (json.loads(path.read_bytes()) for path in (run.metrics, run.settings))
    family, corpus = results["family"], zoo.load_corpus(results["data"])
    row = row_of(run)
    if row["changes"] or row["preset"] != "compact":
        sys.exit(
            f"{run.path} was not made by its recipe's compact preset, so its card would not reproduce it."
        )
    folder = EXPORTED / f"{family}-{corpus.name}"
    zoo.load(run.model).save(folder / MODEL_FILE, int8=True)
    stored, trial = zoo.load(folder), Trial(Reference.of(corpus))
    scores = score_model(stored, trial)
    if "objective" in results["scores"]:
        objective = Objective(settings["settings"]["reward"], None, corpus)
        scores["objective"] = float(objective.of_texts(trial.texts).mean())
    card = {
        "name": folder.name,
        "command": "python recipes/{recipe}.py --preset {preset} --seed {seed}".format(**row),
        "terms": corpus.terms,
        **results,
        "scores_in_float32": results["scores"],
        "scores": scores,
        "samples": stored.generate(8, seed=0),
        "settings": settings["settings"],
        "versions": settings["versions"],
    }
    write_json(folder / "card.json", card)
    write_text(folder / run.log.name, thinned(run.log))
    write_text(folder / "README.md", describe(card))
    return folder


def thinned(log: Path) -> str:
    """The rounds with a look at the samples, and about a hundred others of each phase, for `zoo compare`."""
    entries = [json.loads(line) for line in log.read_text(encoding="utf-8").splitlines()]
    rounds = {entry["phase"]: entry["round"] for entry in entries}
    kept = [
        {name: round(value, 4) if isinstance(value, float) else value for name, value in entry.items()}
        for entry in entries
        if "unique" in entry
        or (rounds[entry["phase"]] - entry["round"]) % -(-rounds[entry["phase"]] // 100) == 0
    ]
    return "".join(f"{json.dumps(entry)}\n" for entry in kept)


def describe(card: dict[str, Any]) -> str:
    seconds = card["seconds"]
    phases = ", ".join(f"{name} {value:.0f} s" for name, value in seconds.items() if name != "total")
    game = ""
    if "before" in card:
        moved = card.get("movement", {})
        told = MOVEMENT * ("kl_from_start" in moved) + GAIN * ("start_critic_after" in moved)
        effect = told.format(**moved).lstrip() or NO_MOVEMENT
        game = GAME.format(share=seconds["adversarial"] / seconds["total"], effect=effect)
    return CARD.format(
        **card,
        licence=f"{SHARE_ALIKE}, as the data's" if SHARE_ALIKE in card["terms"] else "MIT",
        time=duration(seconds["total"]),
        phases=phases,
        protocol=card["scores"]["protocol"],
        table=table(card),
        game=game,
        lines="\n".join(f"    {sample}" for sample in card["samples"]),
    )


def table(card: dict[str, Any]) -> str:
    stages = {"Before the game": card["before"], "After": card} if "before" in card else {"Float32": card}
    columns = {"As shipped (8-bit)": card["scores"]}
    for heading, stage in stages.items():
        columns[heading] = stage.get("scores_in_float32", stage["scores"])
        if "scores_at_temperature_1" in stage:
            columns[f"{heading}, at 1"] = stage["scores_at_temperature_1"]
    rows = [
        ["Temperature", *(f"{scores['protocol']['temperature']:.3f}" for scores in columns.values())],
        *(
            [label, *(cells([scores], [name])[0] for scores in columns.values())]
            for name, label in ROWS.items()
            if name in card["scores"]
        ),
    ]
    return markdown(["", *columns], rows).rstrip()


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    print(ship(RunFolder(Path(sys.argv[1]))))
