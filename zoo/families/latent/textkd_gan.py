"""TextKD-GAN. Haidar and Rezagholizadeh 2019, arXiv:1905.01976.

WGAN-GP for text, whose critic's real input is an autoencoder's softmax reconstruction of a sentence. The
critic so cannot win by spotting one-hots. The autoencoder, the teacher, trains alongside.

    soft = softmax(decoder(encoder(x)))       L_AE = |onehot(x) - soft|^2
    L_D = D(G(z)) - D(soft) + 10 GP           L_G = -D(G(z))

The decoder is teacher-forced. `encode` and `decode` are the teacher's, and samples are the generator's.
"""

from typing import Any

import keras
import tensorflow as tf
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt
from pydantic.dataclasses import dataclass

from zoo.decoding.cell import Given, Writer
from zoo.decoding.choice import Controls
from zoo.families.autoencoding import SMOKE_AUTOENCODER, AutoencoderGame, AutoencoderSettings
from zoo.families.differentiable import unpadded
from zoo.families.direct import wgan_gp
from zoo.families.schedule import Batch, Logs, Turn
from zoo.networks.autoencoder import Autoencoder, RecurrentEncoder, Sizes, lstm_decoder
from zoo.networks.critic import Body, Text
from zoo.networks.residual import ResidualBody, ResidualGenerator
from zoo.ops.noise import Noise


class Student(Autoencoder):
    """The teacher, and beside it the network that writes the samples."""

    kind = "student"
    abilities = frozenset({"code"})

    def __init__(self, sizes: Sizes, noise: int, channels: int, blocks: int, **shape: Any) -> None:
        super().__init__(sizes, noise, **shape)
        self.encoder, self.decoder = RecurrentEncoder(sizes, self.code_width), lstm_decoder(sizes, self.shape)
        self.writer = ResidualGenerator(channels, blocks, noise, **shape)

    def given(self, given: Given, noise: Noise | None = None) -> Writer:
        return super().given(given) if "code" in given else self.writer

    def drawn(self, uniform: tf.Tensor, given: Given) -> tf.Tensor:
        return self.encode(self.writer.write(uniform, Controls(0.0), None, lanes=uniform.shape[0]).ids)


@dataclass(frozen=True, kw_only=True)
class TextKDSettings(wgan_gp.WassersteinSettings, AutoencoderSettings):
    """As we recall the paper. `hidden` is the width of the teacher's decoder."""

    embedding: PositiveInt = 512
    encoder_hidden: PositiveInt = 512
    latent: PositiveInt = 512
    mle_rate: PositiveFloat = 1e-3
    mle_epochs: NonNegativeInt = 0  # of the teacher alone, before the game
    noise: PositiveInt = 128
    channels: PositiveInt = 512
    blocks: PositiveInt = 5
    critic_steps: PositiveInt = 5


COMPACT = wgan_gp.COMPACT | {
    "embedding": 32,
    "hidden": 48,
    "encoder_hidden": 48,
    "latent": 48,
    "mle_rate": 5e-3,
    "noise": 32,
    "channels": 32,
}


@keras.saving.register_keras_serializable("zoo")
class TextKDGAN(AutoencoderGame):
    family_name = "textkd-gan"
    defaults = TextKDSettings()
    presets = {
        "paper": {},
        "compact": COMPACT,
        "smoke": wgan_gp.SMOKE | SMOKE_AUTOENCODER | {"noise": 4, "channels": 8, "mle_epochs": 0},
    }
    mle_by_token = False
    logged = (*AutoencoderGame.logged, "teacher_loss")

    def soft(self, ids: tf.Tensor, noise: Noise | None = None) -> tf.Tensor:
        """`[batch, time, vocabulary]`, padding included. With `noise`, dropout is on."""
        read, history = (
            (self.seen_by_encoder(ids, noise), self.seen_by_decoder(ids, noise)) if noise else (ids, ids)
        )
        outputs = self.generator.outputs(
            self.generator.encode(read, noise), history, unpadded(ids).live, noise
        )
        return tf.nn.softmax(self.generator.decoder.words.all_logits(outputs))

    def mle_loss(self, batch: Batch, noise: Noise) -> tuple[tf.Tensor, Logs]:
        errors = tf.one_hot(batch["ids"], self.shape.vocabulary_size) - self.soft(batch["ids"], noise)
        loss = tf.reduce_mean(tf.reduce_sum(tf.square(errors), axis=2))
        return loss, {"teacher_loss": loss}

    def real_text(self, batch: Batch, noise: Noise) -> Text:
        return unpadded(tf.stop_gradient(self.soft(batch["ids"])))

    def fake_text(self, batch: Batch, noise: Noise) -> Text:
        code = noise.fork("code").normal([batch["ids"].shape[0], self.settings.noise])
        return unpadded(self.generator.writer.distributions(code))

    def game_turns(self, critic: Turn) -> list[Turn]:
        return [Turn(self.mle_step), *super().game_turns(critic)]

    def mle_updates(self, epoch_steps: int | None) -> int:
        return super().mle_updates(epoch_steps) + self.settings.iterations

    def build_generator(self) -> Student:
        return Student(self.sizes(), **self.pick("noise", "channels", "blocks"), **vars(self.shape))

    def generator_weights(self) -> list[Any]:
        return self.generator.writer.trainable_weights

    def build_body(self) -> Body:
        return ResidualBody(self.shape, self.settings.critic_hidden, self.settings.blocks)
