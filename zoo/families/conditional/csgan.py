"""CS-GAN. Li, Pan, Wang, Yang and Cambria, Information Sciences 450, 2018.

The generator reads a class. One judge asks whether a sentence is real, another whether it has that class,
and rollouts value each token by both.

    R(y, c) = D(y) + alpha C(c | y)        L_D = BCE + CE(c | real y)

Guessed: that sum, its alpha, and that the two judges share their convolutions. Departure: the generator
has no noise vector, which pretraining by likelihood would teach it to ignore.
"""

import keras
import tensorflow as tf
from pydantic import NonNegativeFloat
from pydantic.dataclasses import dataclass

from zoo.decoding.cell import StepCell
from zoo.decoding.choice import pick
from zoo.families.adversarial import AdversarialSettings
from zoo.families.conditioned import ConditionalGame, verdict_and_class_loss
from zoo.families.schedule import Logs
from zoo.networks.critic import Classifier, Text
from zoo.ops.noise import Noise


@dataclass(frozen=True, kw_only=True)
class CSGANSettings(AdversarialSettings):
    """The networks and schedule are SeqGAN's. The paper's were not found."""

    class_weight: NonNegativeFloat = 1.0  # alpha


@keras.saving.register_keras_serializable("zoo")
class CSGAN(ConditionalGame):
    family_name = "csgan"
    defaults = CSGANSettings()
    logged = (*ConditionalGame.logged, "class_accuracy")
    settings: CSGANSettings

    def reward(self, ids: tf.Tensor, **given: tf.Tensor) -> tf.Tensor:
        logits, classes = self.critic.judge(ids)
        return tf.sigmoid(logits[:, 0]) + self.settings.class_weight * pick(
            tf.nn.softmax(classes), given["label"]
        )

    def score(self, ids: tf.Tensor, **given: tf.Tensor) -> tf.Tensor:
        return self.reward(ids, **given) / (1 + self.settings.class_weight)

    def verdict_loss(self, real: Text, fake: Text, noise: Noise) -> tuple[tf.Tensor, Logs]:
        return verdict_and_class_loss(self.critic, real, fake, noise, self.blur())

    def build_generator(self) -> StepCell:
        return self.conditional("lstm", label=True)

    def build_critic(self) -> Classifier:
        return Classifier(self.build_body(), self.settings.critic_dropout, self.shape.classes)
