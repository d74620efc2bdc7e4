"""A cell behind NumPy arrays of any batch size, each padded to one of a few compiled shapes."""

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from zoo.decoding.cell import StepCell
from zoo.decoding.choice import Controls
from zoo.decoding.loop import Decoded, decode, lanes_for
from zoo.ops.compiling import compiled
from zoo.ops.sequences import Nest

_SAMPLED_AT_ONCE = (16, 4096)
_CODED_AT_ONCE = (16, 512)  # each row has a first state of its own, which may be large
_SCORED_AT_ONCE = (256,)


class _Tempered:
    """A cell whose own distribution is another's at some temperature."""

    def __init__(self, cell: StepCell, temperature: tf.Tensor) -> None:
        self.shape, self.initial_state, self.stepper = cell.shape, cell.initial_state, cell.stepper
        self.cell, self.temperature, self.code_noise = cell, temperature, 0

    def logits(self, state: Nest, position: tf.Tensor) -> tf.Tensor:
        return self.cell.logits(state, position) / self.temperature


class CellSampler:
    """It reads the cell's weights at each call, so it follows a model that is still training."""

    def __init__(self, cell: StepCell) -> None:
        self.cell = cell

        def write(count: Any, noise: Any, prompt: Any, controls: Controls) -> Decoded:
            return decode(cell, noise, controls, prompt, count=count, lanes=lanes_for(noise.shape[0]))

        def score_tempered(count: Any, ids: Any, temperature: Any) -> tf.Tensor:
            cooled: Any = _Tempered(cell, temperature)
            return decode(
                cooled, tf.zeros(ids.shape), forced=ids, count=count, lanes=lanes_for(ids.shape[0])
            ).log_probs

        self._sample = compiled(lambda *given: write(*given).ids)
        self._score_given = compiled(lambda count, noise, ids: write(count, noise, ids, Controls()).log_probs)
        self._score_tempered = compiled(score_tempered)
        self._score = compiled(lambda count, ids: cell.log_probs(ids))

    def sample(
        self, noise: np.ndarray, prompt: np.ndarray, temperature: float, top_k: int, top_p: float
    ) -> np.ndarray:
        """Ids from `noise` `[n, noise_size]` and `prompt` `[n, max_length]`."""
        controls = Controls(
            tf.constant(temperature, tf.float32), tf.constant(top_k), tf.constant(top_p, tf.float32)
        )
        sizes = _CODED_AT_ONCE if self.cell.code_noise else _SAMPLED_AT_ONCE
        return _in_blocks(lambda *block: self._sample(*block, controls), sizes, noise, prompt)

    def log_probs_given(self, noise: np.ndarray, ids: np.ndarray) -> np.ndarray:
        """As `log_probs`, given the code that is in `noise` if the cell has one."""
        if not self.cell.code_noise:
            return self.log_probs(ids)
        return _in_blocks(self._score_given, _CODED_AT_ONCE, noise, ids)

    def log_probs(self, ids: np.ndarray, temperature: float = 1.0) -> np.ndarray:
        """`[n, max_length]`, zero after the end."""
        if temperature == 1:
            return _in_blocks(self._score, _SCORED_AT_ONCE, ids)
        cooling = tf.constant(temperature, tf.float32)
        return _in_blocks(lambda *block: self._score_tempered(*block, cooling), _SCORED_AT_ONCE, ids)


def _in_blocks(function: Callable[..., tf.Tensor], sizes: tuple[int, ...], *arrays: np.ndarray) -> np.ndarray:
    total = len(arrays[0])
    size = sizes[0] if total <= 8 * sizes[0] else sizes[-1]
    results = []
    for first in range(0, total, size):
        count = min(size, total - first)
        blocks = [np.pad(array[first : first + count], [(0, size - count), (0, 0)]) for array in arrays]
        results.append(function(tf.constant(count), *blocks).numpy()[:count])
    return np.concatenate(results)
