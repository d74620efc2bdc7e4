"""A generator for each class. Each is run on its own rows alone, so many cost little more than one."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf

from zoo.data.vocabulary import END
from zoo.decoding.cell import Given, StepCell, Writer
from zoo.decoding.choice import Controls
from zoo.decoding.loop import Decoded
from zoo.networks.conditioning import ConditionalGenerator
from zoo.networks.lstm import LSTMGenerator
from zoo.ops.noise import Noise
from zoo.ops.packing import pack
from zoo.ops.sequences import rows_of, where_rows


class Mixture(StepCell):
    kind = "mixture"
    code_noise = 1

    def __init__(self, sizes: dict[str, Any], source: bool, **shape: Any) -> None:
        super().__init__(**shape)
        self.generators = [
            ConditionalGenerator("lstm", sizes, source="answer", **shape)
            if source
            else LSTMGenerator(**sizes, **shape)
            for _ in range(self.shape.classes)
        ]
        self.abilities = self.generators[0].abilities | {"label"}

    def given(self, given: Given, noise: Noise | None = None) -> Writer:
        return _Routed([functools.partial(cell.given, noise=noise) for cell in self.generators], given, self)


class _Routed(Writer):
    def __init__(self, writers: Sequence[Callable[[Given], Writer]], given: Given, whole: Writer) -> None:
        self.writers, self.given, self.shape = writers, given, whole.shape

    def log_probs(self, ids: tf.Tensor, noise: Noise | None = None) -> tf.Tensor:
        parts = []
        for label, writer in enumerate(self.writers):
            own = tf.equal(self.given["label"], label)[:, None]
            parts.append(tf.where(own, writer(self.given).log_probs(tf.where(own, ids, END), noise), 0.0))
        return tf.add_n(parts)

    def write(self, uniform: tf.Tensor, controls: Controls, forced: tf.Tensor | None, **pace: Any) -> Decoded:
        jobs, parts = rows_of(uniform), []
        for label, writer in enumerate(self.writers):
            own = tf.equal(self.given["label"], label) & (tf.range(jobs) < pace.get("count", jobs))
            order, count = pack(own, jobs)
            order = tf.minimum(order if pace.get("lanes") else order[: tf.maximum(count, 1)], jobs - 1)
            given = {name: tf.gather(values, order) for name, values in self.given.items()}
            inputs = [None if values is None else tf.gather(values, order) for values in (uniform, forced)]
            part = writer(given).write(inputs[0], controls, inputs[1], **pace | {"count": count})
            back = tf.maximum(tf.cumsum(tf.cast(own, tf.int32)) - 1, 0)
            found = [tf.gather(values, back) for values in part[:2]]
            parts.append(where_rows(own, found, list(map(tf.zeros_like, found))))
        return Decoded(*(sum(values[1:], values[0]) for values in zip(*parts, strict=True)))

    def tempered(self, temperature: tf.Tensor) -> Writer:
        cooled: Any = [
            lambda own, writer=writer: writer(own).tempered(temperature) for writer in self.writers
        ]
        return _Routed(cooled, self.given, self)
