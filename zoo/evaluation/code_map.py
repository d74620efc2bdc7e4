"""Real and generated codes in one plane."""

from collections.abc import Callable
from typing import Any

import numpy as np

from zoo.metrics.ngrams import Sentences, some
from zoo.models.generator import TextGenerator
from zoo.models.requests import encode_lines

ROWS = 400


def main_plane(cloud: np.ndarray) -> Callable[[np.ndarray], list[Any]]:
    """From vectors to their places on the first two principal axes of `cloud`."""
    centre = cloud.mean(axis=0)
    axes = np.linalg.svd(np.pad(cloud - centre, [(0, 0), (0, 1)]), full_matrices=False)[2][:2, :-1].T
    return lambda vectors: np.round((vectors - centre).astype(float) @ axes, 3).tolist()


def code_map(model: TextGenerator, real: Sentences) -> dict[str, Any]:
    """Held-out lines as the encoder places them, and as many codes from the prior."""
    encoded = model.sampler.encode(encode_lines(model, some(real, ROWS))[0])
    noise = np.random.default_rng(0).random((len(encoded), model.header.noise_size), np.float32)
    drawn = model.sampler.apply("drawn", noise, {})
    place = main_plane(np.concatenate([encoded, drawn]))
    return {"real": place(encoded), "generated": place(drawn)}
