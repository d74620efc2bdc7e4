"""The sampler that both exports hold: the decode loop, for any batch size."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

import tensorflow as tf

from zoo.data.vocabulary import END, FREE
from zoo.decoding.cell import StepCell
from zoo.decoding.choice import Controls
from zoo.export.header import Header


def input_signature(header: Header, decoder: bool = False) -> list[tf.TensorSpec]:
    """A `decoder` is given a code in place of the conditions, and of the noise that would make one."""
    given = {
        "label": ([None], tf.int32),
        "source": ([None, None], tf.int32),
        "keywords": ([None, None], tf.int32),
        "score": ([None], tf.float32),
        "code": ([None, header.code_width], tf.float32),
    }
    return [
        tf.TensorSpec([None, header.shape.max_length if decoder else header.noise_size], tf.float32, "noise"),
        tf.TensorSpec([], tf.float32, "temperature"),
        tf.TensorSpec([], tf.int32, "top_k"),
        tf.TensorSpec([], tf.float32, "top_p"),
        tf.TensorSpec([None, None], tf.int32, "prompt"),
        *[tf.TensorSpec(*given[name], name) for name in (["code"] if decoder else header.conditions)],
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


def _fitted(ids: tf.Tensor, width: int, padding: int) -> tf.Tensor:
    return tf.reshape(tf.pad(ids - padding, [[0, 0], [0, width]])[:, :width] + padding, [-1, width])


def sampler_of(cell: StepCell, header: Header, decoder: bool = False) -> Any:
    """A `tf.function` of those inputs. Each has a row for every sample, or one for all.

    The rows of `noise` say how many there are; for a decoder, those of `code`.
    """

    def from_noise(noise: Any, temperature: Any, top_k: Any, top_p: Any, prompt: Any, **given: Any) -> Any:
        each = tf.zeros_like(given.get("code", noise)[:, :1], tf.int32)

        def fit(name: str, values: tf.Tensor) -> tf.Tensor:
            if values.shape.rank == 1:
                return values + tf.cast(each[:, 0], values.dtype)
            if values.dtype.is_integer:
                values = _fitted(values, header.width(name), FREE if name == "prompt" else END)
            return tf.reshape(values + tf.cast(each, values.dtype), [-1, values.shape[1]])

        given, controls = (
            {name: fit(name, given[name]) for name in given},
            Controls(temperature, top_k, top_p),
        )
        ids, log_probs, _ = cell.respond(fit("noise", noise), controls, fit("prompt", prompt), given)
        lengths = tf.reduce_sum(tf.cast(ids > END, tf.int32), axis=1)
        return {"ids": ids, "lengths": lengths, "log_probs": log_probs}

    return function_of(from_noise, input_signature(header, decoder), {})


def encoder_of(cell: Any, header: Header) -> Any:
    """A `tf.function` from `ids`, padded with END, to their `code`."""
    return function_of(
        lambda ids: {"code": cell.encode(_fitted(ids, header.shape.max_length, END))},
        [tf.TensorSpec([None, None], tf.int32, "ids")],
        {},
    )
