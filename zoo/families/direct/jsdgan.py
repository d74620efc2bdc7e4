"""JSD-GAN. Li, Xia, Lou, Xu, Wang and Xiao, AISTATS 2019, PMLR 89.

The best discriminator has a closed form, D* = p_data / (p_data + p), so none is trained. Descending the
Jensen-Shannon divergence to a batch is then maximum likelihood with a weight on each sentence.

    L = sum_x sg[p(x) log(1 - D*(x))] log p(x), with the batch's own frequencies as p_data

A sentence's p(x) is vanishingly small, and so is its weight. `scaling` says what stands in for it: p(x)
itself, p(x) stretched to [0, 1] over the batch as in the one public port, or (ours) its geometric
mean per token.
"""

from typing import Literal

import keras
import tensorflow as tf
from pydantic import PositiveFloat
from pydantic.dataclasses import dataclass

from zoo.families.schedule import Batch, Logs
from zoo.families.solitary import COMPACT_SOLITARY, SMOKE_SOLITARY, SolitaryFamily, SolitarySettings
from zoo.families.updates import minimize
from zoo.ops.sequences import scored_mask


@dataclass(frozen=True, kw_only=True)
class JSDGANSettings(SolitarySettings):
    """From TextGAN-PyTorch's port."""

    generator_rate: PositiveFloat = 0.01
    scaling: Literal["none", "min_max", "per_token"] = "min_max"


def sentence_weights(log_p: tf.Tensor, ids: tf.Tensor, scaling: str) -> tf.Tensor:
    """`p log(1 - D*)` for each row, never above 0. Rows that repeat a sentence share its weight."""
    repeats = tf.reduce_sum(tf.cast(tf.reduce_all(tf.equal(ids[:, None], ids), axis=2), tf.float32), axis=1)
    if scaling == "per_token":
        log_p /= tf.reduce_sum(tf.cast(scored_mask(ids), tf.float32), axis=1)
    elif scaling == "min_max":
        relative = tf.exp(log_p - tf.reduce_max(log_p))
        least = tf.reduce_min(relative)
        log_p = tf.math.log(tf.maximum((relative - least) / tf.maximum(1 - least, 1e-30), 1e-10))
    return tf.exp(log_p) * tf.math.log_sigmoid(log_p - tf.math.log(repeats / ids.shape[0])) / repeats


@keras.saving.register_keras_serializable("zoo")
class JSDGAN(SolitaryFamily):
    family_name = "jsdgan"
    defaults = JSDGANSettings()
    presets = {"paper": {}, "compact": COMPACT_SOLITARY | {"iterations": 1500}, "smoke": SMOKE_SOLITARY}
    settings: JSDGANSettings

    def generator_step(self, batch: Batch) -> Logs:
        learner, ids = self.learners["generator"], batch["ids"]
        noise = learner.noise()

        def objective() -> tuple[tf.Tensor, Logs]:
            log_p = tf.reduce_sum(self.generator.log_probs(ids, noise), axis=1)
            loss = tf.reduce_sum(
                tf.stop_gradient(sentence_weights(log_p, ids, self.settings.scaling)) * log_p
            )
            return loss, {"generator_loss": loss}

        return minimize(objective, learner)
