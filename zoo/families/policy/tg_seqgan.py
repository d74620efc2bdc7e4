"""TG-SeqGAN. Wu and Wang, IEEE Access 8, 2020.

SeqGAN, guided by the truth: a sample also loses by its distance from real text. The discriminator's words
attend to one another before its convolutions read them.

    d(y) = min over a real batch of 1 - cos(f(y), f(x))       R(y) = D(y) - beta d(y)

Only a survey's account was at hand. The distance, beta and the form of the attention are our guesses.
"""

from collections.abc import Sequence

import keras
import tensorflow as tf
from pydantic import NonNegativeFloat
from pydantic.dataclasses import dataclass

from zoo.data.vocabulary import TextShape
from zoo.decoding.cell import Given
from zoo.families.adversarial import PRESETS, AdversarialSettings
from zoo.families.game import ONE_CRITIC
from zoo.families.policy.seqgan import SeqGAN
from zoo.families.schedule import Batch
from zoo.networks.cnn import CNNFeatures
from zoo.networks.critic import Body, Text
from zoo.networks.layers import Dense, unit
from zoo.networks.transformer import attend
from zoo.ops.noise import Noise


class AttentiveCNN(CNNFeatures):
    """One head of self-attention, added to the embeddings."""

    def __init__(
        self, shape: TextShape, embedding: int, widths: Sequence[int], filters: Sequence[int]
    ) -> None:
        super().__init__(shape, embedding, widths, filters)
        self.attention = Dense(embedding, 3 * embedding)

    def read(self, embedded: Text) -> tf.Tensor:
        attended = attend(self.attention.apply(embedded.tokens), 1, embedded.live[:, None])
        return super().read(embedded._replace(tokens=embedded.tokens + attended))


def distance(features: tf.Tensor, real: tf.Tensor) -> tf.Tensor:
    """d `[n]`, from the features of `[n, size]` samples and of real texts."""
    return 1 - tf.reduce_max(tf.matmul(unit(features), unit(real), transpose_b=True), axis=1)


@dataclass(frozen=True, kw_only=True)
class TGSeqGANSettings(AdversarialSettings):
    truth_weight: NonNegativeFloat = 1.0  # beta


@keras.saving.register_keras_serializable("zoo")
class TGSeqGAN(SeqGAN):
    family_name = "tg-seqgan"
    defaults = TGSeqGANSettings()
    presets = PRESETS
    unfit = {**SeqGAN.unfit, **ONE_CRITIC}
    settings: TGSeqGANSettings

    def values(self, ids: tf.Tensor, batch: Batch, given: Given, noise: Noise) -> tf.Tensor:
        truth = self.critic.features_of(batch["ids"])

        def reward(done: tf.Tensor) -> tf.Tensor:
            features = self.critic.features_of(done)
            verdicts = tf.sigmoid(self.critic.verdict(features)[:, 0])
            return verdicts - self.settings.truth_weight * distance(features, truth)

        return self.roll_out(ids, reward, noise)

    def build_body(self) -> Body:
        return AttentiveCNN(
            self.shape, *self.pick("critic_embedding", "critic_widths", "critic_filters").values()
        )
