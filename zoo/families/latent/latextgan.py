"""LaTextGAN. Donahue and Rumshisky 2018, arXiv:1810.06640.

An autoencoder is trained and frozen, and then WGAN-GP learns its codes. Both players are stacks of residual
layers. Text is the greedy decoding of a generated code.

    stage 1: L_rec, with dropout on the code
    stage 2: L_D = D(G(z)) - D(c) + 10 GP       L_G = -D(G(z))

The corpus is encoded once as the second stage begins, so that stage runs no recurrent network.
"""

import dataclasses
from typing import ClassVar

import keras
import tensorflow as tf
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt
from pydantic.dataclasses import dataclass

from zoo.decoding.cell import Given
from zoo.families.autoencoding import SMOKE_CODE_GAME, CodeGame, CodeGameSettings
from zoo.families.schedule import Batch, Logs, Turn
from zoo.families.settings import Share
from zoo.networks.autoencoder import Autoencoder, Sizes, plain_pair
from zoo.networks.critic import Body, Text
from zoo.networks.layers import Dense, normal
from zoo.ops.noise import Noise, dropout


class ResidualLayers(keras.layers.Layer):
    """Each is `x + W2 relu(W1 x + b1) + b2`. Any `extra` joins `W1 x` in all of them."""

    def __init__(self, width: int, layers: int) -> None:
        super().__init__()
        self.inner = [Dense(width, width, gain=2) for _ in range(layers)]
        self.outer = [Dense(width, width, gain=1 / layers) for _ in range(layers)]
        self.built = True

    def apply(self, values: tf.Tensor, extra: tf.Tensor | float = 0.0) -> tf.Tensor:
        for inner, outer in zip(self.inner, self.outer, strict=True):
            values += outer.apply(tf.nn.relu(inner.apply(values) + extra))
        return values


class ResidualMap(keras.layers.Layer):
    def __init__(self, inputs: int, width: int, layers: int, outputs: int) -> None:
        super().__init__()
        self.first, self.last = Dense(inputs, width), Dense(width, outputs, gain=0.1)
        self.stack = ResidualLayers(width, layers)
        self.built = True

    def apply(self, values: tf.Tensor, extra: tf.Tensor | float = 0.0) -> tf.Tensor:
        return self.last.apply(self.stack.apply(self.first.apply(values), extra))


class ResidualAutoencoder(Autoencoder):
    kind = "latextgan"

    def __init__(self, sizes: Sizes, noise: int, code_hidden: int, code_layers: int, **shape: int) -> None:
        super().__init__(sizes, noise, **shape)
        self.encoder, self.decoder = plain_pair(sizes, self.shape)
        self.prior = ResidualMap(noise, code_hidden, code_layers, self.code_width)

    def full_code(self, uniform: tf.Tensor, given: Given) -> tf.Tensor:
        return self.prior.apply(self.code(uniform))


class ResidualCodeBody(Body):
    def __init__(self, latent: int, width: int, layers: int) -> None:
        super().__init__()
        self.size, self.embedding = width, self.add_weight((latent, width), normal(latent**-0.5))
        self.stack = ResidualLayers(width, layers)
        self.built = True

    def read(self, embedded: Text) -> tf.Tensor:
        return self.stack.apply(embedded.tokens[:, 0])


@dataclass(frozen=True, kw_only=True)
class LaTextGANSettings(CodeGameSettings):
    """The GAN's are from a script that seems to be the authors'; the rest as we recall the paper."""

    embedding: PositiveInt = 200
    hidden: PositiveInt = 600
    encoder_hidden: PositiveInt = 100
    latent: PositiveInt = 100
    code_dropout: Share = 0.5
    mle_rate: PositiveFloat = 5e-4
    mle_epochs: NonNegativeInt = 10
    code_layers: PositiveInt = 40
    critic_steps: PositiveInt = 10
    iterations: NonNegativeInt = 50_000  # ours


COMPACT = {
    "hidden": 128,
    "encoder_hidden": 128,
    "tied": True,
    "dropout": 0.2,
    "denoising": 0.05,
    "latent": 48,
    "code_dropout": 0.3,
    "mle_rate": 0.01,
    "weight_decay": 0.1,
    "one_cycle": True,
    "mle_epochs": 10,
    "noise": 32,
    "code_hidden": 96,
    "code_layers": 3,
    "generator_rate": 5e-4,
    "critic_rate": 5e-4,
    "beta_2": 0.9,
    "critic_steps": 5,
    "iterations": 2000,
}


@keras.saving.register_keras_serializable("zoo")
class LaTextGAN(CodeGame):
    family_name = "latextgan"
    defaults = LaTextGANSettings()
    presets = {"paper": {}, "compact": COMPACT, "smoke": SMOKE_CODE_GAME}
    cell: ClassVar[type[Autoencoder]] = ResidualAutoencoder

    def mle_loss(self, batch: Batch, noise: Noise) -> tuple[tf.Tensor, Logs]:
        return self.decoder_loss(
            self.generator.encode(self.seen_by_encoder(batch["ids"], noise), noise), batch, noise
        )

    def decoder_loss(self, code: tf.Tensor, batch: Batch, noise: Noise) -> tuple[tf.Tensor, Logs]:
        kept = dropout(code, self.settings.code_dropout, noise, "code")
        return self.reconstruction_loss(kept, batch["ids"], noise)

    def with_codes(self, batch: Batch) -> Batch:
        return {"code": self.generator.encode(batch["ids"])}

    def game_turns(self, critic: Turn) -> list[Turn]:
        return [dataclasses.replace(turn, cached=self.with_codes) for turn in super().game_turns(critic)]

    def build_body(self) -> Body:
        return ResidualCodeBody(*self.pick("latent", "code_hidden", "code_layers").values())
