"""The feature trace of Guo et al. 2018: samples in the discriminator's space, as they grow."""

from typing import Any

import numpy as np

from zoo.evaluation.code_map import main_plane
from zoo.metrics.ngrams import Sentences, some
from zoo.models.generator import TextGenerator

ROWS, _PATHS = 256, 6


def feature_trace(model: TextGenerator, texts: list[str], real: Sentences) -> dict[str, Any]:
    """Positions are on the two main axes of real text and of prefixes together; distances are in full."""
    from zoo.ops.compiling import compiled

    header, read = model.header, compiled(model.cell.prefix_features)
    count = min(ROWS, len(texts), len(real) // 2)
    samples = [header.tokenizer.split(text) for text in texts[:count]]
    lines = list(map(header.tokenizer.subdivide, some(real, 2 * count)))
    ours, theirs, others = (
        read(header.vocabulary.encode(rows, header.shape.max_length)).numpy()
        for rows in (samples, lines[::2], lines[1::2])
    )
    steps = min(int(np.quantile(list(map(len, samples)), 0.95)) + 2, ours.shape[1])
    targets = theirs[:, -1]
    cloud = np.concatenate([targets, ours[np.arange(count), np.arange(count) % steps]])
    place = main_plane(cloud)

    def distance(features: np.ndarray) -> float:
        """To the nearest real sentence, on average."""
        return float(np.linalg.norm(features[:, None] - targets, axis=2).min(axis=1).mean())

    return {
        "real": place(targets),
        "paths": [place(ours[row, : len(samples[row]) + 2]) for row in range(min(_PATHS, count))],
        "mean_path": place(ours[:, :steps].mean(axis=0)),
        "distances": [distance(ours[:, step]) for step in range(steps)],
        "real_distance": distance(others[:, -1]),
    }
