"""The sampler that both exports hold: the decode loop, for any batch size."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

import tensorflow as tf

from zoo.data.vocabulary import END, FREE
from zoo.decoding.cell import StepCell
from zoo.decoding.choice import Controls
from zoo.export.header import Header


def input_signature(header: Header) -> list[tf.TensorSpec]:
    return [
        tf.TensorSpec([None, header.noise_size], tf.float32, "noise"),
        tf.TensorSpec([], tf.float32, "temperature"),
        tf.TensorSpec([], tf.int32, "top_k"),
        tf.TensorSpec([], tf.float32, "top_p"),
        tf.TensorSpec([None, None], tf.int32, "prompt"),
        *[tf.TensorSpec([None] * (1 + (name != "label")), tf.int32, name) for name in header.conditions],
    ]


def function_of(body: Callable[..., Any], specs: list[tf.TensorSpec], defaults: Mapping[str, Any]) -> Any:
    """A `tf.function` whose arguments are named as the `specs` are. `body` gets them as keywords."""
    kind, empty = inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.empty
    signature = inspect.Signature(
        [inspect.Parameter(spec.name, kind, default=defaults.get(spec.name, empty)) for spec in specs]
    )

    def function(*values: Any, **named: Any) -> Any:
        return body(**signature.bind(*values, **named).arguments)

    function.__signature__ = signature  # type: ignore[attr-defined]
    return tf.function(function, input_signature=specs, autograph=False)


def sampler_of(cell: StepCell, header: Header) -> Any:
    """A `tf.function` of those inputs. `prompt` and each condition have as many rows as `noise`, or one."""

    def from_noise(noise: Any, temperature: Any, top_k: Any, top_p: Any, prompt: Any, **given: Any) -> Any:
        each = tf.zeros_like(noise[:, 0], tf.int32)

        def fit(ids: tf.Tensor, width: int, padding: int) -> tf.Tensor:
            padded = tf.pad(ids - padding, [[0, 0], [0, width]])[:, :width] + padding + each[:, None]
            return tf.reshape(padded, [-1, width])

        given = {
            name: values + each if name == "label" else fit(values, header.width(name), END)
            for name, values in given.items()
        }
        forced = fit(prompt, header.shape.max_length, FREE)
        ids, log_probs, _ = cell.respond(noise, Controls(temperature, top_k, top_p), forced, given)
        lengths = tf.reduce_sum(tf.cast(ids > END, tf.int32), axis=1)
        return {"ids": ids, "lengths": lengths, "log_probs": log_probs}

    return function_of(from_noise, input_signature(header), {})
