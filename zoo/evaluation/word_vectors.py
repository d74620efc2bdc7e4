"""Skip-gram word vectors (Mikolov et al. 2013), and the two metrics that train them."""

import itertools
import statistics

import numpy as np

from zoo.data.vocabulary import Vocabulary
from zoo.metrics.ngrams import Sentences, some
from zoo.metrics.text import SOURCES
from zoo.metrics.trial import REFERENCES, TRAINING, Metric, Trial
from zoo.metrics.vectors import content_cosine, embedding_similarity

_PASSES, _BATCH, _SAMPLED, _RATE = 2, 128, 64, 1.0  # Texygen's, with a window of 1 and Adagrad
_LINES = 100_000


def skip_gram(sentences: Sentences, vocabulary: Vocabulary, width: int) -> np.ndarray:
    """`[len(vocabulary), width]`. The first vectors are always the same, and line order has no effect."""
    from scipy.special import softmax

    rng, size = np.random.default_rng(0), len(vocabulary)
    inputs, outputs = rng.uniform(-1, 1, (size, width)), rng.normal(0, width**-0.5, (size, width))
    squares = np.full((2, size, width), 0.1)
    rows = [vocabulary.ids(tokens) for tokens in sorted(map(tuple, sentences))]
    pairs = np.array([pair for row in rows for pair in itertools.pairwise(row)], int).reshape(-1, 2)
    pairs = np.concatenate([pairs, pairs[:, ::-1]])
    log_prior = np.log(np.log1p(1 / np.arange(1, size + 1)))  # classes are drawn log-uniformly by rank

    def adagrad(table: np.ndarray, sums: np.ndarray, ids: np.ndarray, gradients: np.ndarray) -> None:
        distinct, back = np.unique(ids, return_inverse=True)
        total = (back == np.arange(len(distinct))[:, None]) @ gradients
        sums[distinct] += total**2
        table[distinct] -= _RATE * total / np.sqrt(sums[distinct])

    for _ in range(_PASSES):
        for batch in np.split(rng.permutation(pairs), range(_BATCH, len(pairs), _BATCH)):
            words, neighbours = batch.T
            others = ((size + 1) ** rng.random(_SAMPLED)).astype(int) - 1
            own, right, wrong = inputs[words], outputs[neighbours], outputs[others]
            true_logits = np.sum(own * right, axis=1) - log_prior[neighbours]
            logits = np.where(others == neighbours[:, None], -np.inf, own @ wrong.T - log_prior[others])
            chances = softmax(np.column_stack([true_logits, logits]), axis=1)
            pull, push = (chances[:, :1] - 1) / _BATCH, chances[:, 1:] / _BATCH
            adagrad(inputs, squares[0], words, pull * right + push @ wrong)
            adagrad(outputs, squares[1], np.r_[neighbours, others], np.r_[pull * own, push.T @ own])
    return inputs


def _emb_sim(trial: Trial) -> dict[str, float]:
    """Equal numbers of lines, since more text takes the vectors further from their shared start."""
    count = min(len(trial.samples), len(trial.reference.held_out), _LINES)
    sets = [some(lines, count) for lines in (trial.samples, trial.reference.folded_held_out)]
    vocabulary = Vocabulary.of([*sets[0], *sets[1]])
    trial.protocol["emb_sim_lines"] = count
    ours, theirs = (skip_gram(lines, vocabulary, 32)[vocabulary.ids(vocabulary.tokens)] for lines in sets)
    return {"emb_sim": embedding_similarity(ours, theirs)}


def _content_cosine(trial: Trial) -> dict[str, float]:
    training, sources = some(trial.reference.folded_training, _LINES), trial.reference.split(trial.sources)
    vocabulary = Vocabulary.of([*training, *sources, *trial.samples])
    vectors = skip_gram(training, vocabulary, 100)
    pairs = zip(map(vocabulary.ids, sources), map(vocabulary.ids, trial.samples), strict=True)
    return {"content_cosine": statistics.fmean(content_cosine(vectors[a], vectors[b]) for a, b in pairs)}


VECTOR_METRICS = {
    "emb_sim": Metric(
        _emb_sim,
        "log10 mean cosine between the word-similarity matrices of two 32-dimensional skip-gram models",
        [REFERENCES],
        "embedding",
        least=500,
    ),
    "content_cosine": Metric(
        _content_cosine,
        "mean cosine with the source, pooled from 100-dimensional skip-gram vectors of the training text",
        [SOURCES, TRAINING],
        "task",
    ),
}
