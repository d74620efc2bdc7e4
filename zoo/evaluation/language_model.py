"""LM score and reverse LM score (Caccia et al. 2020): each trains an LSTM on one set and scores the other."""

import math

from zoo.data.corpus import MAX_LENGTH, Batches, Corpus, Split
from zoo.data.vocabulary import TextShape, Vocabulary
from zoo.families.registry import get_family
from zoo.metrics.ngrams import Sentences, some
from zoo.metrics.trial import REFERENCES, TRAINING, Metric, Need, Reference, Trial
from zoo.models.generator import TextGenerator
from zoo.models.scoring import held_out_nll

JUDGE = {"hidden": 128, "tied": True, "dropout": 0.3, "mle_rate": 0.01, "one_cycle": True, "mle_epochs": 8}
LINES, LEAST = 20_000, 500


def cross_entropy(trial: Trial, learned: Sentences, scored: Sentences) -> float:
    """Nats per token of `scored`, under an LSTM at the epoch that best predicts the rest of `learned`.

    The vocabulary covers both sets, so no token goes unscored: nonsense cannot hide as unknown words.
    """
    from zoo.ops.compiling import compiled
    from zoo.training.checkpoint import restore, snapshot

    learned, scored = ([line[:MAX_LENGTH] for line in some(lines, LINES)] for lines in (learned, scored))
    vocabulary = Vocabulary.of([*learned, *scored, *trial.reference.seen])
    shape = TextShape(len(vocabulary), max(map(len, [*learned, *scored])) + 1, min_length=0)
    corpus = Corpus.of("judge", trial.reference.tokenizer, Split(learned), vocabulary, shape)
    family = get_family("mle")(shape, **JUDGE)
    batches = Batches(corpus.arrays(corpus.train), family.settings.batch_size, [0])
    family.compile(epoch_steps=batches.per_epoch)
    step, judge = compiled(family.mle_step), TextGenerator.of(family, corpus)
    best = (math.inf, snapshot(family))
    for epoch in range(family.settings.mle_epochs):
        for index in range(batches.per_epoch):
            step(batches[epoch * batches.per_epoch + index])
        if (nll := held_out_nll(judge, Reference.of(corpus))) < best[0]:
            best = (nll, snapshot(family))
    restore(family, best[1])
    trial.protocol["language_model"] = JUDGE | {"most_lines": LINES}
    return held_out_nll(judge, Reference(corpus.tokenizer, held_out=scored))


LANGUAGE_METRICS = {
    "lm_score": Metric(
        lambda trial: {"lm_score": cross_entropy(trial, trial.reference.folded_training, trial.samples)},
        "nats per sample token under an LSTM trained on the real training text",
        [TRAINING, Need(lambda trial: len(trial.reference.training) >= LEAST, f"{LEAST} training lines")],
        "likelihood",
    ),
    "reverse_lm_score": Metric(
        lambda trial: {
            "reverse_lm_score": cross_entropy(trial, trial.samples, trial.reference.folded_held_out)
        },
        "nats per held-out token under an LSTM trained on the samples",
        [REFERENCES],
        "likelihood",
        least=LEAST,
    ),
}
