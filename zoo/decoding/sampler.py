"""A cell behind NumPy arrays of any batch size, each padded to one of a few compiled shapes."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from zoo.decoding.cell import Given, StepCell
from zoo.decoding.choice import Controls
from zoo.decoding.loop import lanes_for
from zoo.ops.compiling import compiled

_SAMPLED_AT_ONCE = (16, 4096)
_CODED_AT_ONCE = (16, 512)  # each row has a first state of its own, which may be large
_SCORED_AT_ONCE = (256,)


class CellSampler:
    """It reads the cell's weights at each call, so it follows a model that is still training.

    `given` has a row for each sample, of every condition that the cell takes.
    """

    def __init__(self, cell: StepCell) -> None:
        self.cell = cell

        def write(count: Any, noise: Any, prompt: Any, given: Given, controls: Controls) -> Any:
            return cell.respond(noise, controls, prompt, given, count=count, lanes=lanes_for(noise.shape[0]))[
                :2
            ]

        def score_tempered(count: Any, ids: Any, given: Given, temperature: Any) -> tf.Tensor:
            cooled, lanes = cell.given(given).tempered(temperature), lanes_for(ids.shape[0])
            return cooled.write(tf.zeros(ids.shape), Controls(), ids, count=count, lanes=lanes).log_probs

        self._sample = compiled(lambda *inputs: write(*inputs)[0])
        self._write = compiled(write)
        self._score_tempered = compiled(score_tempered)
        self._score = compiled(lambda ids, given: cell.given(given).log_probs(ids))
        self._methods = functools.cache(lambda name: compiled(getattr(cell, name)))

    def sample(self, noise: np.ndarray, prompt: np.ndarray, *controls: Any, **given: Any) -> np.ndarray:
        """Ids from `noise` `[n, noise_size]` and `prompt` `[n, max_length]`, under the three `Controls`."""
        return self._decode(self._sample, noise, prompt, given, controls)

    def run(self, noise: np.ndarray, prompt: np.ndarray, *controls: Any, **given: Any) -> Any:
        """Those ids and their log-probabilities, as an export returns them."""
        return self._decode(self._write, noise, prompt, given, controls)

    def _decode(self, function: Any, noise: np.ndarray, prompt: np.ndarray, given: Given, values: Any) -> Any:
        controls = Controls(*map(tf.constant, values, (tf.float32, tf.int32, tf.float32)))
        if function is self._sample and values[1:] == (0, 1):  # a smaller program, which compiles sooner
            controls = Controls(controls.temperature)
        sizes = _CODED_AT_ONCE if self.cell.code_noise or given else _SAMPLED_AT_ONCE
        return _in_blocks(lambda *block: function(*block, controls), sizes, noise, prompt, given)

    def log_probs(self, ids: np.ndarray, temperature: float = 1.0, **given: Any) -> np.ndarray:
        """`[n, max_length]`, zero after the end."""
        if temperature == 1:
            return in_blocks(self._score, ids, given)
        cooling = tf.constant(temperature, tf.float32)
        return _in_blocks(lambda *block: self._score_tempered(*block, cooling), _SCORED_AT_ONCE, ids, given)

    def encode(self, ids: np.ndarray) -> np.ndarray:
        return self.apply("encode", ids, sizes=_CODED_AT_ONCE)

    def apply(self, method: str, *arrays: Any, sizes: tuple[int, ...] = _SCORED_AT_ONCE, **fixed: Any) -> Any:
        """A method of the cell that treats the rows of its `arrays` one by one."""
        return in_blocks(functools.partial(self._methods(method), **fixed), *arrays, sizes=sizes)


def in_blocks(function: Callable[..., Any], *arrays: Any, sizes: tuple[int, ...] = _SCORED_AT_ONCE) -> Any:
    """`function` of any number of rows, padded to blocks of one of these sizes."""
    return _in_blocks(lambda _, *block: function(*block), sizes, *arrays)


def _in_blocks(function: Callable[..., Any], sizes: tuple[int, ...], *arrays: Any) -> Any:
    total = len(tf.nest.flatten(arrays)[0])
    size = sizes[0] if total <= 8 * sizes[0] else sizes[-1]

    def block(first: int) -> Any:
        count = min(size, total - first)
        rows = np.minimum(np.arange(first, first + size), total - 1)
        result = function(tf.constant(count), *tf.nest.map_structure(lambda array: array[rows], arrays))
        return tf.nest.map_structure(lambda values: values.numpy()[:count], result)

    return tf.nest.map_structure(lambda *parts: np.concatenate(parts), *map(block, range(0, total, size)))
