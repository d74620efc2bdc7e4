"""QuGAN. Sun, Chen, Xia and Zhao, IEEE Access 7, 2019.

SeqGAN with a quasi-recurrent generator (Bradbury et al. 2017), whose gates are causal convolutions, so that
only an elementwise sum runs through time. Its search is cheaper, and its rewards are centred.

    z, f, o = tanh, sigmoid, sigmoid of the convolution       c_t = f c_(t-1) + (1 - f) z       h_t = o c_t

Only a survey's account was at hand. We roll out after every `stride`-th token, and subtract the batch's
mean value: both are guesses. The paper's last step, in which BERT mends the text, is `zoo.repair`.
"""

from collections.abc import Sequence
from typing import Annotated, Any

import keras
import tensorflow as tf
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt
from pydantic.dataclasses import dataclass

from zoo.decoding.cell import Given, StepCell
from zoo.families.adversarial import AdversarialSettings, presets_with
from zoo.families.policy.seqgan import SeqGAN
from zoo.families.schedule import Batch
from zoo.losses.policy import mean_of_others
from zoo.networks.layers import Dense, Words, affine
from zoo.networks.lstm import Stacked
from zoo.ops.noise import Noise
from zoo.ops.packing import map_live
from zoo.ops.sequences import Nest, scan, shift_right


class QRNN(keras.layers.Layer):
    """Its state is `(h, c, the last width - 1 inputs side by side)`."""

    def __init__(self, inputs: int, units: int, width: int) -> None:
        super().__init__()
        self.inputs, self.units, self.width = inputs, units, width
        self.gates = Dense(width * inputs, 3 * units, gain=4)
        self.built = True

    def zero_state(self, batch_size: int | tf.Tensor) -> Nest:
        return tuple(
            tf.zeros([batch_size, size]) for size in (*[self.units] * 2, (self.width - 1) * self.inputs)
        )

    def pool(self, memory: tf.Tensor, gates: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        candidate, keep, show = tf.split(gates, 3, axis=1)
        memory = tf.sigmoid(keep) * memory + tf.sigmoid(-keep) * tf.tanh(candidate)
        return memory, tf.sigmoid(show) * memory

    def step(self, state: Nest, inputs: tf.Tensor) -> Nest:
        window = tf.concat([state[2], inputs], axis=1)
        memory, output = self.pool(state[1], self.gates.apply(window))
        return output, memory, window[:, self.inputs :]

    def unroll(self, inputs: tf.Tensor, live: tf.Tensor) -> tf.Tensor:
        windows = tf.concat([shift_right(inputs, lag) for lag in reversed(range(self.width))], axis=2)
        gates = map_live(affine, [windows], live, self.gates.weights)
        return scan(
            lambda memory, own, _: self.pool(memory, own), self.zero_state(live.shape[0])[1], gates, live
        )


class QRNNGenerator(Stacked):
    kind = "qrnn"

    def __init__(
        self, embedding: int, hidden: int, tied: bool, dropout: float, layers: int, width: int, **shape: Any
    ) -> None:
        super().__init__(**shape)
        self.dropout = dropout
        self.words = Words(self.shape, embedding, hidden, tied)
        self.qrnns = [QRNN(hidden if number else embedding, hidden, width) for number in range(layers)]

    @property
    def stack(self) -> Sequence[Any]:
        return self.qrnns


@dataclass(frozen=True, kw_only=True)
class QuGANSettings(AdversarialSettings):
    embedding: PositiveInt = 256
    hidden: PositiveInt = 256
    layers: PositiveInt = 2
    width: Annotated[int, Field(ge=2)] = 2  # of the convolutions
    mle_epochs: NonNegativeInt = 30
    mle_rate: PositiveFloat = 1e-3
    generator_rate: PositiveFloat = 1e-4
    stride: PositiveInt = 2


@keras.saving.register_keras_serializable("zoo")
class QuGAN(SeqGAN):
    family_name = "qugan"
    defaults = QuGANSettings()
    presets = presets_with({"baseline": False, "iterations": 150}, {"mle_rate": 0.01})
    unfit = {**SeqGAN.unfit, "baseline": "it always subtracts the batch's mean"}
    settings: QuGANSettings

    def values(self, ids: tf.Tensor, batch: Batch, given: Given, noise: Noise) -> tf.Tensor:
        """A token takes the value of the first rollout that starts after it."""
        stride = self.settings.stride
        return tf.repeat(self.roll_out(ids, self.reward, noise, stride), stride, axis=1)[:, : ids.shape[1]]

    def advantages(self, ids: tf.Tensor, values: tf.Tensor, log_probs: tf.Tensor) -> tf.Tensor:
        return values - mean_of_others(values, tf.ones_like(values, tf.bool))

    def build_generator(self) -> StepCell:
        return QRNNGenerator(**vars(self.shape), **self.sizes(), **self.pick("layers", "width"))
