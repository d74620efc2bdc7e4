"""TextGAN. Zhang, Gan, Fan, Chen, Henao, Shen and Carin, ICML 2017, arXiv:1706.03850; and its first
form, Zhang, Gan and Carin 2016.

The generator matches the distribution of the discriminator's features f, not its verdict. That
discriminator first learns to tell sentences from copies with two words swapped.

    2017   L_G = MMD^2(f_real, f_fake)
           L_D = cross-entropy - lambda_m MMD^2 + lambda_r |z - head(f_fake)|^2
    2016   L_G = the symmetric KL of Gaussians with the features' running moments
           L_D = cross-entropy

Departures: the CNN is SeqGAN's, with a highway layer, and labels are not smoothed by the code's 0.01.
"""

import dataclasses
from typing import Any, Literal

import keras
import tensorflow as tf
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from pydantic.dataclasses import dataclass

from zoo.data.vocabulary import END
from zoo.families.feature_matching import COMPACT_MATCHING, SMOKE_MATCHING, FeatureMatching, MatchingSettings
from zoo.families.game import accuracy
from zoo.families.schedule import Batch, Logs, Phase, Turn
from zoo.families.settings import BatchSize, Share, Sizes, Widths
from zoo.families.updates import minimize
from zoo.losses.adversarial import binary_cross_entropy
from zoo.losses.features import gaussian_divergence, moments, squared_mmd
from zoo.networks.critic import Text
from zoo.networks.layers import Dense
from zoo.ops.noise import Noise
from zoo.ops.replicas import Memory


@dataclass(frozen=True, kw_only=True)
class TextGANSettings(MatchingSettings):
    """From the authors' code, except the lengths of the phases and `memory`."""

    batch_size: BatchSize = 256
    embedding: PositiveInt = 300
    hidden: PositiveInt = 500
    latent: PositiveInt = 900
    sharpness: PositiveFloat = 1000.0
    critic_embedding: PositiveInt = 300
    critic_widths: Sizes = (3, 4, 5)
    critic_filters: Sizes = (300, 300, 300)
    generator_rate: PositiveFloat = 5e-5
    generator_steps: PositiveInt = 5
    critic_pretraining: NonNegativeInt = 2000
    iterations: NonNegativeInt = 20_000
    matching: Literal["mmd", "moments"] = "mmd"  # 2017, or 2016
    bandwidths: Widths = (20.0,)
    mmd_weight: NonNegativeFloat = 1e-3
    code_weight: NonNegativeFloat = 1e-3
    ridge: PositiveFloat = 0.1  # on the covariances
    memory: Share = 0.9  # of the running moments


def swap_two_words(ids: tf.Tensor, noise: Noise) -> tf.Tensor:
    """At two different places in each row that has them."""
    words, places = (
        tf.reduce_sum(tf.cast(tf.not_equal(ids, END), tf.float32), 1, True),
        tf.range(ids.shape[1]),
    )
    shares = noise.uniform([2, ids.shape[0], 1])
    first = tf.floor(shares[0] * words)
    second = (first + 1 + tf.floor(shares[1] * (words - 1))) % tf.maximum(words, 1)
    first, second = tf.cast(first, tf.int32), tf.cast(second, tf.int32)
    order = tf.where(tf.equal(places, first), second, tf.where(tf.equal(places, second), first, places))
    return tf.gather(ids, order, batch_dims=1)


@keras.saving.register_keras_serializable("zoo")
class TextGAN(FeatureMatching):
    family_name = "textgan"
    defaults = TextGANSettings()
    presets = {
        "paper": {},
        "compact": COMPACT_MATCHING
        | {
            "batch_size": 64,
            "sharpness": 100.0,
            "bandwidths": (2.0, 4.0, 8.0),
            "generator_steps": 1,
            "critic_pretraining": 1000,
            "critic_rate": 1e-3,
        },
        "smoke": SMOKE_MATCHING | {"critic_pretraining": 2},
    }
    settings: TextGANSettings

    def generator_step(self, batch: Batch) -> Logs:
        logs = super().generator_step(batch)
        if "moments" in logs:
            self.running.assign(logs.pop("moments"))
        return logs

    def generator_loss(self, batch: Batch, noise: Noise) -> tuple[tf.Tensor, Logs]:
        real, fake = self.features(batch["ids"], self.write(batch, noise)[1], noise)
        if self.settings.matching == "mmd":
            loss = squared_mmd(real, fake, self.settings.bandwidths)
            return loss, {"generator_loss": loss}
        memory = tf.where(noise.step > 0, self.settings.memory, 0.0)
        both = memory * self.running + (1 - memory) * tf.stack([moments(real), moments(fake)])
        loss = gaussian_divergence(both[0], both[1], self.settings.ridge)
        return loss, {"generator_loss": loss, "moments": both}

    def fake_text(self, batch: Batch, noise: Noise) -> Any:
        return self.write(batch, noise)

    def critic_loss(
        self, real: tf.Tensor, fake: tuple[tf.Tensor, Text], noise: Noise
    ) -> tuple[tf.Tensor, Logs]:
        settings, (code, text) = self.settings, fake
        real_features, fake_features = self.features(real, text, noise)
        loss, logs = self.tell_apart(real_features, fake_features, noise)
        if settings.matching == "mmd":
            missed = tf.reduce_mean(
                tf.reduce_sum(tf.square(self.code_head.apply(fake_features) - code), axis=1)
            )
            apart = squared_mmd(real_features, fake_features, settings.bandwidths)
            loss += settings.code_weight * missed - settings.mmd_weight * apart
        return loss, logs

    def swap_step(self, batch: Batch) -> Logs:
        learner, ids = self.learners["discriminator"], batch["ids"]
        noise = learner.noise()
        swapped = swap_two_words(ids, noise.fork("swaps"))
        return minimize(
            lambda: self.tell_apart(*self.features(ids, swapped, noise), noise),
            learner,
        )

    def tell_apart(self, real: tf.Tensor, fake: tf.Tensor, noise: Noise) -> tuple[tf.Tensor, Logs]:
        logits = tf.split(self.critic.verdict(tf.concat([real, fake], 0), noise, batches=2), 2)
        loss = binary_cross_entropy(*logits)
        return loss, {"critic_loss": loss, "critic_accuracy": accuracy(*logits)}

    def build_networks(self) -> None:
        super().build_networks()
        size = self.encoder.size
        self.code_head, self.running = Dense(size, self.settings.latent), Memory((2, size + 1, size + 1))

    def critic_weights(self) -> list[Any]:
        return super().critic_weights() + self.code_head.weights

    def phases(self, epoch_steps: int) -> list[Phase]:
        autoencoder, critic, game = super().phases(epoch_steps)
        return [autoencoder, dataclasses.replace(critic, turns=[Turn(self.swap_step)]), game]
