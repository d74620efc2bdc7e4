"""MaliGAN. Che, Li, Zhang, Hjelm, Li, Song and Bengio 2017, arXiv:1702.07983.

The odds D / (1 - D) estimate p_data / G. So the generator runs maximum likelihood on its own samples,
each weighted by its share of the odds, which is a softmax of the discriminator's logits.

    L_G = -sum_i (w_i - b) log G(y_i)      w = softmax(logits)

In the mixed form, the first n tokens of each sample are real and get plain maximum likelihood. Weights
are shared out among the `rollouts` endings of each prefix, and n shrinks as training goes on.
"""

from typing import Self

import keras
import pydantic
import tensorflow as tf
from pydantic import NonNegativeInt, PositiveInt
from pydantic.dataclasses import dataclass

from zoo.data.vocabulary import FREE
from zoo.decoding.loop import decode, lanes_for
from zoo.families.adversarial import COMPACT_CRITIC, SMOKE_CRITIC, AdversarialFamily, AdversarialSettings
from zoo.families.schedule import Batch, Logs
from zoo.families.settings import COMPACT_LSTM, SMOKE_LSTM
from zoo.families.updates import minimize
from zoo.losses.policy import policy_gradient
from zoo.ops.replicas import compiled_per_replica
from zoo.ops.schedules import linear, staircase
from zoo.ops.sequences import live_mask


@dataclass(frozen=True, kw_only=True)
class MaliGANSettings(AdversarialSettings):
    """The networks and schedule are SeqGAN's, as in the public ports. The paper's were not found."""

    baseline: bool = True  # b rises to one over the group's size,
    baseline_steps: PositiveInt = 1  # over this many updates; the ports start there
    real_prefix: NonNegativeInt = 0  # n at first; 0 is the basic form, with no rollouts or prefix_steps
    prefix_steps: PositiveInt = 20  # n falls by one after this many updates

    @pydantic.model_validator(mode="after")
    def _endings_can_be_compared(self) -> Self:
        if self.real_prefix and (self.rollouts < 2 or self.minibatch):
            raise ValueError("a real_prefix needs two or more rollouts, and minibatch=0")
        return self


COMPACT = {
    "critic_pretraining": 600,
    "iterations": 900,
    "generator_steps": 2,
    "generator_rate": 3e-5,
    "rollouts": 4,
}


@keras.saving.register_keras_serializable("zoo")
class MaliGAN(AdversarialFamily):
    family_name = "maligan"
    defaults = MaliGANSettings()
    presets = {
        "paper": {},
        "compact": COMPACT_LSTM | COMPACT_CRITIC | COMPACT,
        "smoke": SMOKE_LSTM | SMOKE_CRITIC,
    }
    logged = ("generator_loss", "reward", "effective_share", "critic_loss", "critic_accuracy")
    settings: MaliGANSettings

    def generator_step(self, batch: Batch) -> Logs:
        settings, learner, real = self.settings, self.learners["generator"], batch["ids"]
        noise, (count, length) = learner.noise(), real.shape
        groups, size = (count, settings.rollouts) if settings.real_prefix else (1, count)
        clamped = tf.range(length) < staircase(noise.step, settings.real_prefix, 0, settings.prefix_steps)
        forced = tf.where(clamped, tf.repeat(real[:groups], size, axis=0), FREE)

        def explore() -> tuple[tf.Tensor, tf.Tensor]:
            ids = decode(
                self.generator, noise.uniform(forced.shape), forced=forced, lanes=lanes_for(groups * size)
            ).ids
            return ids, tf.reshape(self.discriminator.logits(ids), [groups, size])

        ids, logits = compiled_per_replica(explore)()
        weights = size * tf.nn.softmax(logits)  # their mean is 1, since the loss takes a mean
        baseline = linear(noise.step + 1, 0, float(settings.baseline), settings.baseline_steps)
        per_token = tf.where(clamped, 1.0, tf.reshape(weights, [-1, 1]) - baseline)

        def objective() -> tuple[tf.Tensor, Logs]:
            loss = policy_gradient(self.generator.log_probs(ids), per_token, live_mask(ids))
            return loss, {
                "generator_loss": loss,
                "reward": tf.reduce_mean(tf.sigmoid(logits)),
                "effective_share": 1 / tf.reduce_mean(weights**2),
            }

        return minimize(objective, learner)
