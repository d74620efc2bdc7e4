"""The interface that every autoregressive generator offers."""

import inspect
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
    abilities: ClassVar[frozenset[str]] = frozenset({"likelihood", "prompt"})

    def __init__(self, vocabulary_size: int, max_length: int, min_length: int) -> None:
        super().__init__(name="generator")
        self.shape = TextShape(vocabulary_size, max_length, min_length)
        self.built = True

    @property
    def config(self) -> dict[str, Any]:
        """The constructor's arguments, apart from the shape. Keras records them."""
        own = inspect.signature(type(self).__init__).parameters.keys() - vars(self.shape).keys()
        return {name: value for name, value in self.get_config().items() if name in own}

    def initial_state(self, batch_size: int | tf.Tensor) -> Nest:
        """The state of the empty prefix."""
        raise NotImplementedError

    def logits(self, state: Nest, position: tf.Tensor) -> tf.Tensor:
        """`[batch, vocabulary]` for the next token."""
        raise NotImplementedError

    def advance(self, state: Nest, token: tf.Tensor, position: tf.Tensor) -> Nest:
        """The state after `token` `[batch]` is written at `position`."""
        raise NotImplementedError

    def log_probs(self, ids: tf.Tensor, noise: Noise | None = None) -> tf.Tensor:
        """Teacher forcing: `log G(y_t | y_<t)` as `[batch, time]`, zero outside `scored_mask(ids)`.

        It equals stepping through `ids`. With `noise`, dropout is on.
        """
        raise NotImplementedError
