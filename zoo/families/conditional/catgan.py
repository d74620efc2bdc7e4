"""CatGAN. Liu, Wang and Liang, AAAI 2020, arXiv:1911.06641. With one class, or none, it is EvoGAN.

RelGAN whose generator reads a class, and whose losses compare samples with real text of their own class.
Each step is evolutionary. Two losses and three inverse temperatures make six children, each one update
away from the parent. For each loss the temperature with the best quality goes on, and of those two the
one with the best quality and diversity survives. For the logits a of real text and b of samples:

    L_D = softplus(mean b - a) + softplus(b - mean a)        F_q = sum sigmoid(b - mean a)
    L_G = L_D with a and b swapped, or softplus(a - b)       F_d = the NLL of the child's own samples

As in the released code, there is no term over all classes pooled. Departures: a batch holds the classes
as the data does, and a class's vector is added to each input where the code joins it.
"""

from typing import Any

import keras
import tensorflow as tf
from pydantic import NonNegativeFloat, PositiveInt
from pydantic.dataclasses import dataclass

from zoo.decoding.cell import StepCell
from zoo.families.game import ONE_CRITIC, accuracy
from zoo.families.relaxed.relgan import COMPACT_SHORT, SMOKE, RelGAN, RelGANSettings
from zoo.families.schedule import Batch, Logs
from zoo.families.updates import minimize
from zoo.losses.adversarial import centred_by_class, class_means, relativistic_average
from zoo.losses.likelihood import negative_log_likelihood
from zoo.networks.critic import Text
from zoo.ops.noise import Noise
from zoo.ops.replicas import Memory, agreed, compiled_per_replica, repeat, replicas
from zoo.ops.sequences import live_mask

LOSSES, OFFSETS = 2, 3  # child c has loss c // 3, and the beta of step n - 1 + c % 3


@dataclass(frozen=True, kw_only=True)
class CatGANSettings(RelGANSettings):
    """From the authors' code for reviews."""

    hidden: PositiveInt = 1024
    critic_steps: PositiveInt = 3
    diversity_weight: NonNegativeFloat = 0.001  # lambda
    fitness_batches: PositiveInt = 8


@keras.saving.register_keras_serializable("zoo")
class CatGAN(RelGAN):
    family_name = "catgan"
    defaults = CatGANSettings()
    presets = {
        "paper": {},
        "compact": COMPACT_SHORT
        | {"fitness_batches": 1, "iterations": 30, "beta_steps": 30, "generator_rate": 1e-4},
        "smoke": SMOKE | {"fitness_batches": 1},
    }
    unfit = {**ONE_CRITIC, **dict.fromkeys(["loss", "penalty"], "it has losses of its own")}
    logged = (*RelGAN.logged, "fitness", "mutation")
    settings: CatGANSettings

    def generator_step(self, batch: Batch) -> Logs:
        """Every child is undone. A last pass then repeats the survivor's update, on the same noise."""
        learner, children = self.learners["generator"], LOSSES * OFFSETS
        noise, state = learner.noise(), [*learner.weights, *learner.optimizer.variables]
        parent = list(map(tf.convert_to_tensor, state))

        def breed(turn: tf.Tensor, fitness: tf.Tensor, *_: Any) -> tuple[tf.Tensor, ...]:
            child = tf.where(turn < children, turn, self.survivor(fitness))
            beta = self.beta(tf.cast(noise.step, tf.int32) + child % OFFSETS - 1)
            logs = minimize(lambda: self.mutation(batch, noise, child // OFFSETS, beta), learner)
            own = compiled_per_replica(lambda: self.fitness(batch, noise.fork("fitness"), beta))()
            fitness += tf.one_hot(turn, children)[:, None] * agreed(own)
            for variable, value in zip(state, parent, strict=True):
                variable.assign(tf.where(turn < children, value, variable))
            return fitness, child, logs["generator_loss"]

        fitness, child, loss = repeat(breed, children + 1, tf.zeros([children, 2]), 0, 0.0)
        self.offset.assign(child % OFFSETS - 2)  # the count has moved on by one
        quality = tf.gather(fitness[:, 0], child) / (batch["ids"].shape[0] * replicas())
        return {"generator_loss": loss, "fitness": quality, "mutation": tf.cast(child // OFFSETS, tf.float32)}

    def mutation(
        self, batch: Batch, noise: Noise, which: tf.Tensor, beta: tf.Tensor
    ) -> tuple[tf.Tensor, Logs]:
        fake = self.fake_text(batch, noise, beta)
        of_real, of_fake = self.discriminator.advise(batch["ids"], fake, noise, self.blur())
        classes = self.classes_of(batch)
        paired = tf.reduce_sum(class_means(tf.nn.softplus(of_real - of_fake), classes))
        loss = tf.where(tf.equal(which, 0), relativistic_average(of_fake, of_real, classes), paired)
        return loss, {"generator_loss": loss}

    def fitness(self, batch: Batch, noise: Noise, beta: tf.Tensor) -> tf.Tensor:
        """F_q for one batch, and F_d."""
        repeats = self.settings.fitness_batches
        batch = {name: tf.concat([values] * repeats, axis=0) for name, values in batch.items()}
        writer = self.generator.given(self.conditions(batch, noise))
        written = self.relaxed(writer, batch["ids"].shape, noise, beta)
        of_fake = self.discriminator.logits(Text(written.rows, live_mask(written.ids)))
        lead = centred_by_class(of_fake, self.discriminator.logits(batch["ids"]), self.classes_of(batch))
        diversity = negative_log_likelihood(writer.log_probs(written.ids), live_mask(written.ids))
        quality = tf.reduce_sum(tf.reduce_mean(tf.sigmoid(lead), axis=1)) * replicas() / repeats
        return tf.stack([quality, diversity])

    def survivor(self, fitness: tf.Tensor) -> tf.Tensor:
        quality, diversity = tf.unstack(fitness, axis=1)
        best = tf.argmax(tf.reshape(quality, [LOSSES, OFFSETS]), axis=1, output_type=tf.int32)
        finalists = OFFSETS * tf.range(LOSSES) + best
        overall = tf.gather(quality + self.settings.diversity_weight * diversity, finalists)
        return tf.gather(finalists, tf.argmax(overall))

    def fake_text(self, batch: Batch, noise: Noise, beta: tf.Tensor | None = None) -> Text:
        """The discriminator trains on samples at the survivor's beta."""
        won = self.beta(tf.cast(self.count("generator"), tf.int32) + self.offset.read())
        return super().fake_text(batch, noise, won if beta is None else beta)

    def real_text(self, batch: Batch, noise: Noise) -> Text:
        return Text(batch["ids"], live_mask(batch["ids"]), self.classes_of(batch))

    def critic_loss(self, real: Text, fake: Text, noise: Noise) -> tuple[tf.Tensor, Logs]:
        of_real, of_fake, *_ = self.discriminator.contest(real._replace(label=()), fake, noise, self.blur())
        loss, middle = relativistic_average(of_real, of_fake, real.label), (of_real + of_fake) / 2
        sides = (centred_by_class(side, middle, real.label) for side in (of_real, of_fake))
        return loss, {
            "critic_loss": loss,
            "critic_accuracy": accuracy(*sides),
            "drift": tf.reduce_mean(middle)[None],
        }

    def classes_of(self, batch: Batch) -> tf.Tensor:
        classes = self.shape.classes
        return tf.one_hot(batch["label"], classes) if classes else tf.ones([batch["ids"].shape[0], 1])

    def build_generator(self) -> StepCell:
        return self.conditional("relational", label=True) if self.shape.classes else super().build_generator()

    def build_networks(self) -> None:
        super().build_networks()
        self.offset = Memory(kind=int)
