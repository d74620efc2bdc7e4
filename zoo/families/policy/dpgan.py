"""DP-GAN. Xu, Ren, Lin and Sun, EMNLP 2018, arXiv:1802.01345.

The discriminator is a language model that learns to predict samples and to be surprised by real text. Its
surprise is the reward, so what the generator repeats earns little, and new text earns more.

    r_t = -log D(y_t | y_<t)       S = mean_t r_t       L_D = S(sample) - S(real)
    A_t = sum_(s>=t) gamma^(s-1) S r_s       L_G = PG(A), on samples and on real text

As in the released code, r_t is capped, and `real_weight` and `sample_weight` can turn down the two terms
that have no bound. Departures: there is one decoder, of single sentences, and it is trained by Adam. Samples
and real text share one update, where the paper alternates, since clipping each would undo their weights.
"""

import keras
import tensorflow as tf
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from pydantic.dataclasses import dataclass

from zoo.families.base import Roles
from zoo.families.schedule import Batch, Logs, Phase, Turn
from zoo.families.settings import COMPACT_SMALL, SMOKE_LSTM, Weight
from zoo.families.solitary import SolitaryFamily, SolitarySettings
from zoo.families.updates import minimize
from zoo.losses.likelihood import sentence_means
from zoo.losses.policy import discounted_returns, policy_gradient
from zoo.networks.lstm import LSTMGenerator
from zoo.ops.sequences import live_mask, scored_mask


@dataclass(frozen=True, kw_only=True)
class DPGANSettings(SolitarySettings):
    """Sizes, the clip and the cap are the authors' code's. The rest is ours."""

    embedding: PositiveInt = 128
    hidden: PositiveInt = 256
    clip_norm: NonNegativeFloat = 2.0
    mle_epochs: NonNegativeInt = 10
    mle_rate: PositiveFloat = 1e-3
    critic_hidden: PositiveInt = 256
    critic_rate: PositiveFloat = 1e-3
    critic_pretraining: NonNegativeInt = 2000
    iterations: NonNegativeInt = 10_000
    generator_rate: PositiveFloat = 1e-4
    discount: Weight = 1.0  # gamma
    cap: PositiveFloat = 12.0
    real_weight: NonNegativeFloat = 1.0  # of real text in L_D; the code has 0.0001
    sample_weight: NonNegativeFloat = 1.0  # of samples in L_G, beside real text; the code has 0.001


COMPACT = COMPACT_SMALL | {
    "critic_hidden": 64,
    "critic_rate": 0.01,
    "critic_pretraining": 300,
    "iterations": 300,
    "generator_rate": 3e-4,
    "real_weight": 0.1,
    "sample_weight": 0.1,
}
SMOKE = SMOKE_LSTM | {"critic_hidden": 8, "critic_pretraining": 2, "iterations": 4}


@keras.saving.register_keras_serializable("zoo")
class DPGAN(SolitaryFamily):
    family_name = "dpgan"
    defaults = DPGANSettings()
    presets = {"paper": {}, "compact": COMPACT, "smoke": SMOKE}
    logged = ("generator_loss", "surprise", "real_surprise", "critic_loss")
    settings: DPGANSettings

    def generator_step(self, batch: Batch) -> Logs:
        learner, real = self.learners["generator"], batch["ids"]
        noise = learner.noise()
        fake = self.draw(real.shape[0], noise.fork("samples"))
        of_real, of_fake = tf.split(self.advantages(tf.concat([real, fake], axis=0)), 2)

        def objective() -> tuple[tf.Tensor, Logs]:
            forced = policy_gradient(self.generator.log_probs(real, noise), of_real, scored_mask(real))
            free = policy_gradient(self.generator.log_probs(fake), of_fake, live_mask(fake))
            loss = forced + self.settings.sample_weight * free
            return loss, {"generator_loss": loss}

        return minimize(objective, learner)

    def advantages(self, ids: tf.Tensor) -> tf.Tensor:
        rewards, means = self.surprise(ids)
        since_start = self.settings.discount ** tf.range(ids.shape[1], dtype=tf.float32)
        return means[:, None] * discounted_returns(since_start * rewards, 1.0)

    def discriminator_step(self, batch: Batch) -> Logs:
        learner, real = self.learners["discriminator"], batch["ids"]
        ids = tf.concat([real, self.draw(real.shape[0], learner.noise().fork("negatives"))], axis=0)

        def objective() -> tuple[tf.Tensor, Logs]:
            of_real, of_fake = tf.split(-self.discriminator.log_probs(ids), 2)
            own, others = tf.split(scored_mask(ids), 2)
            # A sample is not capped here, or a word past the cap could never be learned.
            real_mean = tf.reduce_mean(sentence_means(tf.minimum(of_real, self.settings.cap), own))
            fake_mean = tf.reduce_mean(sentence_means(of_fake, others))
            loss = fake_mean - self.settings.real_weight * real_mean
            return loss, {"critic_loss": loss, "surprise": fake_mean, "real_surprise": real_mean}

        return minimize(objective, learner)

    def surprise(self, ids: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """r `[batch, time]` and S `[batch]`."""
        rewards = tf.minimum(-self.discriminator.log_probs(ids), self.settings.cap)
        return rewards, sentence_means(rewards, scored_mask(ids))

    def score(self, ids: tf.Tensor, **given: tf.Tensor) -> tf.Tensor:
        return self.surprise(ids)[1] / self.settings.cap

    def build_networks(self) -> None:
        super().build_networks()
        width = self.settings.critic_hidden
        self.discriminator = LSTMGenerator(width, width, self.settings.tied, **vars(self.shape))

    def roles(self, epoch_steps: int | None) -> Roles:
        own = (self.discriminator.trainable_weights, self.adam(self.settings.critic_rate))
        return super().roles(epoch_steps) | {"discriminator": own}

    def warm_up(self) -> list[Phase]:
        return [
            Phase("critic", self.settings.critic_pretraining, [Turn(self.discriminator_step)], watched=False)
        ]

    def game_turns(self) -> list[Turn]:
        return [Turn(self.generator_step), Turn(self.discriminator_step)]
