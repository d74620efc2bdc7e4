"""SentiGAN (Wang and Wan, IJCAI 2018) and C-SentiGAN (the same, Artificial Intelligence 275, 2019).

Each of k classes has a generator of its own, and one discriminator sorts text into those classes and a
further one for samples. A generator minimises a penalty times the token's probability, not its log.

    V_t = 1 - mean D_i(y_1..t and a completion)        L_Gi = sum_t G_i(y_t | y_<t) V_t

In C-SentiGAN the generators are encoder-decoders, and D reads their input too; that form is our guess.
Departures: generators start from zeros and not from noise, which pretraining would teach them to ignore.
They share the rows of a batch, and all the game's optimizers are Adam, where the paper's are RMSProp.
"""

import dataclasses
from typing import Any

import keras
import tensorflow as tf
from pydantic import NonNegativeInt, PositiveInt
from pydantic.dataclasses import dataclass

from zoo.decoding.cell import StepCell
from zoo.decoding.choice import pick
from zoo.errors import ZooError
from zoo.families.adversarial import AdversarialSettings
from zoo.families.conditioned import COMPACT, SMOKE, ConditionalGame, class_or_fake_loss
from zoo.families.schedule import Batch, Logs
from zoo.families.updates import minimize
from zoo.losses.policy import policy_gradient, value_gains
from zoo.networks.critic import Body, Classifier, Text
from zoo.networks.mixture import Mixture
from zoo.networks.paired import PairedBody
from zoo.ops.noise import Noise
from zoo.ops.sequences import live_mask

MOST_CLASSES = 20


@dataclass(frozen=True, kw_only=True)
class SentiGANSettings(AdversarialSettings):
    """From the paper. The CNN and the rest are SeqGAN's, as in the authors' code."""

    embedding: PositiveInt = 300
    hidden: PositiveInt = 300
    rollouts: PositiveInt = 15
    generator_steps: PositiveInt = 5
    critic_rounds: NonNegativeInt = 1


@keras.saving.register_keras_serializable("zoo")
class SentiGAN(ConditionalGame):
    family_name = "sentigan"
    defaults = SentiGANSettings()
    presets = {
        "paper": {},
        "compact": COMPACT | {"generator_steps": 1},
        "smoke": SMOKE | {"generator_steps": 1},
    }
    reads_source = False
    generator: Mixture

    def score(self, ids: tf.Tensor, **given: tf.Tensor) -> tf.Tensor:
        """D_i(y), for each row's label i."""
        return tf.exp(pick(self.critic.class_or_fake(self.text(ids, **given)), given["label"]))

    def generator_step(self, batch: Batch) -> Logs:
        learner, rows = self.learners["generator"], batch["ids"].shape[0]
        noise, count = learner.noise(), min(rows, max(2, rows // self.shape.classes))
        asked = {name: values[:count] for name, values in self.requests(batch, noise).items()}
        plays: list[tuple[Any, ...]] = []
        for label, generator in enumerate(self.generator.generators):
            given = asked | {"label": tf.fill([count], label)}
            own = noise.fork(str(label))
            plays.append((generator, given, *self.sample_and_value(count, own, given=given, cell=generator)))

        def objective() -> tuple[tf.Tensor, Logs]:
            loss = tf.add_n(
                [
                    self.penalty(cell.given(given).log_probs(ids), values, ids)
                    for cell, given, ids, values in plays
                ]
            )
            return loss, {
                "generator_loss": loss,
                "reward": tf.reduce_mean([play[-1][:, -1] for play in plays]),
            }

        return minimize(objective, learner)

    def penalty(self, log_probs: tf.Tensor, values: tf.Tensor, ids: tf.Tensor) -> tf.Tensor:
        """A `baseline` changes this objective: it removes the flattening that any constant penalty causes."""
        rewards = value_gains(values) if self.settings.baseline else values - 1
        return policy_gradient(tf.exp(log_probs), rewards, live_mask(ids))

    def verdict_loss(self, real: Text, fake: Text, noise: Noise) -> tuple[tf.Tensor, Logs]:
        return class_or_fake_loss(self.critic, real, fake, noise, self.blur())

    def build_generator(self) -> StepCell:
        self.require("label", *["source"] * self.reads_source)
        if self.shape.classes > MOST_CLASSES:
            raise ZooError(
                f"{self.family_name} has a generator for each label, and takes {MOST_CLASSES} at most. "
                f"For {self.shape.classes}, try csgan."
            )
        return Mixture(self.sizes(), self.reads_source, **vars(self.shape))

    def build_critic(self) -> Classifier:
        return Classifier(self.build_body(), self.settings.critic_dropout, self.shape.classes)


@keras.saving.register_keras_serializable("zoo")
class CSentiGAN(SentiGAN):
    family_name = "c-sentigan"
    presets = {
        **SentiGAN.presets,
        "compact": {**SentiGAN.presets["compact"], "critic_pretraining": 200, "iterations": 100},
    }
    reads_source = True

    def build_body(self) -> Body:
        longest = max(self.shape.max_length, self.shape.source_length)
        return PairedBody(self.settings.cnn(dataclasses.replace(self.shape, max_length=longest)))
