"""AltGAN. Press, Bar, Bogin, Berant and Wolf 2017, arXiv:1706.01399. The name is a survey's.

WGAN-GP between two GRUs, made to work without pretraining by three aids:

    curriculum        texts have at most L tokens, and L grows
    variable length   each row's length i is drawn from 1 to L
    teacher helping   the first i - 1 tokens of a sample are real, and the generator writes only the last

Departures: rows are cut on the right, where the released code pads them on the left, so a step costs
only L positions. A sample and its real text share their prefix, where the code draws them apart.
"""

import keras
import tensorflow as tf
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt
from pydantic.dataclasses import dataclass

from zoo.decoding.loop import relax
from zoo.decoding.relaxation import soft_argmax
from zoo.families.differentiable import DifferentiableGame
from zoo.families.direct.wgan_gp import WassersteinSettings
from zoo.families.game import SMOKE_GAME
from zoo.families.schedule import Batch
from zoo.networks.critic import Body, Text
from zoo.networks.recurrent import NoisyStart, RecurrentBody
from zoo.ops.noise import Noise


@dataclass(frozen=True, kw_only=True)
class AltGANSettings(WassersteinSettings):
    """From the authors' code."""

    noise_size: PositiveFloat = 10.0  # the deviation of the generator's first state
    generator_steps: PositiveInt = 50
    iterations: NonNegativeInt = 32 * 15_000
    stage_iterations: NonNegativeInt = 15_000  # at each L; 0 turns the curriculum off
    variable_length: bool = True
    teacher_helping: bool = True


COMPACT = {
    "hidden": 64,
    "critic_hidden": 64,
    "noise_size": 3.0,
    "generator_steps": 1,
    "critic_steps": 3,
    "iterations": 2000,
    "stage_iterations": 20,
    "generator_rate": 3e-3,
    "critic_rate": 3e-3,
}


@keras.saving.register_keras_serializable("zoo")
class AltGAN(DifferentiableGame):
    family_name = "altgan"
    defaults = AltGANSettings()
    presets = {
        "paper": {},
        "compact": COMPACT,
        "smoke": SMOKE_GAME | {"hidden": 8, "critic_hidden": 8, "stage_iterations": 1},
    }
    logged = (*DifferentiableGame.logged, "penalty")
    settings: AltGANSettings
    generator: NoisyStart

    def real_text(self, batch: Batch, noise: Noise) -> Text:
        (count, length), limit = batch["ids"].shape, self.curriculum(self.settings.stage_iterations)
        shares = (
            noise.fork("lengths").uniform([count, 1])
            if self.settings.variable_length
            else tf.ones([count, 1])
        )
        last = tf.minimum(tf.cast(shares * tf.cast(limit, tf.float32), tf.int32), limit - 1)
        return Text(batch["ids"], tf.range(length) <= last)

    def fake_text(self, batch: Batch, noise: Noise) -> Text:
        generator, (ids, live, *_) = self.generator, self.real_text(batch, noise)
        uniform = noise.fork("code").uniform([ids.shape[0], generator.noise_size])
        if not self.settings.teacher_helping:
            return Text(relax(generator, uniform, soft_argmax(1.0, ends=False)).rows, live)
        last = tf.reduce_sum(tf.cast(live, tf.int32), axis=1) - 1
        outputs = generator.outputs(generator.code(uniform[:, ids.shape[1] :]), ids, live)
        row = tf.nn.softmax(generator.words.logits(tf.gather(outputs, last, batch_dims=1), last))
        own = tf.one_hot(last, ids.shape[1])[..., None]
        return Text(own * row[:, None] + (1 - own) * tf.one_hot(ids, row.shape[1]), live)

    def build_networks(self) -> None:
        width, spread = self.settings.hidden, self.settings.noise_size
        self.generator = NoisyStart(width, width, "gru", spread, gaussian=True, **vars(self.shape))
        super().build_networks()

    def build_body(self) -> Body:
        return RecurrentBody(self.shape, self.settings.critic_hidden, self.settings.critic_hidden, "gru")
