"""FM-GAN. Chen, Dai, Tao, Shen, Gan, Zhang, Zhang and Carin, NeurIPS 2018, arXiv:1809.06297.

TextGAN's generator, with an optimal-transport cost between the two batches of features. The generator
lowers that feature-mover's distance, and the feature extractor raises it.

    C_ij = 1 - cos(fake_i, real_j)      FMD = sum P * C, where IPOT finds the plan P

Departure: the extractor is SeqGAN's CNN, with one layer of convolutions where the paper has three.
"""

import keras
import tensorflow as tf
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt
from pydantic.dataclasses import dataclass

from zoo.families.feature_matching import COMPACT_MATCHING, SMOKE_MATCHING, FeatureMatching, MatchingSettings
from zoo.families.schedule import Batch, Logs
from zoo.families.settings import BatchSize, Sizes
from zoo.losses.features import feature_movers_distance
from zoo.networks.critic import Text
from zoo.ops.noise import Noise


@dataclass(frozen=True, kw_only=True)
class FMGANSettings(MatchingSettings):
    """From a copy of the authors' code, except the lengths of the phases."""

    batch_size: BatchSize = 256
    embedding: PositiveInt = 300
    hidden: PositiveInt = 100
    critic_embedding: PositiveInt = 300
    critic_widths: Sizes = (5,)
    critic_filters: Sizes = (300,)
    generator_rate: PositiveFloat = 1e-5
    critic_rate: PositiveFloat = 1e-5
    iterations: NonNegativeInt = 20_000
    transport_step: PositiveFloat = 1.0  # IPOT's beta
    transport_iterations: PositiveInt = 50


@keras.saving.register_keras_serializable("zoo")
class FMGAN(FeatureMatching):
    family_name = "fmgan"
    defaults = FMGANSettings()
    presets = {"paper": {}, "compact": COMPACT_MATCHING | {"batch_size": 64}, "smoke": SMOKE_MATCHING}
    unfit = {
        **FeatureMatching.unfit,
        **dict.fromkeys(["minibatch", "critic_dropout"], "its critic gives no verdict"),
    }
    logged = ("generator_loss", "critic_loss")
    settings: FMGANSettings

    def distance(self, real: tf.Tensor, fake: Text, noise: Noise) -> tf.Tensor:
        features = self.features(real, fake, noise)
        return feature_movers_distance(
            *features, *self.pick("transport_step", "transport_iterations").values()
        )

    def fake_text(self, batch: Batch, noise: Noise) -> Text:
        return self.write(batch, noise)[1]

    def generator_loss(self, batch: Batch, noise: Noise) -> tuple[tf.Tensor, Logs]:
        loss = self.distance(batch["ids"], self.fake_text(batch, noise), noise)
        return loss, {"generator_loss": loss}

    def critic_loss(self, real: tf.Tensor, fake: Text, noise: Noise) -> tuple[tf.Tensor, Logs]:
        loss = -self.distance(real, fake, noise)
        return loss, {"critic_loss": loss}
