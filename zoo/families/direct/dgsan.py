"""DGSAN. Montahaei, Alihosseini and Soleymani Baghshah 2021, arXiv:1908.09127.

The discriminator is the likelihood ratio of the model to a frozen earlier copy, so training it trains the
generator. It judges a window of w tokens after a real prefix, against a window that the copy wrote.

    d(x) = log q(x | prefix) - log q_old(x | prefix)      L = softplus(-d(real)) + softplus(d(fake))

Once the loss has settled, the copy is refreshed and w grows. Ours: a window starts within its sentence,
never in padding, and each row counts by its length, so that short sentences weigh no more than their due.
"""

import keras
import tensorflow as tf
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from pydantic.dataclasses import dataclass

from zoo.data.vocabulary import END, FREE
from zoo.decoding.choice import Controls
from zoo.decoding.loop import decode, lanes_for
from zoo.families.schedule import Batch, Logs
from zoo.families.settings import BatchSize
from zoo.families.solitary import COMPACT_SOLITARY, SMOKE_SOLITARY, SolitaryFamily, SolitarySettings
from zoo.families.updates import minimize
from zoo.ops.noise import Noise
from zoo.ops.replicas import Memory, compiled_per_replica
from zoo.ops.sequences import live_mask
from zoo.ops.weights import copy_weights

_REMEMBERED = 20  # periods


@dataclass(frozen=True, kw_only=True)
class DGSANSettings(SolitarySettings):
    """From the authors' code. It counts in epochs, which for COCO are the periods here."""

    batch_size: BatchSize = 128
    embedding: PositiveInt = 128
    hidden: PositiveInt = 64
    period: PositiveInt = 80  # updates
    least_periods: PositiveInt = 10  # between refreshes
    most_periods: PositiveInt = 100
    settled: NonNegativeFloat = 3e-3  # the deviation of the last 20 periods' losses, below which it refreshes
    window_growth: NonNegativeFloat = 0.2  # at each refresh
    window_temperature: PositiveFloat = 2.0  # of a fake window's tokens after its first


COMPACT = {
    "period": 10,
    "least_periods": 2,
    "most_periods": 2,
    "window_growth": 0.05,
    "window_temperature": 1.0,
}


@keras.saving.register_keras_serializable("zoo")
class DGSAN(SolitaryFamily):
    family_name = "dgsan"
    defaults = DGSANSettings()
    presets = {"paper": {}, "compact": COMPACT_SOLITARY | COMPACT, "smoke": SMOKE_SOLITARY}
    unfit = {"dropout": "the ratio to the frozen copy must be exact"}
    logged = ("generator_loss", "window")
    settings: DGSANSettings

    def generator_step(self, batch: Batch) -> Logs:
        learner, real = self.learners["generator"], batch["ids"]
        noise = learner.noise()
        self.refresh_if_due(noise.step)
        width = tf.cast(1.5 + self.settings.window_growth * tf.cast(self.refreshes, tf.float32), tf.int32)
        ids, window = compiled_per_replica(lambda: self.windows(real, width, noise))()
        lengths = tf.reduce_sum(tf.cast(live_mask(real), tf.float32), axis=1)

        def objective() -> tuple[tf.Tensor, Logs]:
            ratios = self.generator.log_probs(ids) - tf.stop_gradient(self.old.log_probs(ids))
            of_real, of_fake = tf.split(tf.reduce_sum(tf.where(window, ratios, 0.0), axis=1), 2)
            each = tf.nn.softplus(-of_real) + tf.nn.softplus(of_fake)
            loss = tf.reduce_sum(lengths * each) / tf.reduce_sum(lengths)
            return loss, {"generator_loss": loss}

        logs = minimize(objective, learner)
        period = tf.cast(noise.step // self.settings.period, tf.int32) % _REMEMBERED
        fresh = tf.equal(noise.step % self.settings.period, 0) & tf.equal(tf.range(_REMEMBERED), period)
        share = tf.one_hot(period, _REMEMBERED) * logs["generator_loss"] / self.settings.period
        self.recent_losses.assign(tf.where(fresh, 0.0, self.recent_losses) + share)
        return logs | {"window": tf.cast(tf.minimum(width, real.shape[1]), tf.float32)}

    def windows(self, real: tf.Tensor, width: tf.Tensor, noise: Noise) -> tuple[tf.Tensor, tf.Tensor]:
        """The real rows and then the fake ones, each cut after its window, and the windows' mask."""
        count, length = real.shape
        lengths = tf.reduce_sum(tf.cast(live_mask(real), tf.float32), axis=1, keepdims=True)
        offset = tf.range(length) - tf.cast(noise.fork("cuts").uniform([count, 1]) * lengths, tf.int32)
        real, window = tf.where(offset < width, real, END), (offset >= 0) & (offset < width)
        controls = Controls(tf.where(offset > 0, self.settings.window_temperature, 1.0))
        forced = tf.where(window, FREE, real)
        fake = decode(self.old, noise.uniform(real.shape), controls, forced, lanes=lanes_for(count)).ids
        return tf.concat([real, fake], axis=0), tf.concat([window, window], axis=0)

    def refresh_if_due(self, step: tf.Tensor) -> None:
        settings = self.settings
        waited = (step - self.refreshed_at) // settings.period
        calm = (step >= _REMEMBERED * settings.period) & (
            tf.math.reduce_std(self.recent_losses) < settings.settled
        )
        due = tf.equal(step % settings.period, 0) & (
            (waited >= settings.most_periods) | (calm & (waited >= settings.least_periods))
        )
        copy_weights(self.generator, self.old, when=due | tf.equal(step, 0))
        self.refreshed_at.assign(tf.where(due, step, self.refreshed_at))
        self.refreshes.assign_add(tf.cast(due, tf.int64))

    def build_networks(self) -> None:
        super().build_networks()
        self.old = self.build_generator()
        self.old.trainable = False
        self.recent_losses = Memory((_REMEMBERED,))  # each period's mean loss, in a ring
        self.refreshes, self.refreshed_at = Memory(kind=int), Memory(kind=int)
