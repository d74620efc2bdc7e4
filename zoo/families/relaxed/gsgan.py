"""GSGAN. Kusner and Hernández-Lobato 2016, arXiv:1611.04051.

Each token is a Gumbel-softmax sample, which goes both to the discriminator and to the generator's next
step. Its temperature falls, so the samples harden toward one-hot rows. There is no pretraining. The
finished model reads its own hard tokens, which is the limit at a temperature of 0.

    y_t = softmax((logits_t + g) / tau)      L_G = -D(y), where D is a logit
"""

import keras
import tensorflow as tf
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt
from pydantic.dataclasses import dataclass

from zoo.decoding.loop import relax
from zoo.decoding.relaxation import gumbel_softmax
from zoo.families.differentiable import DifferentiableGame, DifferentiableSettings, LossName, unpadded
from zoo.families.game import SMOKE_GAME
from zoo.families.schedule import Batch
from zoo.families.settings import BatchSize, Share
from zoo.networks.critic import Body, Text
from zoo.networks.layers import NEVER
from zoo.networks.recurrent import NoisyStart, RecurrentBody
from zoo.ops.noise import Noise
from zoo.ops.schedules import linear


@dataclass(frozen=True, kw_only=True)
class GSGANSettings(DifferentiableSettings):
    """The paper's as we recall them; the sizes are ours."""

    batch_size: BatchSize = 200
    embedding: PositiveInt = 32
    hidden: PositiveInt = 64
    critic_hidden: PositiveInt = 64
    loss: LossName = "logit"
    iterations: NonNegativeInt = 20_000
    generator_rate: PositiveFloat = 1e-3
    critic_rate: PositiveFloat = 1e-3
    tau_start: PositiveFloat = 5.0
    tau_end: PositiveFloat = 1.0
    tau_steps: PositiveInt = 10_000
    real_smoothing: Share = 0.0  # the share of each real one-hot that is spread evenly; one variant has 0.1


COMPACT = {  # without instance noise the critic need only spot soft rows, and the generator collapses
    "batch_size": 64,
    "iterations": 2000,
    "loss": "standard",
    "beta_1": 0.5,
    "tau_start": 0.5,
    "tau_end": 0.3,
    "tau_steps": 1500,
    "instance_noise": 2.5,
    "instance_noise_steps": 1_000_000,
}


@keras.saving.register_keras_serializable("zoo")
class GSGAN(DifferentiableGame):
    family_name = "gsgan"
    defaults = GSGANSettings()
    presets = {
        "paper": {},
        "compact": COMPACT,
        "smoke": SMOKE_GAME | {"embedding": 8, "hidden": 8, "critic_hidden": 8},
    }
    settings: GSGANSettings
    generator: NoisyStart

    def tau(self) -> tf.Tensor:
        return linear(self.count("generator"), *self.pick("tau_start", "tau_end", "tau_steps").values())

    def fake_text(self, batch: Batch, noise: Noise) -> Text:
        uniform = noise.fork("code").uniform([batch["ids"].shape[0], self.generator.noise_size])
        relaxation = gumbel_softmax(self.tau(), noise.fork("gumbel"), ends=False)
        return unpadded(relax(self.generator, uniform, relaxation).rows)

    def real_text(self, batch: Batch, noise: Noise) -> Text:
        """Smoothing leaves out tokens that the generator cannot write, which would give real text away."""
        if not (share := self.settings.real_smoothing):
            return unpadded(batch["ids"])
        logits = self.generator.words.all_logits(tf.zeros([1, self.shape.max_length, self.settings.hidden]))
        even = tf.nn.softmax(tf.where(logits > NEVER / 2, 0.0, NEVER))
        return unpadded((1 - share) * tf.one_hot(batch["ids"], self.shape.vocabulary_size) + share * even)

    def build_networks(self) -> None:
        sizes = self.pick("embedding", "hidden")
        self.generator = NoisyStart(**sizes, unit="lstm", spread=1.0, gaussian=False, **vars(self.shape))
        super().build_networks()

    def build_body(self) -> Body:
        return RecurrentBody(self.shape, self.settings.embedding, self.settings.critic_hidden, "lstm")
