"""Metrics of vectors, whatever made them. A set of vectors is `[n, width]`."""

from collections.abc import Sequence

import numpy as np


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


def frechet_distance(ours: np.ndarray, theirs: np.ndarray) -> float:
    """`|m1 - m2|^2 + tr(C1 + C2 - 2 (C1 C2)^(1/2))` between Gaussians fitted to each set.

    With `C = R^T R`, the last trace is the sum of the singular values of `R1 R2^T`, which stays
    real and exact when a collapsed set makes its covariance singular.
    """
    sets = [np.asarray(vectors, np.float64) for vectors in (ours, theirs)]
    first, second = (np.linalg.qr((x - x.mean(axis=0)) / (len(x) - 1) ** 0.5).R for x in sets)
    traces = np.sum(first**2) + np.sum(second**2) - 2 * np.linalg.norm(first @ second.T, "nuc")
    return max(float(np.sum((sets[0].mean(axis=0) - sets[1].mean(axis=0)) ** 2) + traces), 0.0)


def kernel_density_nll(ours: np.ndarray, theirs: np.ndarray) -> float:
    """`-mean log` density of our vectors under Gaussian kernels on theirs (Zhang et al. 2017).

    The kernels' variance is the median squared distance between two of their vectors.
    """
    variance = np.median(_squared_distances(theirs, theirs)[np.triu_indices(len(theirs), 1)]) + 1e-12
    log_kernels = -_squared_distances(ours, theirs) / (2 * variance)
    log_densities = np.logaddexp.reduce(log_kernels, axis=1) - np.log(len(theirs))
    return float(ours.shape[1] / 2 * np.log(2 * np.pi * variance) - log_densities.mean())


def _squared_distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    a, b = a.astype(np.float64), b.astype(np.float64)
    return np.maximum(np.sum(a**2, axis=1)[:, None] + np.sum(b**2, axis=1) - 2 * a @ b.T, 0)


def bert_score(ours: Sequence[np.ndarray], theirs: Sequence[np.ndarray]) -> float:
    """The mean BERTScore F1 (Zhang et al. 2020) of each sample with the reference that suits it best.

    Each text is the vectors of its tokens. An empty sample scores 0.
    """
    theirs = [tokens for tokens in theirs if len(tokens)]
    lengths = np.array([len(tokens) for tokens in theirs])
    starts, references = np.cumsum(lengths) - lengths, unit(np.concatenate(theirs))

    def best(tokens: np.ndarray) -> float:
        cosines = unit(tokens) @ references.T
        precision = np.maximum.reduceat(cosines, starts, axis=1).mean(axis=0).clip(0)
        recall = (np.add.reduceat(cosines.max(axis=0), starts) / lengths).clip(0)
        return float(np.max(2 * precision * recall / np.maximum(precision + recall, 1e-12)))

    return float(np.mean([best(tokens) if len(tokens) else 0.0 for tokens in ours]))


def embedding_similarity(ours: np.ndarray, theirs: np.ndarray) -> float:
    """EmbSim (Zhu et al. 2018): `log10 mean_i cos(W_i, W'_i)`, where W holds the cosines between words.

    With unit rows E, `W_i . W'_i = e_i E^T E' e'_i`, so no `[words, words]` matrix is formed.
    """
    a, b = unit(ours.astype(np.float64)), unit(theirs.astype(np.float64))

    def dots(x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return np.sum(x @ (x.T @ y) * y, axis=1)

    return float(np.log10(max(np.mean(dots(a, b) / np.sqrt(dots(a, a) * dots(b, b))), 1e-12)))


def content_cosine(source: np.ndarray, output: np.ndarray) -> float:
    """Between two texts' word vectors, each pooled as its mean, minimum and maximum (Fu et al. 2018)."""
    if not (len(source) and len(output)):
        return 0.0
    a, b = (unit(np.concatenate([x.mean(axis=0), x.min(axis=0), x.max(axis=0)])) for x in (source, output))
    return float(a @ b)
