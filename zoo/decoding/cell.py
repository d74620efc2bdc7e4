"""The interface that every generator offers, and its two common kinds."""

import inspect
import math
from collections.abc import Callable
from typing import Any, ClassVar

import keras
import tensorflow as tf

from zoo.data.vocabulary import TextShape
from zoo.ops.noise import Noise
from zoo.ops.sequences import Nest


class StepCell(keras.layers.Layer):
    """A generator as a state machine. A state sums up a prefix, and is a nest of batch-first tensors.

    `position` is `[batch]`: the number of tokens in each row's prefix. Rows of one batch may be at
    different positions. A cell's constructor takes plain data, which is how it is stored.
    """

    kind: ClassVar[str]  # its registered name in stored models
    abilities = frozenset({"likelihood", "prompt"})
    code_noise = 0  # how many uniform numbers a sample needs before its first token

    def __init__(self, **shape: int) -> None:
        super().__init__()
        self.shape = TextShape(**shape)
        self.built = True

    @property
    def config(self) -> dict[str, Any]:
        """The constructor's arguments, apart from the shape. Keras records them."""
        own = inspect.signature(type(self).__init__).parameters.keys() - vars(self.shape).keys()
        return {name: value for name, value in self.get_config().items() if name in own}

    @property
    def noise_size(self) -> int:
        return self.shape.max_length + self.code_noise

    def initial_state(self, batch_size: int | tf.Tensor) -> Nest:
        """The state of the empty prefix."""
        raise NotImplementedError

    def logits(self, state: Nest, position: tf.Tensor) -> tf.Tensor:
        """`[batch, vocabulary]` for the next token."""
        raise NotImplementedError

    def advance(self, state: Nest, token: tf.Tensor, position: tf.Tensor) -> Nest:
        """The state after `token` is written at `position`: ids `[batch]`, or rows on the simplex."""
        raise NotImplementedError

    def stepper(self) -> Callable[[Nest, tf.Tensor, tf.Tensor], Nest]:
        """`advance`, for a loop. A cell may first do the work that is the same at every step."""
        return self.advance

    def log_probs(self, ids: tf.Tensor, noise: Noise | None = None) -> tf.Tensor:
        """Teacher forcing: `log G(y_t | y_<t)` as `[batch, time]`, zero outside `scored_mask(ids)`.

        It equals stepping through `ids`. With `noise`, dropout is on.
        """
        raise NotImplementedError


class LanguageModel(StepCell):
    """A cell whose logits are a projection, by `words`, of one vector at each position."""

    words: Any

    def outputs(self, ids: tf.Tensor, noise: Noise | None = None) -> tf.Tensor:
        """Teacher forcing: those vectors, `[batch, time, width]`. With `noise`, dropout is on."""
        raise NotImplementedError

    def log_probs(self, ids: tf.Tensor, noise: Noise | None = None) -> tf.Tensor:
        return self.words.log_probs(self.outputs(ids, noise), ids)


class LatentCell(StepCell):
    """A cell that starts from a random code. It has no likelihood, which would sum over all codes.

    The code is made of uniform numbers, as tokens are, so an export needs no other randomness. That of
    a `conditional` cell ends in a one-hot label, which the last of the numbers chooses.
    """

    abilities = frozenset({"prompt"})

    def __init__(self, latent: int, conditional: bool, **shape: int) -> None:
        super().__init__(**shape)
        self.latent, self.classes = latent, self.shape.classes * conditional
        self.code_size, self.code_noise = latent + self.classes, latent + latent % 2 + conditional
        if conditional:
            self.abilities = self.abilities | {"label"}

    def code(self, uniform: tf.Tensor) -> tf.Tensor:
        """`[batch, code_size]` from `[batch, code_noise]`: standard normal, by Box and Muller's method."""
        half = -(-self.latent // 2)
        radius, angle = (
            tf.sqrt(-2 * tf.math.log(1 - uniform[:, :half] + 1e-30)),
            2 * math.pi * uniform[:, half : 2 * half],
        )
        normal = tf.concat([radius * tf.cos(angle), radius * tf.sin(angle)], axis=1)[:, : self.latent]
        if not self.classes:
            return normal
        label = tf.minimum(tf.cast(uniform[:, -1] * self.classes, tf.int32), self.classes - 1)
        return tf.concat([normal, tf.one_hot(label, self.classes)], axis=1)

    def start(self, code: tf.Tensor) -> Nest:
        """The state of the empty prefix."""
        raise NotImplementedError

    def with_label(self, noise: tf.Tensor, label: tf.Tensor) -> tf.Tensor:
        """The noise, changed to choose `label` `[batch or 1]` wherever that is not negative."""
        chosen = tf.where(label < 0, noise[:, -1], (tf.cast(label, tf.float32) + 0.5) / self.classes)
        return tf.concat([noise[:, :-1], chosen[:, None]], axis=1)
