"""Actor-critic sequence prediction. Bahdanau et al., ICLR 2017, arXiv:1607.07086. It has no discriminator.

The actor answers a source, and a task's score is its reward. The critic reads the reference Y, and values
every token that could come next, so the actor follows an exact expectation over the vocabulary. Primed
networks are slow copies, and the slow actor draws the samples.

    r_t = score(y_1..t, Y) - score(y_1..t-1, Y)       q_t = r_t + sum_a G'(a | y_1..t) Q'(a; y_1..t, Y)
    L_Q = sum_t (Q(y_t; y_<t, Y) - q_t)^2 + lambda sum_a (Q(a) - mean Q)^2
    L_G = -sum_t sum_a G(a | y_<t) Q(a; y_<t, Y) + a share of maximum likelihood

On plain lines the task is the paper's spelling correction: the source is the line with some tokens replaced
at random. Departures: the score is always 1 less the error rate by edit distance, where the paper has BLEU
for translation, and the critic keeps its first learning rate once the actor joins in.
"""

from collections.abc import Sequence
from typing import Annotated, Any

import keras
import numpy as np
import tensorflow as tf
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from pydantic.dataclasses import dataclass

from zoo.data.vocabulary import END, FREE, RESERVED
from zoo.decoding.cell import Given, StepCell
from zoo.decoding.choice import pick
from zoo.decoding.loop import sample
from zoo.decoding.sampler import CellSampler
from zoo.families.base import Roles
from zoo.families.schedule import Batch, Logs, Phase, Turn
from zoo.families.settings import COMPACT_SMALL, SMOKE_LSTM, BatchSize, Share
from zoo.families.solitary import SolitaryFamily, SolitarySettings
from zoo.families.updates import minimize
from zoo.losses.edits import prefix_distances, shaped_rewards
from zoo.losses.likelihood import masked_mean, sentence_means
from zoo.networks.conditioning import ConditionalGenerator
from zoo.networks.layers import NEVER
from zoo.ops.compiling import compiled
from zoo.ops.noise import Noise
from zoo.ops.replicas import compiled_per_replica
from zoo.ops.sequences import live_mask
from zoo.ops.weights import blend_weights, copy_weights


@dataclass(frozen=True, kw_only=True)
class ActorCriticSettings(SolitarySettings):
    """From the authors' code, apart from the lengths of the phases and the clip."""

    embedding: PositiveInt = 256
    hidden: PositiveInt = 256
    batch_size: BatchSize = 32
    mle_epochs: NonNegativeInt = 10
    mle_rate: PositiveFloat = 1e-3
    sources: bool = False  # read each text's source from its table,
    corruption: Share = 0.3  # or make one by replacing this share of its tokens
    critic_rate: PositiveFloat = 1e-3
    critic_pretraining: NonNegativeInt = 10_000
    generator_rate: PositiveFloat = 1e-4
    iterations: NonNegativeInt = 50_000
    variance_weight: NonNegativeFloat = 1e-3  # lambda
    tracking: Annotated[float, Field(gt=0, le=1)] = 1e-3  # how far the slow copies move at each update
    mle_weight: NonNegativeFloat = 0.0


COMPACT = COMPACT_SMALL | {
    "hidden": 64,
    "dropout": 0.0,
    "mle_epochs": 4,
    "keep_best": False,  # validation gives a line as its own source, which is not the task
    "critic_rate": 3e-3,
    "critic_pretraining": 1000,
    "iterations": 500,
    "tracking": 0.05,
    "mle_weight": 0.1,
}
SMOKE = SMOKE_LSTM | {"mle_rate": 0.01, "critic_pretraining": 2, "iterations": 4}
_APPRAISED = 1000  # held-out rows


def expectation(logits: tf.Tensor, values: tf.Tensor) -> tf.Tensor:
    """`sum_a G(a) Q(a)`, over the tokens that may be written."""
    return tf.reduce_sum(tf.nn.softmax(logits) * tf.where(values > NEVER / 2, values, 0.0), axis=1)


def chosen_and_spread(values: tf.Tensor, token: tf.Tensor) -> tf.Tensor:
    """`Q(y_t)` and `sum_a (Q(a) - mean Q)^2`, as `[n, 2]`."""
    writable = values > NEVER / 2
    centred = tf.where(writable, values - sentence_means(values, writable)[:, None], 0.0)
    return tf.stack([pick(values, token), tf.reduce_sum(centred**2, axis=1)], axis=1)


@keras.saving.register_keras_serializable("zoo")
class ActorCritic(SolitaryFamily):
    family_name = "actor-critic"
    defaults = ActorCriticSettings()
    presets = {"paper": {}, "compact": COMPACT, "smoke": SMOKE}
    logged = ("generator_loss", "value_loss", "reward")
    settings: ActorCriticSettings
    slow_actor: Any

    def generator_step(self, batch: Batch) -> Logs:
        learner = self.learners["generator"]
        noise = learner.noise()
        given, ids, reference = self.explore(batch, noise)
        logs, critic = self.evaluate_actor(given, ids, reference), self.critic.given(reference)

        def objective() -> tuple[tf.Tensor, Logs]:
            actor = self.generator.given(given)
            each = actor.words.compare(
                expectation, actor.outputs(ids), critic.words, critic.outputs(ids), live_mask(ids)
            )
            loss, share = -tf.reduce_mean(tf.reduce_sum(each, axis=1)), self.settings.mle_weight
            return loss + (share * self.mle_loss(batch, noise)[0] if share else 0.0), {"generator_loss": loss}

        logs |= minimize(objective, learner)
        blend_weights(self.generator, self.slow_actor, self.settings.tracking)
        return logs

    def critic_step(self, batch: Batch) -> Logs:
        return self.evaluate_actor(*self.explore(batch, self.learners["critic"].noise()))

    def explore(self, batch: Batch, noise: Noise) -> tuple[Given, tf.Tensor, Given]:
        """The actor's conditions, the slow actor's answers, and the critic's conditions."""
        copy_weights(self.generator, self.slow_actor, when=tf.equal(self.count("critic"), 0))
        given = self.conditions(batch, noise)
        ids = compiled_per_replica(
            lambda: sample(self.slow_actor.given(given), batch["ids"].shape[0], noise.fork("samples"))
        )()
        return given, ids, {"source": batch["ids"]}

    def evaluate_actor(self, given: Given, ids: tf.Tensor, reference: Given) -> Logs:
        """One update of the critic."""
        live, rewards = live_mask(ids), shaped_rewards(ids, reference["source"])
        actor, slow = self.slow_actor.given(given), self.slow_critic.given(reference)
        ahead = actor.words.compare(expectation, actor.outputs(ids), slow.words, slow.outputs(ids), live)
        targets = tf.stop_gradient(rewards + tf.pad(ahead[:, 1:], [[0, 0], [0, 1]]))

        def objective() -> tuple[tf.Tensor, Logs]:
            critic = self.critic.given(reference)
            values, spread = tf.unstack(
                critic.words.reduce(chosen_and_spread, critic.outputs(ids), live, ids), axis=2
            )
            errors = tf.where(live, values - targets, 0.0) ** 2
            loss = tf.reduce_sum(errors + self.settings.variance_weight * spread) / ids.shape[0]
            return loss, {
                "value_loss": masked_mean(errors, live),
                "reward": tf.reduce_sum(rewards) / ids.shape[0],
            }

        logs = minimize(objective, self.learners["critic"])
        blend_weights(self.critic, self.slow_critic, self.settings.tracking)
        return logs

    def conditions(self, batch: Batch, noise: Noise) -> Given:
        if self.settings.sources:
            return {"source": batch["source"]}
        ids, words = batch["ids"], self.shape.vocabulary_size - RESERVED
        coin, place = tf.unstack(noise.fork("corruption").uniform([2, *ids.shape]))
        replaced = (coin < self.settings.corruption) & (ids > END)
        return {"source": tf.where(replaced, RESERVED + tf.cast(place * words, tf.int32), ids)}

    def appraise(self, sampler: CellSampler, texts: Sequence[str], real: Batch) -> dict[str, float]:
        """Edits per reference token: of greedy answers, and of their sources left as they are."""
        rows = {name: tf.constant(values[:_APPRAISED]) for name, values in real.items()}
        ids, source = rows["ids"], self.conditions(rows, Noise(0))["source"].numpy()
        free = np.full(ids.shape, FREE, np.int32)
        answers = sampler.sample(np.zeros(ids.shape, np.float32), free, 0.0, 0, 1.0, source=source)
        return {
            name: float(np.sum(_distances(own, ids)[:, -1]) / np.count_nonzero(ids))
            for name, own in {"error_rate": answers, "source_error_rate": source}.items()
        }

    def build_generator(self) -> StepCell:
        return self.conditional("lstm", source="answer" if self.settings.sources else "rewrite")

    def build_networks(self) -> None:
        super().build_networks()
        sizes = self.sizes() | {"tied": False}
        self.slow_actor = self.build_generator()
        self.critic, self.slow_critic = (
            ConditionalGenerator("lstm", sizes, source="rewrite", **vars(self.shape)) for _ in range(2)
        )
        self.critic.core.words.kernel.assign(0.01 * self.critic.core.words.kernel)  # values start near 0
        blend_weights(self.critic, self.slow_critic, 1.0)

    def roles(self, epoch_steps: int | None) -> Roles:
        own = (self.critic.trainable_weights, self.adam(self.settings.critic_rate))
        return super().roles(epoch_steps) | {"critic": own}

    def warm_up(self) -> list[Phase]:
        return [Phase("critic", self.settings.critic_pretraining, [Turn(self.critic_step)], watched=False)]


_distances = compiled(prefix_distances)
