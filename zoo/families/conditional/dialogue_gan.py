"""Adversarial dialogue generation. Li, Monroe, Shi, Jean, Ritter and Jurafsky, EMNLP 2017, arXiv:1701.06547.

A hierarchical encoder judges a reply y to a turn x. A token's advantage, over a learned baseline b, is

    sequence:  D(x, y) - b                  the same for all tokens
    rollouts:  mean D(x, y_1..t and a completion) - b
    prefixes:  D(x, y_1..t) - b             where D trains on one random prefix of each reply

The last two are the paper's REGS, a reward for every generation step. Each adversarial update is followed
by one on the human replies, which it calls teacher forcing. As in the released code, b is one linear layer
on the encoded turn. Departures: the history is one turn, and each LSTM has one layer.
"""

from typing import Literal

import keras
import tensorflow as tf
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt
from pydantic.dataclasses import dataclass

from zoo.decoding.cell import Given, StepCell
from zoo.families.adversarial import NO_CNN, AdversarialSettings
from zoo.families.conditioned import COMPACT, SMOKE, ConditionalGame
from zoo.families.game import LearnedBaseline
from zoo.families.language import Interleaving
from zoo.families.schedule import Batch, Logs
from zoo.families.settings import Share
from zoo.families.updates import minimize
from zoo.losses.likelihood import masked_mean
from zoo.losses.policy import policy_gradient
from zoo.networks.critic import Body, Text
from zoo.networks.paired import HierarchicalBody
from zoo.ops.noise import Noise
from zoo.ops.sequences import live_mask


@dataclass(frozen=True, kw_only=True)
class DialogueGANSettings(AdversarialSettings):
    """Sizes, rollouts, the 5 discriminator steps and `value_rate` are the released code's."""

    embedding: PositiveInt = 512
    hidden: PositiveInt = 512
    dropout: Share = 0.2
    mle_epochs: NonNegativeInt = 10
    mle_rate: PositiveFloat = 1e-3
    critic_embedding: PositiveInt = 512  # and the width of its LSTMs
    negatives: PositiveInt = 64
    critic_epochs: PositiveInt = 1
    critic_pretraining: NonNegativeInt = 2000
    iterations: NonNegativeInt = 2000
    generator_rate: PositiveFloat = 1e-4
    rewards: Literal["sequence", "rollouts", "prefixes"] = "rollouts"
    rollouts: PositiveInt = 5
    value_rate: PositiveFloat = 5e-4


_OWN = {"baseline": False, **NO_CNN}


@keras.saving.register_keras_serializable("zoo")
class DialogueGAN(LearnedBaseline, Interleaving, ConditionalGame):
    family_name = "dialogue-gan"
    defaults = DialogueGANSettings()
    presets = {
        "paper": {},
        "compact": COMPACT | _OWN | {"critic_embedding": 64, "iterations": 150},
        "smoke": SMOKE | _OWN,
    }
    unfit = {**ConditionalGame.unfit, **dict.fromkeys(_OWN, "it has a learned baseline, and no CNN")}
    logged = (*ConditionalGame.logged, "value_loss", "nll")
    value_reads = "hidden"
    settings: DialogueGANSettings

    def generator_step(self, batch: Batch) -> Logs:
        learner = self.learners["generator"]
        noise = learner.noise()
        given = self.requests(batch, noise)
        ids, values = self.sample_and_reward(given, noise)
        live = live_mask(ids)

        def objective() -> tuple[tf.Tensor, Logs]:
            writer = self.generator.given(given)
            advantages = (
                tf.stop_gradient(values) - 0.5 - self.value.apply(tf.stop_gradient(writer.context.outputs))
            )
            loss, error = (
                policy_gradient(writer.log_probs(ids), advantages, live),
                masked_mean(advantages**2, live),
            )
            return loss + error, {
                "generator_loss": loss,
                "value_loss": error,
                "reward": masked_mean(values, live),
            }

        return minimize(objective, learner, self.learners["value"])

    def sample_and_reward(self, given: Given, noise: Noise) -> tuple[tf.Tensor, tf.Tensor]:
        count = given["source"].shape[0]
        if self.settings.rewards == "rollouts":
            return self.sample_and_value(count, noise, given=given)
        ids = self.draw(count, noise.fork("samples"), given)
        if self.settings.rewards == "sequence":
            return ids, tf.broadcast_to(self.score(ids, **given)[:, None], ids.shape)
        features = self.critic.body.read_prefixes(self.critic.embed(self.text(ids, **given)))
        return ids, tf.reshape(tf.sigmoid(self.critic.verdict(features)), ids.shape)

    def verdict_loss(self, real: Text, fake: Text, noise: Noise) -> tuple[tf.Tensor, Logs]:
        if self.settings.rewards == "prefixes":
            real, fake = random_prefix(real, noise.fork("real")), random_prefix(fake, noise.fork("fake"))
        return super().verdict_loss(real, fake, noise)

    def build_generator(self) -> StepCell:
        return self.conditional("lstm", source="answer")

    def build_body(self) -> Body:
        return HierarchicalBody(self.shape, self.settings.critic_embedding)


def random_prefix(text: Text, noise: Noise) -> Text:
    count, length = text.live.shape
    lengths = tf.reduce_sum(tf.cast(text.live, tf.float32), axis=1, keepdims=True)
    return text._replace(live=tf.range(length) <= tf.cast(noise.uniform([count, 1]) * lengths, tf.int32))
