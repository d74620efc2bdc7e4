"""SeqGAN. Yu, Zhang, Wang and Yu, AAAI 2017, arXiv:1609.05473.

The discriminator judges only finished sequences. So each token is valued by completing its prefix
several times and averaging the verdicts, and the generator follows the policy gradient of that value.

Departures: rollouts use the live generator, as the released code does in effect. The loss is a mean
over the batch, where that code sums. `baseline`, off in the `paper` preset, is ours.
"""

from collections.abc import Sequence
from typing import ClassVar

import keras
import tensorflow as tf
from pydantic.dataclasses import dataclass

from zoo.decoding.cell import Given
from zoo.families.adversarial import COMPACT_CRITIC, SMOKE_CRITIC, AdversarialFamily, AdversarialSettings
from zoo.families.schedule import Batch, Logs
from zoo.families.settings import COMPACT_LSTM, SMOKE_LSTM, Settings
from zoo.families.updates import minimize
from zoo.losses.policy import policy_gradient, value_gains
from zoo.ops.noise import Noise
from zoo.ops.sequences import live_mask


@dataclass(frozen=True, kw_only=True)
class SeqGANSettings(AdversarialSettings):
    constant_reward: bool = False  # ours, a control: every token earns 1/2, whatever the discriminator says


COMPACT = {
    "critic_pretraining": 600,
    "iterations": 250,
    "generator_steps": 2,
    "rollouts": 4,
    "generator_rate": 5e-5,
}


@keras.saving.register_keras_serializable("zoo")
class SeqGAN(AdversarialFamily):
    family_name = "seqgan"
    defaults: ClassVar[Settings] = SeqGANSettings()
    presets = {
        "paper": {},
        "compact": COMPACT_LSTM | COMPACT_CRITIC | COMPACT,
        "smoke": SMOKE_LSTM | SMOKE_CRITIC,
    }
    unfit = {"minibatch": "a rollout's reward must not depend on the rest of its batch"}
    logged: ClassVar[Sequence[str]] = ("generator_loss", "reward", "critic_loss", "critic_accuracy")

    def generator_step(self, batch: Batch) -> Logs:
        noise = self.learners["generator"].noise()
        given = self.requests(batch, noise)
        ids = self.draw(batch["ids"].shape[0], noise.fork("samples"), given)
        if getattr(self.settings, "constant_reward", False):
            return self.reinforce(ids, tf.fill(ids.shape, 0.5), batch, given)
        return self.reinforce(ids, self.values(ids, batch, given, noise), batch, given)

    def reinforce(self, ids: tf.Tensor, values: tf.Tensor, batch: Batch, given: Given) -> Logs:
        learner = self.learners["generator"]
        noise = learner.noise()

        def objective() -> tuple[tf.Tensor, Logs]:
            log_probs = self.policy(ids, given)
            loss = policy_gradient(log_probs, self.advantages(ids, values, log_probs), live_mask(ids))
            logs = {"generator_loss": loss, "reward": tf.reduce_mean(values[:, -1])}
            return loss + self.further_loss(batch, noise), logs

        return minimize(objective, learner)

    # What the papers that build on this one change.

    def values(self, ids: tf.Tensor, batch: Batch, given: Given, noise: Noise) -> tf.Tensor:
        """Q `[batch, time]`: the mean reward of each prefix's completions."""
        return self.roll_out(ids, self.reward, noise, given=given)

    def advantages(self, ids: tf.Tensor, values: tf.Tensor, log_probs: tf.Tensor) -> tf.Tensor:
        return value_gains(values) if self.settings.baseline else values

    def policy(self, ids: tf.Tensor, given: Given) -> tf.Tensor:
        """The log-probabilities with which `ids` were drawn."""
        return self.generator.given(given).log_probs(ids)

    def requests(self, batch: Batch, noise: Noise) -> Given:
        """The conditions that samples are asked for."""
        return self.conditions(batch, noise)

    def further_loss(self, batch: Batch, noise: Noise) -> tf.Tensor | float:
        return 0.0
