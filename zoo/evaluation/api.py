"""`zoo.evaluate` and `zoo.evaluate_samples`: every metric, for a model or for any text."""

from collections.abc import Sequence

from zoo.data.corpus import refuse_long
from zoo.data.own import Columns
from zoo.data.tokenizers import get_tokenizer
from zoo.errors import ZooError
from zoo.evaluation.encoder import ENCODER_METRICS
from zoo.evaluation.inputs import Lines, find_reference, read_samples, reference_for, require_table
from zoo.evaluation.language_model import LANGUAGE_METRICS
from zoo.evaluation.sentiment import SENTIMENT_METRICS
from zoo.evaluation.word_vectors import VECTOR_METRICS
from zoo.files import PathLike
from zoo.metrics.alarms import alarms, mismatch
from zoo.metrics.trial import Scores, Tagger, Trial, choose_metrics, run_metrics
from zoo.models.generator import TextGenerator
from zoo.models.loading import load
from zoo.models.scoring import MODEL_METRICS, score_model

# In the order that they run: those that can fail on a user's input come before those that train for long.
METRICS = {**MODEL_METRICS, **ENCODER_METRICS, **SENTIMENT_METRICS, **VECTOR_METRICS, **LANGUAGE_METRICS}


def evaluate(
    model: TextGenerator | PathLike,
    reference: PathLike | None = None,
    *,
    training: PathLike | None = None,
    metrics: Sequence[str] | None = None,
    n: int = 10_000,
    seed: int = 0,
    temperature: float | None = None,
    tagger: Tagger | None = None,
    encoder: str | None = None,
    tokenizer: str | None = None,
    encoding: str = "utf-8",
    text_column: str | None = None,
    label_column: str | None = None,
    source_column: str | None = None,
) -> Scores:
    """Scores `n` samples of a model. The reference defaults to the named set that it was trained on."""
    if n < 1:
        raise ZooError(f"At least one sample is needed, not {n}.")
    generator = model if isinstance(model, TextGenerator) else load(model)
    own = generator.header.tokenizer.whole.name
    if tokenizer and get_tokenizer(tokenizer).name != own:
        raise ZooError(f"This model splits text by {own}, so it cannot be scored by {tokenizer}.")
    columns = Columns(text_column, label_column, source_column)
    require_table(columns, reference, training)
    trial = Trial(
        reference_for(generator, reference, training, encoding, columns), tagger=tagger, encoder=encoder
    )
    return score_model(
        generator, trial, n, metrics=metrics, table=METRICS, temperature=temperature, seed=seed
    )


def evaluate_samples(
    samples: Lines,
    reference: PathLike | None = None,
    *,
    training: PathLike | None = None,
    metrics: Sequence[str] | None = None,
    labels: Lines | None = None,
    sources: Lines | None = None,
    training_labels: PathLike | None = None,
    tagger: Tagger | None = None,
    encoder: str | None = None,
    tokenizer: str | None = None,
    encoding: str = "utf-8",
    text_column: str | None = None,
    label_column: str | None = None,
    source_column: str | None = None,
) -> Scores:
    """Scores a file of samples, whose blank lines are skipped and counted, or a list of them.

    `labels` and `sources` go line for line with the samples. A table of samples may hold them in its columns.
    """
    named = Columns(text_column, label_column, source_column)
    require_table(named, samples, reference, training)
    columns, skipped = read_samples(samples, encoding, labels, sources, named)
    if not columns[0]:
        raise ZooError("There are no samples to score.")
    split_by = get_tokenizer(tokenizer) if tokenizer else None
    against = find_reference(reference, training, split_by, encoding, training_labels, named)
    trial = Trial(against, columns[0], columns[1], columns[2], tagger, encoder)
    chosen = choose_metrics(METRICS, metrics, trial, len(trial.texts))
    inspect_samples(trial, "The samples", skipped, insist=tokenizer is not None)
    return run_metrics(chosen, trial)


def inspect_samples(trial: Trial, what: str, blank: int, insist: bool) -> None:
    """Text from elsewhere may be split another way. That is refused, or warned of if the user insists."""
    for number, tokens in enumerate(trial.samples, 1):
        refuse_long(tokens, f"{what}, sample {number}")
    trial.protocol["blank_lines_skipped"] = blank
    if blank:
        trial.warn(f"Blank lines skipped: {blank:,}. If they are empty samples, these scores are too kind.")
    if why := mismatch(trial):
        fault = f"{what} seem to be tokenized unlike {trial.reference.name}: {why}."
        if not insist:
            name = trial.reference.tokenizer.name
            raise ZooError(
                f"{fault}\nGive them as plain text, or score them as they are with --tokenizer {name}."
            )
        trial.warn(fault)
    for alarm in alarms(trial):
        trial.warn(alarm)
