"""Text generation by inverse reinforcement learning. Shi, Chen, Qiu and Huang, IJCAI 2018, arXiv:1804.11258.

A learned reward for each token takes the discriminator's place, with R(y) = sum_t r_t. It is fitted by
maximum entropy: real text should be likely under exp(R), whose normaliser is estimated from samples. The
generator maximises R plus its own entropy, which keeps it varied.

    w = softmax over samples of R(y) - log G(y)       L_r = -mean R(real) + sum w R(sample)
    A_t = rollouts' mean of sum_(s>=t) r_s - x sum_(s>=t) log G_s       L_G = PG(A)

Two departures are because texts here end early. r_t is a sigmoid less 1/2, since a reward above 0 would pay
for length alone. And the trend with length is taken out of log w, or all the weight would fall on the longest
sample, and texts would shrink. At one length, w is the paper's.

The reward net's head is as wide as its LSTM, and it is trained by Adam. The released code's PPO clip is
left out, as in the paper.
"""

import keras
import tensorflow as tf
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from pydantic.dataclasses import dataclass

from zoo.families.adversarial import NO_CNN, AdversarialSettings, presets_with
from zoo.families.game import ONE_CRITIC, accuracy
from zoo.families.policy.seqgan import SeqGAN
from zoo.families.schedule import Logs
from zoo.families.settings import BatchSize, Share
from zoo.losses.policy import discounted_returns, mean_of_others, value_gains
from zoo.networks.critic import Body
from zoo.networks.recurrent import PrefixBody
from zoo.ops.noise import Noise
from zoo.ops.sequences import live_mask


def without_trend(values: tf.Tensor, ids: tf.Tensor) -> tf.Tensor:
    """`values` `[batch]`, less their least-squares slope on the rows' lengths."""
    lengths = tf.reduce_sum(tf.cast(live_mask(ids), tf.float32), axis=1)
    lengths -= tf.reduce_mean(lengths)
    return values - lengths * tf.math.divide_no_nan(
        tf.reduce_sum(lengths * values), tf.reduce_sum(lengths**2)
    )


@dataclass(frozen=True, kw_only=True)
class IRLSettings(AdversarialSettings):
    """From the authors' code for the oracle, apart from the reward net's schedule, the clip and `entropy`."""

    batch_size: BatchSize = 256
    mle_epochs: NonNegativeInt = 50
    critic_embedding: PositiveInt = 128  # and the width of the reward net
    critic_dropout: Share = 0.0
    critic_l2: NonNegativeFloat = 0.0
    critic_epochs: PositiveInt = 1
    critic_pretraining: NonNegativeInt = 10
    critic_rounds: NonNegativeInt = 1
    iterations: NonNegativeInt = 100
    generator_rate: PositiveFloat = 0.005
    rollouts: PositiveInt = 8
    entropy: NonNegativeFloat = 1.0  # x, as we recall the paper; the code does best at 0.085 and 0.65


COMPACT = {"batch_size": 64, "critic_epochs": 1, "entropy": 0.085, "generator_rate": 3e-5}


@keras.saving.register_keras_serializable("zoo")
class IRL(SeqGAN):
    family_name = "irl"
    defaults = IRLSettings()
    presets = presets_with(NO_CNN | COMPACT, NO_CNN)
    unfit = {
        **SeqGAN.unfit,
        **ONE_CRITIC,
        **dict.fromkeys(NO_CNN, "it has no CNN"),
        "negative_temperature": "its importance weights assume the generator's own samples",
    }
    settings: IRLSettings

    def token_rewards(self, ids: tf.Tensor, noise: Noise | None = None) -> tf.Tensor:
        logits = self.critic.logits(ids, noise, None if noise is None else self.blur())
        return tf.where(live_mask(ids), tf.sigmoid(logits) - 0.5, 0.0)

    def reward(self, ids: tf.Tensor, **given: tf.Tensor) -> tf.Tensor:
        return tf.reduce_sum(self.token_rewards(ids), axis=1)

    def advantages(self, ids: tf.Tensor, values: tf.Tensor, log_probs: tf.Tensor) -> tf.Tensor:
        """`values` are of whole texts, so what was earned before token t comes off."""
        surprise = -self.settings.entropy * discounted_returns(log_probs, 1.0)
        if self.settings.baseline:
            return value_gains(values) + surprise - mean_of_others(surprise, live_mask(ids))
        return values - tf.cumsum(self.token_rewards(ids), axis=1, exclusive=True) + surprise

    def verdict_loss(self, real: tf.Tensor, fake: tf.Tensor, noise: Noise) -> tuple[tf.Tensor, Logs]:
        totals = tf.reduce_sum(self.token_rewards(tf.concat([real, fake], axis=0), noise), axis=1)
        of_real, of_fake = tf.split(totals, 2)
        log_probs = tf.reduce_sum(self.generator.log_probs(fake), axis=1)
        weights = tf.nn.softmax(without_trend(of_fake - log_probs, fake))
        loss = tf.reduce_sum(tf.stop_gradient(weights) * of_fake) - tf.reduce_mean(of_real)
        return loss, {"critic_loss": loss, "critic_accuracy": accuracy(of_real - of_fake, of_fake - of_real)}

    def score(self, ids: tf.Tensor, **given: tf.Tensor) -> tf.Tensor:
        """The mean sigmoid over all positions, with 1/2 for padding."""
        return 0.5 + self.reward(ids) / self.shape.max_length

    def build_body(self) -> Body:
        return PrefixBody(self.shape, self.settings.critic_embedding, self.settings.critic_embedding)
