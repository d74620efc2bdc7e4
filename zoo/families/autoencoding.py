"""What the latent families share: the autoencoder's settings, and the game on its codes."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

import keras
import tensorflow as tf
from pydantic import NonNegativeFloat, PositiveInt
from pydantic.dataclasses import dataclass

from zoo.data.vocabulary import END, UNKNOWN
from zoo.errors import ZooError
from zoo.families.differentiable import DifferentiableGame, DifferentiableSettings, LossName, unpadded
from zoo.families.game import SMOKE_GAME
from zoo.families.language import LanguageFamily
from zoo.families.schedule import Batch, Logs, Turn
from zoo.families.settings import SMOKE_LSTM, LanguageSettings, Share, Temperature, Weight
from zoo.losses.likelihood import negative_log_likelihood
from zoo.networks.autoencoder import Autoencoder
from zoo.networks.critic import Text
from zoo.ops.noise import Noise
from zoo.ops.sequences import scored_mask


@dataclass(frozen=True, kw_only=True)
class AutoencoderSettings(LanguageSettings):
    latent: PositiveInt = 32  # the width of a code
    encoder_hidden: PositiveInt = 32
    word_dropout: Weight = 0.0  # the share of the decoder's input tokens that are hidden from it
    denoising: Share = 0.0  # ours: the same for the encoder, which so learns to read unknown words
    sgd: bool = False  # the autoencoder learns by plain gradient descent, not Adam


SMOKE_AUTOENCODER = SMOKE_LSTM | {"encoder_hidden": 16, "latent": 8, "sgd": False, "mle_rate": 0.01}


def hide_words(ids: tf.Tensor, share: float, noise: Noise) -> tf.Tensor:
    """Each token but END becomes UNKNOWN with this chance."""
    return (
        tf.where((noise.uniform(ids.shape) < share) & tf.not_equal(ids, END), UNKNOWN, ids) if share else ids
    )


class Autoencoding(LanguageFamily):
    """Its generator is an `Autoencoder`, which the phase `mle` trains to reconstruct text."""

    generator: Any

    def sizes(self) -> dict[str, Any]:
        derived = {"shared": self.settings.tied, "inputless": self.settings.word_dropout == 1}
        return super().sizes() | self.pick("latent", "encoder_hidden") | derived

    def seen_by_encoder(self, ids: tf.Tensor, noise: Noise) -> tf.Tensor:
        return hide_words(ids, self.settings.denoising, noise.fork("denoising"))

    def seen_by_decoder(self, ids: tf.Tensor, noise: Noise) -> tf.Tensor:
        return hide_words(ids, self.settings.word_dropout, noise.fork("word dropout"))

    def reconstruction_loss(self, code: tf.Tensor, ids: tf.Tensor, noise: Noise) -> tuple[tf.Tensor, Logs]:
        log_probs = self.generator.log_probs_given(code, ids, noise, self.seen_by_decoder(ids, noise))
        loss = negative_log_likelihood(log_probs, scored_mask(ids))
        return loss, {"reconstruction_nll": loss}

    def mle_weights(self) -> list[Any]:
        return [*self.generator.encoder_weights, *self.generator.decoder.weights]

    def mle_optimizer(self, epoch_steps: int | None) -> keras.optimizers.Optimizer:
        if not self.settings.sgd:
            return super().mle_optimizer(epoch_steps)
        return self.descent(self.mle_schedule(epoch_steps), self.settings.weight_decay)

    def descent(self, rate: Any, weight_decay: float = 0.0) -> keras.optimizers.Optimizer:
        limit = self.settings.clip_norm or None
        return keras.optimizers.SGD(rate, global_clipnorm=limit, weight_decay=weight_decay or None)


@dataclass(frozen=True, kw_only=True)
class CodeGameSettings(DifferentiableSettings, AutoencoderSettings):
    keyed: bool = False  # ours: the autoencoder of `networks/positional.py` in place of two LSTMs
    noise: PositiveInt = 100  # the width of the generator's input
    code_hidden: PositiveInt = 100  # of the generator's and the critic's layers
    code_layers: PositiveInt = 2
    loss: LossName = "wasserstein"
    penalty: NonNegativeFloat = 10.0
    beta_1: Share = 0.5
    temperature: Temperature = 0.0

    def changed(self, changes: Mapping[str, Any]) -> Self:
        settings, unused = super().changed(changes), type(self).encoder_hidden
        if settings.keyed and "encoder_hidden" in changes and settings.encoder_hidden != unused:
            raise ZooError("With keyed=true the encoder has no LSTM for encoder_hidden. Set keyed=false too.")
        return dataclasses.replace(settings, encoder_hidden=unused) if settings.keyed else settings


SMOKE_CODE_GAME = SMOKE_AUTOENCODER | SMOKE_GAME | {"noise": 4, "code_hidden": 8, "code_layers": 2}


class AutoencoderGame(DifferentiableGame, Autoencoding):
    """A game beside an autoencoder that has no likelihood. The critic moves first."""

    logged: ClassVar[Sequence[str]] = (*DifferentiableGame.logged, "penalty")
    unfit = {"keep_best": "it has no validation likelihood"}

    def train_step(self, batch: Batch) -> Logs:
        return self.play_once(self.game_turns(Turn(self.discriminator_step)), batch)

    def game_turns(self, critic: Turn) -> list[Turn]:
        return super().game_turns(critic)[::-1]


class CodeGame(AutoencoderGame):
    """A GAN whose real data are the encoder's codes. Its generator is the autoencoder's `prior`.

    A code goes to the critic as a text of one position, so every loss and stabiliser applies.
    """

    cell: ClassVar[type[Autoencoder]]

    def real_codes(self, batch: Batch) -> tf.Tensor:
        return tf.stop_gradient(batch["code"] if "code" in batch else self.generator.encode(batch["ids"]))

    def fake_codes(self, batch: Batch, noise: Noise) -> tf.Tensor:
        uniform = noise.fork("z").uniform([batch["ids"].shape[0], self.generator.noise_size])
        return self.generator.drawn(uniform, self.conditions(batch, noise))

    def real_text(self, batch: Batch, noise: Noise) -> Text:
        return unpadded(self.real_codes(batch)[:, None])

    def fake_text(self, batch: Batch, noise: Noise) -> Text:
        return unpadded(self.fake_codes(batch, noise)[:, None])

    def sizes(self) -> dict[str, Any]:
        return super().sizes() | self.pick("keyed")

    def build_generator(self) -> Autoencoder:
        own = self.pick("noise", "code_hidden", "code_layers")
        return self.cell(self.sizes(), **own, **vars(self.shape))

    def generator_weights(self) -> list[Any]:
        return self.generator.prior.trainable_weights
