"""CD-GAN. Zhang, Wang, Yin and Huang, IEEE Access 7, 2019.

Labelled text of one domain teaches an encoder-decoder to change the sentiment of text in another, whose
rows have no label. One discriminator names the sentiment and another the domain.

    R = alpha D_s(the label asked for | y) + (1 - alpha) D_d(the source's domain | y)
    L_G = the policy gradient of R, by rollouts + beta * the loss of restoring a noised sentence

Only the abstract and a survey were at hand, so those sums and all sizes are guesses. Ours: D_d has a third
class for samples, which rewards fluency and gives it work on data of one domain.
"""

from typing import Annotated, Any

import keras
import tensorflow as tf
from pydantic import Field, NonNegativeFloat
from pydantic.dataclasses import dataclass

from zoo.decoding.cell import Given, StepCell
from zoo.decoding.choice import pick
from zoo.families.adversarial import AdversarialSettings
from zoo.families.conditioned import COMPACT, SMOKE, ConditionalGame, class_or_fake_loss, restoring
from zoo.families.schedule import Batch, Logs
from zoo.families.settings import Share
from zoo.losses.likelihood import cross_entropy
from zoo.networks.critic import Classifier, Text
from zoo.networks.layers import Dense, embed
from zoo.ops.noise import Noise


@dataclass(frozen=True, kw_only=True)
class CDGANSettings(AdversarialSettings):
    """The CNNs and the schedule are SeqGAN's."""

    sentiment_share: Annotated[float, Field(ge=0, le=1)] = 0.5  # alpha
    reconstruction_weight: NonNegativeFloat = 1.0  # beta
    word_noise: Share = 0.3  # the share of a source's words that pretraining hides or swaps


@keras.saving.register_keras_serializable("zoo")
class CDGAN(ConditionalGame):
    family_name = "cdgan"
    defaults = CDGANSettings()
    presets = {
        "paper": {},
        "compact": COMPACT | {"mle_epochs": 4, "dropout": 0.1, "iterations": 100, "generator_rate": 1e-3},
        "smoke": SMOKE,
    }
    settings: CDGANSettings

    def conditions(self, batch: Batch, noise: Noise) -> Given:
        return restoring(batch, self.settings.word_noise, noise)

    def requests(self, batch: Batch, noise: Noise) -> Given:
        """Each sentence, whole, under a label that is not its own."""
        wanted = self.other_labels(batch["label"], noise)
        return {"label": wanted, "source": batch["ids"], "domain": tf.cast(batch["label"] < 0, tf.int32)}

    def reward(self, ids: tf.Tensor, **given: tf.Tensor) -> tf.Tensor:
        sentiment = pick(tf.nn.softmax(self.sentiment_logits(ids)), given["label"])
        domain = tf.exp(pick(self.critic.class_or_fake(ids), given["domain"]))
        return self.settings.sentiment_share * sentiment + (1 - self.settings.sentiment_share) * domain

    def score(self, ids: tf.Tensor, **given: tf.Tensor) -> tf.Tensor:
        return 1 - tf.exp(self.critic.class_or_fake(ids)[:, -1])

    def further_loss(self, batch: Batch, noise: Noise) -> tf.Tensor:
        return self.settings.reconstruction_weight * self.mle_loss(batch, noise)[0]

    def verdict_loss(self, real: Text, fake: Text, noise: Noise) -> tuple[tf.Tensor, Logs]:
        labelled = tf.reduce_sum(real.label, axis=1)
        by_domain = real._replace(label=tf.stack([labelled, 1 - labelled], axis=1))
        loss, logs = class_or_fake_loss(self.critic, by_domain, fake, noise, self.blur())
        return loss + cross_entropy(self.sentiment_logits(real.tokens), real.label), logs

    def sentiment_logits(self, ids: tf.Tensor) -> tf.Tensor:
        body, head = self.sentiment
        return head.apply(body.read(Text.of(ids)._replace(tokens=embed(ids, body.embedding))))

    def build_generator(self) -> StepCell:
        return self.conditional("lstm", label=True, source="transfer")

    def build_critic(self) -> Classifier:
        return Classifier(self.build_body(), self.settings.critic_dropout, classes=2)

    def build_networks(self) -> None:
        super().build_networks()
        body = self.build_body()
        self.sentiment: list[Any] = [body, Dense(body.size, self.shape.classes, gain=0.01)]

    def critic_weights(self) -> list[Any]:
        return [*super().critic_weights(), *(weight for part in self.sentiment for weight in part.weights)]
