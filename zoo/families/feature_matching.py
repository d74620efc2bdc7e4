"""What TextGAN and FM-GAN share: a generator that matches the distribution of a CNN's features.

The generator is an LSTM that turns a code into text by soft argmax, so all its variety is in the code.
It starts as the decoder of an autoencoder. Ours: the encoder's codes are standardised over the batch
and mixed with noise, so that the normal codes of the game already decode to text.
"""

import math
from typing import Any

import tensorflow as tf
from pydantic import PositiveFloat, PositiveInt
from pydantic.dataclasses import dataclass

from zoo.decoding.loop import relax
from zoo.decoding.relaxation import soft_argmax
from zoo.families.differentiable import DifferentiableGame, DifferentiableSettings
from zoo.families.game import COMPACT_CNN, SMOKE_CNN, SMOKE_GAME, CNNSettings
from zoo.families.language import LanguageFamily
from zoo.families.schedule import Batch, Logs
from zoo.families.settings import SMOKE_LSTM, LanguageSettings, Share, Temperature
from zoo.losses.likelihood import negative_log_likelihood
from zoo.networks.critic import Body, Text
from zoo.networks.layers import Dense, embed, standardize
from zoo.networks.recurrent import CodedLSTM
from zoo.ops.noise import Noise
from zoo.ops.sequences import live_mask, scored_mask


@dataclass(frozen=True, kw_only=True)
class MatchingSettings(CNNSettings, DifferentiableSettings, LanguageSettings):
    latent: PositiveInt = 128
    sharpness: PositiveFloat = 100.0  # L in softmax(L logits)
    code_noise: Share = 0.5  # ours: the deviation of the noise in a code, whose whole deviation is 1
    mle_rate: PositiveFloat = 1e-3  # ours, for the autoencoder
    temperature: Temperature = 0.0


COMPACT_MATCHING = COMPACT_CNN | {
    "hidden": 128,
    "tied": True,
    "dropout": 0.2,
    "latent": 32,
    "mle_rate": 6e-3,
    "one_cycle": True,
    "mle_epochs": 10,
    "iterations": 300,
    "generator_rate": 5e-5,
    "critic_rate": 1e-4,
}
SMOKE_MATCHING = SMOKE_LSTM | SMOKE_CNN | SMOKE_GAME | {"latent": 4}


class FeatureMatching(DifferentiableGame, LanguageFamily):
    """A subclass writes `generator_loss` and `critic_loss` on `features`."""

    unfit = {
        **dict.fromkeys(["loss", "penalty"], "its players' losses are distances between features"),
        "critics": "its generator reads the features of one discriminator",
        "keep_best": "an autoencoder's generator has no validation likelihood",
    }
    generator: CodedLSTM

    def write(self, batch: Batch, noise: Noise) -> tuple[tf.Tensor, Text]:
        """Fresh codes and their texts."""
        count, length = batch["ids"].shape
        uniform = noise.fork("code").uniform([count, self.generator.noise_size])
        written = relax(self.generator, uniform, soft_argmax(self.settings.sharpness))
        return self.generator.code(uniform[:, length:]), Text(written.rows, live_mask(written.ids))

    def features(self, real: tf.Tensor, fake: tf.Tensor | Text, noise: Noise) -> tuple[tf.Tensor, tf.Tensor]:
        """Of each side. They are bounded, as the papers' are, so scaling cannot widen a distance."""
        of_real, of_fake = (
            tf.tanh(self.critic.features_of(text, noise.fork(side), self.blur()))
            for side, text in {"real": real, "fake": fake}.items()
        )
        return of_real, of_fake

    def mle_loss(self, batch: Batch, noise: Noise) -> tuple[tf.Tensor, Logs]:
        """The autoencoder's."""
        ids, live, jitter = batch["ids"], live_mask(batch["ids"]), self.settings.code_noise
        code = self.to_code.apply(self.encoder.read(Text(embed(ids, self.encoder.embedding), live)))
        code = math.sqrt(1 - jitter**2) * standardize(code, 0) + jitter * noise.fork("code").normal(
            code.shape
        )
        log_probs = self.generator.words.log_probs(self.generator.outputs(code, ids, live, noise), ids)
        loss = negative_log_likelihood(log_probs, scored_mask(ids))
        return loss, {"reconstruction_nll": loss}

    def build_generator(self) -> CodedLSTM:
        return CodedLSTM(**self.pick("embedding", "hidden", "latent", "tied", "dropout"), **vars(self.shape))

    def build_body(self) -> Body:
        return self.settings.cnn(self.shape)

    def build_networks(self) -> None:
        super().build_networks()
        self.encoder = self.build_body()
        self.to_code = Dense(self.encoder.size, self.settings.latent)

    def mle_weights(self) -> list[Any]:
        return [*super().mle_weights(), *self.encoder.weights, *self.to_code.weights]
