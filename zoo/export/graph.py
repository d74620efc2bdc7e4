"""The sampler that both exports hold: the decode loop, for any batch size."""

import tensorflow as tf

from zoo.data.vocabulary import END, FREE
from zoo.decoding.cell import StepCell
from zoo.decoding.choice import Controls
from zoo.decoding.loop import decode


def input_signature(cell: StepCell) -> list[tf.TensorSpec]:
    return [
        tf.TensorSpec([None, cell.shape.max_length], tf.float32, "noise"),
        tf.TensorSpec([], tf.float32, "temperature"),
        tf.TensorSpec([], tf.int32, "top_k"),
        tf.TensorSpec([], tf.float32, "top_p"),
        tf.TensorSpec([None, None], tf.int32, "prompt"),
    ]


def from_noise(
    cell: StepCell, noise: tf.Tensor, controls: Controls, prompt: tf.Tensor
) -> dict[str, tf.Tensor]:
    """`prompt` holds ids padded with -1: a row for each row of `noise`, or one row for all."""
    length = cell.shape.max_length
    padded = tf.pad(prompt - FREE, [[0, 0], [0, length]])[:, :length] + FREE
    ids, log_probs = decode(cell, noise, controls, padded + tf.zeros_like(noise, tf.int32))
    lengths = tf.reduce_sum(tf.cast(ids > END, tf.int32), axis=1)
    return {"ids": ids, "lengths": lengths, "log_probs": log_probs}
