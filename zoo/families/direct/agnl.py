"""Adversarial Generation of Natural Language. Rajeswar, Subramanian, Dutil, Pal and Courville 2017,
arXiv:1705.10929.

The critic compares softmax rows with real one-hots, at the level of words. The pair is either residual
CNNs or LSTMs. The LSTM reads its code and its own last distribution at every step, and its texts may
grow by a curriculum. An attribute, such as question or statement, may join both networks as constant planes.

Departures: the CNN has no batch normalisation, and an attribute is one-hot, so there may be more than two.
"""

from typing import Any, Literal, Self

import keras
import tensorflow as tf
from pydantic import NonNegativeInt, model_validator
from pydantic.dataclasses import dataclass

from zoo.decoding.loop import relax
from zoo.decoding.relaxation import soft_argmax
from zoo.families.differentiable import DifferentiableGame
from zoo.families.direct.wgan_gp import COMPACT, SMOKE, WGANGPSettings
from zoo.families.schedule import Batch
from zoo.networks.critic import Body, Text
from zoo.networks.recurrent import CodedLSTM, RecurrentBody
from zoo.networks.residual import ResidualBody, ResidualGenerator
from zoo.ops.noise import Noise


@dataclass(frozen=True, kw_only=True)
class AGNLSettings(WGANGPSettings):
    """Sizes and optimizers are borrowed from WGAN-GP. The paper's were not found."""

    network: Literal["cnn", "lstm"] = "cnn"
    teacher_forcing: bool = False  # the LSTM reads real tokens in training, and its own ids afterwards
    labels: bool = False  # the data's labels are its attributes
    stage_iterations: NonNegativeInt = 0  # if not 0, the critic reads one more position after this many

    @model_validator(mode="after")
    def _only_an_lstm_reads_tokens(self) -> Self:
        if self.teacher_forcing and self.network == "cnn":
            raise ValueError("teacher_forcing needs network=lstm")
        return self


@keras.saving.register_keras_serializable("zoo")
class AGNL(DifferentiableGame):
    family_name = "agnl"
    defaults = AGNLSettings()
    presets = {"paper": {}, "compact": COMPACT, "smoke": SMOKE}
    logged = (*DifferentiableGame.logged, "penalty")
    settings: AGNLSettings
    generator: Any

    def real_text(self, batch: Batch, noise: Noise) -> Text:
        ids, limit = batch["ids"], self.curriculum(self.settings.stage_iterations)
        label = tf.one_hot(batch["label"], self.shape.classes) if self.settings.labels else ()
        return Text(ids, tf.broadcast_to(tf.range(ids.shape[1]) < limit, ids.shape), label)

    def fake_text(self, batch: Batch, noise: Noise) -> Text:
        """Each sample is asked for the attribute of the real text in its row."""
        generator, (count, length) = self.generator, batch["ids"].shape
        real = self.real_text(batch, noise)
        uniform = noise.fork("code").uniform([count, generator.noise_size])
        code = generator.full_code(uniform[:, length:], batch)
        if self.settings.network == "cnn":
            rows = generator.distributions(code)
        elif self.settings.teacher_forcing:
            outputs = generator.outputs(code, batch["ids"], real.live)
            rows = tf.nn.softmax(generator.words.all_logits(outputs))
        else:
            rows = relax(generator.given(batch), uniform, soft_argmax(1.0, ends=False)).rows
        return real._replace(tokens=rows)

    def build_networks(self) -> None:
        settings = self.settings
        if settings.labels:
            self.require("label")
        shared = {**self.pick("hidden", "latent"), "conditional": settings.labels, **vars(self.shape)}
        if settings.network == "cnn":
            self.generator = ResidualGenerator(blocks=settings.blocks, **shared)
        else:
            self.generator = CodedLSTM(
                embedding=settings.hidden, self_fed=not settings.teacher_forcing, **shared
            )
        super().build_networks()

    def build_body(self) -> Body:
        width, classes = self.settings.critic_hidden, self.generator.classes
        if self.settings.network == "cnn":
            return ResidualBody(self.shape, width, self.settings.blocks, classes)
        return RecurrentBody(self.shape, width, width, "lstm", classes)
