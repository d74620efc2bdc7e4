"""ARAE. Zhao, Kim, Zhang, Rush and LeCun, ICML 2018, arXiv:1706.04223.

An autoencoder and a GAN on its codes train together. The critic's gradient also reaches the encoder, which
so moves its codes toward those that the generator can make. A code c has length 1.

    1 x autoencoder   L_rec(c + noise)                      5 x critic      D(G(z)) - D(c) + GP
    1 x encoder       0.1 D(c)                              1 x generator   -D(G(z))

Departures: the generator has layer norm for batch norm, and its codes have length 1 too. The critic has no
norm, since the penalty is on each sample. The code also sets the decoder's first state. The encoder's step
has its own SGD, since under Adam its weight would count for nothing. Attribute arithmetic acts on c, so that
it applies to real sentences, where the authors' acts on z.
"""

import itertools
from collections.abc import Sequence
from typing import ClassVar

import keras
import tensorflow as tf
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from pydantic.dataclasses import dataclass

from zoo.decoding.cell import Given
from zoo.families.autoencoding import SMOKE_CODE_GAME, CodeGame, CodeGameSettings
from zoo.families.base import Roles
from zoo.families.differentiable import unpadded
from zoo.families.schedule import Batch, Logs, Turn
from zoo.families.settings import Weight
from zoo.families.updates import minimize
from zoo.networks.autoencoder import Autoencoder, Sizes, plain_pair
from zoo.networks.critic import Body, Text
from zoo.networks.layers import Dense, LayerNorm, normal, unit
from zoo.ops.noise import Noise


class Perceptron(keras.layers.Layer):
    def __init__(self, *widths: int) -> None:
        super().__init__()
        self.dense = [Dense(*pair) for pair in itertools.pairwise(widths)]
        self.norms = [LayerNorm(width) for width in widths[1:-1]]
        self.built = True

    def apply(self, values: tf.Tensor) -> tf.Tensor:
        for dense, norm in zip(self.dense, self.norms, strict=False):
            values = tf.nn.relu(norm.apply(dense.apply(values)))
        return self.dense[-1].apply(values)


class SphericalAutoencoder(Autoencoder):
    kind = "arae"
    spherical = True

    def __init__(self, sizes: Sizes, noise: int, code_hidden: int, code_layers: int, **shape: int) -> None:
        super().__init__(sizes, noise, **shape)
        self.encoder, self.decoder = plain_pair(sizes, self.shape)
        self.prior = Perceptron(noise, *[code_hidden] * code_layers, self.code_width)

    def full_code(self, uniform: tf.Tensor, given: Given) -> tf.Tensor:
        return unit(self.prior.apply(self.code(uniform)))


class LeakyBody(Body):
    def __init__(self, latent: int, hidden: int, layers: int) -> None:
        super().__init__()
        self.size, self.embedding = hidden, self.add_weight((latent, hidden), normal(0.3))
        self.shift = self.add_weight((hidden,), "zeros")
        self.dense = [Dense(hidden, hidden, gain=2) for _ in range(layers - 1)]
        self.built = True

    def read(self, embedded: Text) -> tf.Tensor:
        values = tf.nn.leaky_relu(embedded.tokens[:, 0] + self.shift, 0.2)
        for dense in self.dense:
            values = tf.nn.leaky_relu(dense.apply(values), 0.2)
        return values


@dataclass(frozen=True, kw_only=True)
class ARAESettings(CodeGameSettings):
    """From the authors' code for SNLI."""

    embedding: PositiveInt = 300
    hidden: PositiveInt = 300
    encoder_hidden: PositiveInt = 300
    latent: PositiveInt = 300
    code_hidden: PositiveInt = 300
    code_noise: NonNegativeFloat = 0.05  # its deviation in each entry of a code,
    code_noise_decay: Weight = 0.9995  # which is multiplied by this every 100 updates
    encoder_weight: NonNegativeFloat = 0.1  # of the critic's gradient; the encoder follows it at a rate of 1
    sgd: bool = True
    mle_rate: PositiveFloat = 1.0
    mle_epochs: NonNegativeInt = 0  # of the autoencoder alone, before the game
    clip_norm: NonNegativeFloat = 1.0
    penalty: NonNegativeFloat = 1.0
    critic_steps: PositiveInt = 5
    iterations: NonNegativeInt = 150_000  # about 15 epochs


COMPACT = {
    "hidden": 128,
    "tied": True,
    "keyed": True,
    "latent": 192,
    "noise": 32,
    "code_hidden": 256,
    "code_noise": 0.075,
    "encoder_weight": 0.01,
    "denoising": 0.01,
    "dropout": 0.15,
    "sgd": False,
    "mle_rate": 0.01,
    "weight_decay": 0.05,
    "one_cycle": True,
    "generator_rate": 1e-3,
    "critic_rate": 1e-3,
    "beta_2": 0.9,
    "critic_steps": 3,
    "mle_epochs": 3,
    "iterations": 1200,
}


@keras.saving.register_keras_serializable("zoo")
class ARAE(CodeGame):
    family_name = "arae"
    defaults = ARAESettings()
    presets = {"paper": {}, "compact": COMPACT, "smoke": SMOKE_CODE_GAME}
    logged: ClassVar[Sequence[str]] = (*CodeGame.logged, "reconstruction_nll")
    cell = SphericalAutoencoder

    def mle_loss(self, batch: Batch, noise: Noise) -> tuple[tf.Tensor, Logs]:
        ids, settings = batch["ids"], self.settings
        code = self.generator.encode(self.seen_by_encoder(ids, noise), noise)
        spread = settings.code_noise * settings.code_noise_decay ** tf.cast(noise.step // 100, tf.float32)
        return self.reconstruction_loss(code + spread * noise.fork("code").normal(code.shape), ids, noise)

    def encoder_step(self, batch: Batch) -> Logs:
        def objective() -> tuple[tf.Tensor, Logs]:
            scores = self.discriminator.logits(unpadded(self.generator.encode(batch["ids"])[:, None]))
            return self.settings.encoder_weight * tf.reduce_mean(scores), {}

        return minimize(objective, self.learners["encoder"])

    def game_turns(self, critic: Turn) -> list[Turn]:
        critic, generator = super().game_turns(critic)
        return [Turn(self.mle_step), critic, Turn(self.encoder_step), generator]

    def mle_updates(self, epoch_steps: int | None) -> int:
        return super().mle_updates(epoch_steps) + self.settings.iterations

    def build_body(self) -> Body:
        return LeakyBody(*self.pick("latent", "code_hidden", "code_layers").values())

    def roles(self, epoch_steps: int | None) -> Roles:
        return super().roles(epoch_steps) | {"encoder": (self.generator.encoder_weights, self.descent(1.0))}
