"""The sampler that both exports hold: the decode loop, for any batch size."""

from typing import Any

import tensorflow as tf

from zoo.data.vocabulary import END, FREE
from zoo.decoding.cell import StepCell
from zoo.decoding.choice import Controls
from zoo.decoding.loop import decode


def input_signature(cell: StepCell) -> list[tf.TensorSpec]:
    return [
        tf.TensorSpec([None, cell.noise_size], tf.float32, "noise"),
        tf.TensorSpec([], tf.float32, "temperature"),
        tf.TensorSpec([], tf.int32, "top_k"),
        tf.TensorSpec([], tf.float32, "top_p"),
        tf.TensorSpec([None, None], tf.int32, "prompt"),
        *[tf.TensorSpec([None], tf.int32, "label")] * ("label" in cell.abilities),
    ]


def sampler_of(cell: Any) -> Any:
    """A `tf.function` of those inputs. `prompt` and `label` have as many rows as `noise`, or one."""
    length = cell.shape.max_length

    def from_noise(noise: Any, temperature: Any, top_k: Any, top_p: Any, prompt: Any) -> dict[str, tf.Tensor]:
        padded = tf.pad(prompt - FREE, [[0, 0], [0, length]])[:, :length] + FREE
        forced = padded + tf.zeros_like(noise[:, :length], tf.int32)
        ids, log_probs, _ = decode(cell, noise, Controls(temperature, top_k, top_p), forced)
        lengths = tf.reduce_sum(tf.cast(ids > END, tf.int32), axis=1)
        return {"ids": ids, "lengths": lengths, "log_probs": log_probs}

    def labelled(noise: Any, temperature: Any, top_k: Any, top_p: Any, prompt: Any, label: Any) -> Any:
        return from_noise(cell.with_label(noise, label), temperature, top_k, top_p, prompt)

    chosen = labelled if "label" in cell.abilities else from_noise
    return tf.function(chosen, input_signature=input_signature(cell), autograph=False)
