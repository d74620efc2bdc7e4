"""RankGAN. Lin, Li, He, Zhang and Sun, NeurIPS 2017, arXiv:1705.11001.

A ranker takes the discriminator's place. It scores a sentence s by how near its features lie to real
references U, beside a comparison set C of the other side's sentences:

    P(s | u, C) = exp(gamma cos(s, u)) / sum over s' in C + {s} of exp(gamma cos(s', u))
    R(s | U, C) = the mean of P over U
    L_R = -log R(real | U, C generated) + log R(sample | U, C real)

The generator follows SeqGAN's rollouts, with R(. | U, C real) as the reward. Half of each real batch is U.
"""

from collections.abc import Callable

import keras
import tensorflow as tf
from pydantic import NonNegativeFloat, PositiveFloat
from pydantic.dataclasses import dataclass

from zoo.decoding.cell import Given
from zoo.families.adversarial import AdversarialSettings, presets_with
from zoo.families.game import ONE_CRITIC, Comparing, accuracy
from zoo.families.policy.seqgan import SeqGAN
from zoo.families.schedule import Batch, Logs
from zoo.networks.layers import unit
from zoo.ops.noise import Noise, dropout


def rank_scores(features: tf.Tensor, references: tf.Tensor, rivals: tf.Tensor, gamma: float) -> tf.Tensor:
    """R `[n]` of `features` `[n, size]`. The other two are features too."""
    own, theirs = (gamma * tf.matmul(unit(x), unit(references), transpose_b=True) for x in (features, rivals))
    return tf.reduce_mean(tf.sigmoid(own - tf.reduce_logsumexp(theirs, axis=0)), axis=1)


@dataclass(frozen=True, kw_only=True)
class RankGANSettings(AdversarialSettings):
    """SeqGAN's, as in the public reproduction that `gamma` is from."""

    gamma: PositiveFloat = 1.0
    critic_l2: NonNegativeFloat = 0.0


@keras.saving.register_keras_serializable("zoo")
class RankGAN(Comparing, SeqGAN):
    family_name = "rankgan"
    defaults = RankGANSettings()
    presets = presets_with({"gamma": 4.0, "critic_dropout": 0.0})  # its noise drowns the cosines
    unfit = {**SeqGAN.unfit, **ONE_CRITIC, "critic_l2": "its ranker has no output layer"}
    settings: RankGANSettings

    def values(self, ids: tf.Tensor, batch: Batch, given: Given, noise: Noise) -> tf.Tensor:
        return self.roll_out(ids, self.ranker(batch["ids"]), noise)

    def ranker(self, real: tf.Tensor) -> Callable[[tf.Tensor], tf.Tensor]:
        references, rivals = halves(self.critic.features_of(real))
        return lambda ids: rank_scores(self.critic.features_of(ids), references, rivals, self.settings.gamma)

    def critic_loss(self, real: tf.Tensor, fake: tf.Tensor, noise: Noise) -> tuple[tf.Tensor, Logs]:
        features = self.critic.features_of(tf.concat([real, fake], axis=0), noise, self.blur())
        of_real, of_fake = halves(dropout(features, self.critic.dropout, noise, "features"))
        (references, humans), gamma = halves(of_real), self.settings.gamma
        machines = of_fake[: humans.shape[0]]
        high = tf.math.log(rank_scores(humans, references, machines, gamma))
        low = tf.math.log(rank_scores(machines, references, humans, gamma))
        loss = tf.reduce_mean(low - high)
        return loss, {"critic_loss": loss, "critic_accuracy": accuracy(high - low, low - high)}

    def score(self, ids: tf.Tensor, **given: tf.Tensor) -> tf.Tensor:
        return self.ranker(self.seen.read())(ids)


def halves(rows: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    return rows[: rows.shape[0] // 2], rows[rows.shape[0] // 2 :]
