"""FA-GAN. Li, Mao, Lin and Feng, Neurocomputing 2023, arXiv:2308.00939.

The generator reads a class and the features of a real sentence, which keep its samples varied. It is a
relational memory with Gumbel-softmax output, and the discriminator has a second head for the class.

    L_D = BCE + CE(c | real y)        L_G = -log D(y) + alpha CE(c | y)

Only the abstract and a review were at hand, so the losses and sizes are guesses. The paper's feature encoder
and fixed word table are pretrained elsewhere. Here an LSTM and the table learn to restore noised sentences,
and the table is fixed from then on.
"""

import keras
import tensorflow as tf
from pydantic import NonNegativeFloat
from pydantic.dataclasses import dataclass

from zoo.decoding.cell import Given, StepCell
from zoo.families.conditioned import restoring, verdict_and_class_loss
from zoo.families.game import ONE_CRITIC
from zoo.families.relaxed.relgan import COMPACT_SHORT, SMOKE, RelGAN, RelGANSettings
from zoo.families.schedule import Batch, Logs
from zoo.families.settings import Share
from zoo.losses.likelihood import cross_entropy
from zoo.networks.critic import Classifier, Text
from zoo.ops.noise import Noise
from zoo.ops.sequences import live_mask


@dataclass(frozen=True, kw_only=True)
class FAGANSettings(RelGANSettings):
    """The networks and schedule are RelGAN's."""

    class_weight: NonNegativeFloat = 1.0  # alpha
    word_noise: Share = 0.2  # the share of a source's words that training hides or swaps


@keras.saving.register_keras_serializable("zoo")
class FAGAN(RelGAN):
    family_name = "fagan"
    defaults = FAGANSettings()
    presets = {"paper": {}, "compact": COMPACT_SHORT, "smoke": SMOKE}
    unfit = {**ONE_CRITIC, **dict.fromkeys(["loss", "penalty", "minibatch"], "it has losses of its own")}
    logged = (*RelGAN.logged, "class_accuracy")
    settings: FAGANSettings

    def conditions(self, batch: Batch, noise: Noise) -> Given:
        return restoring(batch, self.settings.word_noise, noise)

    def generator_loss(self, batch: Batch, noise: Noise) -> tuple[tf.Tensor, Logs]:
        logits, classes = self.critic.judge(self.fake_text(batch, noise), noise, self.blur())
        wrong_class = cross_entropy(classes, tf.one_hot(batch["label"], self.shape.classes))
        loss = tf.reduce_mean(tf.nn.softplus(-logits)) + self.settings.class_weight * wrong_class
        return loss, {"generator_loss": loss}

    def real_text(self, batch: Batch, noise: Noise) -> Text:
        return Text(batch["ids"], live_mask(batch["ids"]), tf.one_hot(batch["label"], self.shape.classes))

    def critic_loss(self, real: Text, fake: Text, noise: Noise) -> tuple[tf.Tensor, Logs]:
        return verdict_and_class_loss(self.critic, real, fake, noise, self.blur())

    def build_generator(self) -> StepCell:
        return self.conditional("relational", label=True, source="rewrite", attention=False)

    def build_critic(self) -> Classifier:
        return Classifier(self.build_body(), self.settings.critic_dropout, self.shape.classes)

    def generator_weights(self) -> list[keras.Variable]:
        table = self.generator.core.words.embedding
        return [weight for weight in super().generator_weights() if weight is not table]
