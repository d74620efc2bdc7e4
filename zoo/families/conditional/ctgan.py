"""CTGAN. Chen, Wu, Jia, Zheng and Huang, Neurocomputing 416, 2020. It is not the CTGAN for tables.

SeqGAN in which both networks read a label, so the reward is D(y, c). After writing, words that lie near
one of the user's keywords in the embedding are replaced by it.

Only the abstract was at hand. Guessed: how D reads the label; that real text under a wrong label is a
further negative; and the rule for replacing, which spares the commonest words in place of finding nouns.
"""

from typing import Annotated, Any

import keras
import tensorflow as tf
from pydantic import Field, NonNegativeInt
from pydantic.dataclasses import dataclass

from zoo.data.vocabulary import END, RESERVED
from zoo.decoding.cell import Given, StepCell
from zoo.decoding.choice import Controls
from zoo.decoding.loop import Decoded
from zoo.families.adversarial import AdversarialSettings
from zoo.families.conditioned import ConditionalGame
from zoo.families.schedule import Logs
from zoo.networks.conditioning import ConditionalGenerator
from zoo.networks.critic import Body, Text
from zoo.networks.layers import NEVER, unit
from zoo.networks.paired import PairedBody
from zoo.ops.noise import Noise


@dataclass(frozen=True, kw_only=True)
class CTGANSettings(AdversarialSettings):
    """The networks and schedule are SeqGAN's. The paper's were not found."""

    replace_above: Annotated[float, Field(ge=-1, le=1)] = 0.5  # the cosine with a keyword
    spared_words: NonNegativeInt = 25  # this many of the commonest are never replaced


class Customizer(ConditionalGenerator):
    kind = "customizer"
    abilities = ConditionalGenerator.abilities | {"keywords"}

    def __init__(self, sizes: dict[str, Any], replace_above: float, spared_words: int, **shape: Any) -> None:
        super().__init__("lstm", sizes, label=True, **shape)
        self.replace_above, self.spared_words = replace_above, spared_words

    def respond(
        self, uniform: tf.Tensor, controls: Controls, prompt: tf.Tensor, given: Given, **pace: Any
    ) -> Decoded:
        written = super().respond(uniform, controls, prompt, given, **pace)
        return written._replace(
            ids=tf.where(prompt < 0, self.replace(written.ids, given["keywords"]), written.ids)
        )

    def replace(self, ids: tf.Tensor, keywords: tf.Tensor) -> tf.Tensor:
        """Ids are in order of frequency, and the embedding's mean is taken out before comparing."""
        table = self.core.words.embedding
        table = unit(table - tf.reduce_mean(table, axis=0))
        cosines = tf.matmul(tf.gather(table, ids), tf.gather(table, keywords), transpose_b=True)
        cosines += NEVER * tf.cast(tf.equal(keywords, END), tf.float32)[:, None]
        nearest = tf.gather(keywords, tf.argmax(cosines, axis=2, output_type=tf.int32), batch_dims=1)
        eligible = (ids >= RESERVED + self.spared_words) & (
            tf.reduce_max(cosines, axis=2) > self.replace_above
        )
        return tf.where(eligible, nearest, ids)


@keras.saving.register_keras_serializable("zoo")
class CTGAN(ConditionalGame):
    family_name = "ctgan"
    defaults = CTGANSettings()
    settings: CTGANSettings

    def verdict_loss(self, real: Text, fake: Text, noise: Noise) -> tuple[tf.Tensor, Logs]:
        loss, logs = super().verdict_loss(real, fake, noise)
        if self.shape.classes == 1:
            return loss, logs
        wrong = self.other_labels(tf.argmax(real.label, axis=1, output_type=tf.int32), noise)
        mislabelled = self.critic.logits(self.text(real.tokens, wrong), noise, self.blur())
        return loss + tf.reduce_mean(tf.nn.softplus(mislabelled)) / 2, logs

    def build_generator(self) -> StepCell:
        self.require("label")
        return Customizer(self.sizes(), **self.pick("replace_above", "spared_words"), **vars(self.shape))

    def build_body(self) -> Body:
        return PairedBody(super().build_body(), classes=self.shape.classes)
