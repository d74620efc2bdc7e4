"""RelGAN. Nie, Narodytska and Patel, ICLR 2019.

A relational memory writes Gumbel-softmax samples, whose inverse temperature beta rises. The discriminator
cuts its embedding into many representations and judges each on its own, relative to a real sentence.

    y_t = softmax(beta (o_t + g)), and the next input is argmax y_t      beta = beta_max ^ (n / N)
    L_D = -mean_s log sigmoid(D_s(real) - D_s(y)), and L_G swaps the two

As in the released code, N is 5,000 though the COCO run stops at 2,000, so beta never reaches beta_max.
Departures: padding counts neither in the likelihood nor for the discriminator. Its last two linear layers
are one, and its highway layer has biases. Embeddings and the CNN start as in SeqGAN.
"""

from typing import Any, Self

import keras
import pydantic
import tensorflow as tf
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt
from pydantic.dataclasses import dataclass

from zoo.decoding.cell import StepCell, Writer
from zoo.decoding.loop import Decoded, relax
from zoo.decoding.relaxation import gumbel_softmax
from zoo.families.differentiable import DifferentiableGame, DifferentiableSettings, LossName
from zoo.families.game import SMOKE_CNN, SMOKE_GAME, CNNSettings
from zoo.families.language import LanguageFamily
from zoo.families.schedule import Batch
from zoo.families.settings import COMPACT_LSTM, SMOKE_LSTM, LanguageSettings, Share, Sizes
from zoo.networks.critic import Body, Text
from zoo.networks.relational import RelationalGenerator
from zoo.ops.noise import Noise
from zoo.ops.schedules import linear
from zoo.ops.sequences import live_mask


@dataclass(frozen=True, kw_only=True)
class RelGANSettings(CNNSettings, DifferentiableSettings, LanguageSettings):
    """From the authors' code for COCO."""

    hidden: PositiveInt = 512
    heads: PositiveInt = 2
    mle_epochs: NonNegativeInt = 150
    representations: PositiveInt = 64
    critic_widths: Sizes = (2, 3, 4, 5)
    critic_filters: Sizes = (300, 300, 300, 300)
    critic_dropout: Share = 0.25
    critic_steps: PositiveInt = 5
    loss: LossName = "relativistic"
    iterations: NonNegativeInt = 2000
    beta_start: PositiveFloat = 1.0  # ours to change: the code has no other
    beta_max: PositiveFloat = 100.0
    beta_steps: PositiveInt = 5000

    @pydantic.model_validator(mode="after")
    def _sizes_divide(self) -> Self:
        if self.hidden % self.heads or self.critic_embedding % self.representations:
            raise ValueError("heads must divide hidden, and representations must divide critic_embedding")
        return self


COMPACT = COMPACT_LSTM | {  # tuned on the validation captions of COCO
    "mle_rate": 4e-3,
    "mle_epochs": 12,
    "dropout": 0.5,  # at 0.4, cooled samples copy too many training lines
    "critic_embedding": 32,
    "representations": 8,
    "critic_filters": (32, 32, 32, 32),
    "critic_rate": 1e-3,
    "critic_steps": 1,
    "critic_pretraining": 300,
    "iterations": 750,
    "generator_rate": 1e-5,
    "beta_start": 20.0,  # at 10 or less the critic sees softness, and sentences shrink
    "beta_max": 50.0,
    "beta_steps": 750,
}
COMPACT_SHORT = COMPACT | {  # half as wide and a shorter game, for the families that build on this one
    "hidden": 128,
    "mle_epochs": 10,
    "mle_rate": 8e-3,
    "dropout": 0.3,
    "iterations": 100,
    "beta_start": 10.0,
    "beta_max": 30.0,
    "beta_steps": 100,
    "generator_rate": 1e-4,
}
SMOKE = SMOKE_LSTM | SMOKE_CNN | SMOKE_GAME | {"representations": 4}


@keras.saving.register_keras_serializable("zoo")
class RelGAN(DifferentiableGame, LanguageFamily):
    family_name = "relgan"
    defaults = RelGANSettings()
    presets = {"paper": {}, "compact": COMPACT, "smoke": SMOKE}
    clips_critic = True
    settings: RelGANSettings

    def beta(self, step: tf.Tensor | None = None) -> tf.Tensor:
        start, end, steps = self.pick("beta_start", "beta_max", "beta_steps").values()
        return start * (end / start) ** linear(self.count("generator") if step is None else step, 0, 1, steps)

    def relaxed(self, writer: Writer, shape: tf.TensorShape, noise: Noise, beta: tf.Tensor) -> Decoded:
        return relax(writer, tf.zeros(shape), gumbel_softmax(1 / beta, noise.fork("gumbel"), fed_back=False))

    def fake_text(self, batch: Batch, noise: Noise, beta: tf.Tensor | None = None) -> Text:
        writer = self.generator.given(self.conditions(batch, noise))
        written = self.relaxed(writer, batch["ids"].shape, noise, self.beta() if beta is None else beta)
        return Text(written.rows, live_mask(written.ids))

    def score(self, ids: tf.Tensor, **given: tf.Tensor) -> tf.Tensor:
        return self.discriminator.score(ids)

    def sizes(self) -> dict[str, Any]:
        return super().sizes() | self.pick("heads")

    def build_generator(self) -> StepCell:
        return RelationalGenerator(**self.sizes(), **vars(self.shape))

    def build_body(self) -> Body:
        return self.settings.cnn(self.shape, self.settings.representations)
