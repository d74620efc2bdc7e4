"""The baseline: an LSTM language model trained by maximum likelihood. It may read labels and sources.

With `scheduled_sampling` (Bengio et al. 2015) it reads more and more of its own tokens in place of
the real ones, while the targets stay real. The share rises linearly; a drawn END is not read, and
the rest of that sentence is real.
"""

import keras
import tensorflow as tf
from pydantic.dataclasses import dataclass

from zoo.data.vocabulary import END, FREE
from zoo.decoding.cell import StepCell
from zoo.decoding.loop import decode, lanes_for
from zoo.families.language import LanguageFamily
from zoo.families.schedule import Batch, Logs
from zoo.families.settings import COMPACT_LSTM, SMOKE_LSTM, LanguageSettings, Share
from zoo.losses.likelihood import negative_log_likelihood
from zoo.ops.noise import Noise
from zoo.ops.sequences import scored_mask


@dataclass(frozen=True, kw_only=True)
class MLESettings(LanguageSettings):
    scheduled_sampling: Share = 0.0  # what the share of own tokens gains every 1,000 steps
    labels: bool = False  # read each text's label,
    sources: bool = False  # and attend to its source


@keras.saving.register_keras_serializable("zoo")
class MLE(LanguageFamily):
    family_name = "mle"
    defaults = MLESettings()
    presets = {"paper": {}, "compact": COMPACT_LSTM, "smoke": SMOKE_LSTM}
    settings: MLESettings

    def build_generator(self) -> StepCell:
        labels, sources = self.pick("labels", "sources").values()
        return (
            self.conditional("lstm", labels, "answer" * sources)
            if labels or sources
            else super().build_generator()
        )

    def train_step(self, batch: Batch) -> Logs:
        return self.report(self.mle_step(batch))

    def mle_loss(self, batch: Batch, noise: Noise) -> tuple[tf.Tensor, Logs]:
        ids, given = batch["ids"], self.conditions(batch, noise)
        history = self.mix_in_own_tokens(ids, noise, **given) if self.settings.scheduled_sampling else ids
        writer = self.generator.given(given, noise)
        log_probs = writer.words.log_probs(writer.outputs(ids, noise, history), ids)
        nll = negative_log_likelihood(log_probs, scored_mask(ids))
        return nll, {"nll": nll}

    def mix_in_own_tokens(self, ids: tf.Tensor, noise: Noise, **given: tf.Tensor) -> tf.Tensor:
        share = self.settings.scheduled_sampling * tf.cast(noise.step, tf.float32) / 1000
        own = (noise.fork("coins").uniform(ids.shape) < share) & tf.not_equal(ids, END)
        uniform = noise.fork("tokens").uniform(ids.shape)
        mixed = decode(
            self.generator.given(given),
            uniform,
            forced=tf.where(own, FREE, ids),
            lanes=lanes_for(ids.shape[0]),
        )
        return tf.where(tf.equal(mixed.ids, END), ids, mixed.ids)
