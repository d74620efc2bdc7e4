"""The residual convolutional pair of Gulrajani et al. 2017: a generator and a critic's body."""

from typing import Any

import keras
import tensorflow as tf

from zoo.data.vocabulary import TextShape
from zoo.decoding.cell import LatentCell
from zoo.decoding.choice import pick
from zoo.networks.critic import Body, Text
from zoo.networks.layers import Dense, Words, normal
from zoo.networks.recurrent import at_every_position

_WIDTH = 5


class Blocks(keras.layers.Layer):
    """Each is `x + 0.3 conv(relu(conv(relu(x))))`. A label joins each convolution as constant planes."""

    def __init__(self, channels: int, blocks: int, classes: int) -> None:
        super().__init__()
        self.convolutions = [
            Dense(_WIDTH * (channels + classes), channels, gain=2) for _ in range(2 * blocks)
        ]
        self.built = True

    def apply(self, values: tf.Tensor, label: tf.Tensor | tuple[()]) -> tf.Tensor:
        length = values.shape[1]

        def convolve(dense: Dense, inputs: tf.Tensor) -> tf.Tensor:
            """As a product over stacked shifts, whose gradients a CPU computes many times faster."""
            padded = tf.pad(at_every_position(tf.nn.relu(inputs), label), [[0, 0], [_WIDTH // 2] * 2, [0, 0]])
            return dense.apply(tf.concat([padded[:, at : at + length] for at in range(_WIDTH)], axis=2))

        for first, second in zip(self.convolutions[::2], self.convolutions[1::2], strict=True):
            values += 0.3 * convolve(second, convolve(first, values))
        return values


class ResidualGenerator(LatentCell):
    """It computes every position at once. Its state is all of them, and a step only reads one out."""

    kind = "residual"
    abilities = frozenset()

    def __init__(
        self, hidden: int, blocks: int, latent: int, conditional: bool = False, **shape: Any
    ) -> None:
        super().__init__(latent, conditional, **shape)
        self.hidden = hidden
        self.spread = Dense(self.code_size, self.shape.max_length * hidden)
        self.blocks = Blocks(hidden, blocks, self.classes)
        self.words = Words(self.shape, 0, hidden, tied=False)

    def start(self, code: tf.Tensor) -> tf.Tensor:
        planes = tf.reshape(self.spread.apply(code), [-1, self.shape.max_length, self.hidden])
        return self.blocks.apply(planes, code[:, self.latent :] if self.classes else ())

    def logits(self, state: tf.Tensor, position: tf.Tensor) -> tf.Tensor:
        return self.words.logits(pick(state, position), position)

    def advance(self, state: tf.Tensor, token: tf.Tensor, position: tf.Tensor) -> tf.Tensor:
        return state

    def distributions(self, code: tf.Tensor) -> tf.Tensor:
        return tf.nn.softmax(self.words.all_logits(self.start(code)))


class ResidualBody(Body):
    """Its features are all channels at all positions, so it reads padding as text."""

    def __init__(self, shape: TextShape, channels: int, blocks: int, classes: int = 0) -> None:
        super().__init__()
        self.size = shape.max_length * channels
        self.embedding = self.add_weight(
            (shape.vocabulary_size, channels), normal(0.2)
        )  # the 1x1 convolution
        self.blocks = Blocks(channels, blocks, classes)
        self.built = True

    def read(self, embedded: Text) -> tf.Tensor:
        kept = tf.where(embedded.live[..., None], embedded.tokens, 0.0)
        return tf.reshape(self.blocks.apply(kept, embedded.label), [-1, self.size])
