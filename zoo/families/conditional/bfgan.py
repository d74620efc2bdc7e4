"""BFGAN. Liu, Fu, Qu and Lv, IEEE/ACM TASLP 27(12), 2019, arXiv:1806.08097.

A backward generator writes leftward from the keywords. A forward one reads that half in order and finishes
the sentence. They are pretrained on sentences split at a random word, and one discriminator rewards both.
A backward token is valued by finishing the left half and then the right; a forward token by the right alone.

Only the abstract was at hand, so the schedule is SeqGAN's, with MLE interleaved. Departure: the LSTMs do not
attend to their earlier states. Ours: the backward one also learns the word to start from, so that with no
keywords it draws one.
"""

import dataclasses
from typing import Any

import keras
import tensorflow as tf

from zoo.data.vocabulary import END, FREE
from zoo.decoding.cell import Given, StepCell, Writer
from zoo.decoding.choice import Controls, pick
from zoo.decoding.loop import Decoded, decode, lanes_for
from zoo.decoding.rollouts import rollout_values
from zoo.families.adversarial import AdversarialFamily, AdversarialSettings
from zoo.families.conditioned import COMPACT, SMOKE
from zoo.families.language import Interleaving
from zoo.families.policy.seqgan import SeqGAN
from zoo.families.schedule import Batch, Logs
from zoo.families.updates import minimize
from zoo.losses.policy import policy_gradient, value_gains
from zoo.networks.lstm import LSTMGenerator
from zoo.ops.noise import Noise
from zoo.ops.replicas import compiled_per_replica
from zoo.ops.sequences import lengths_of, live_mask, reverse


def turned(ids: tf.Tensor) -> tf.Tensor:
    """The words of each row in reverse, as tokens to force: FREE follows them."""
    return tf.where(ids > END, reverse(ids, lengths_of(ids)), FREE)


def left_half(ids: tf.Tensor, kept: tf.Tensor) -> tf.Tensor:
    """The first `kept` `[batch]` words of each row, as the backward generator writes them."""
    return tf.where(tf.range(ids.shape[1]) < kept[:, None], reverse(ids, kept), END)


def in_reading_order(backward: tf.Tensor, forward: tf.Tensor, kept: tf.Tensor) -> tf.Tensor:
    """Both halves' log-probabilities. That of the left half's end goes to the word that it started from."""
    time, kept_each = tf.range(forward.shape[1]), kept[:, None]
    end = tf.reduce_sum(tf.where(tf.equal(time, kept_each), backward, 0.0), axis=1, keepdims=True)
    left = reverse(backward, kept) + tf.where(tf.equal(time, kept_each - 1), end, 0.0)
    return tf.where(time < kept_each, left, forward)


class TwoWay(StepCell):
    kind = "two-way"
    abilities = frozenset({"likelihood", "keywords"})

    def __init__(self, sizes: dict[str, Any], **shape: Any) -> None:
        super().__init__(**shape)
        self.backward = LSTMGenerator(**sizes, **vars(dataclasses.replace(self.shape, min_length=1)))
        self.forward = LSTMGenerator(**sizes, **shape)
        self.code_noise = self.shape.max_length  # for the second pass

    def halves(
        self, uniform: tf.Tensor, controls: Controls, keywords: Any, **pace: Any
    ) -> tuple[Decoded, Decoded]:
        """The left half, backwards, and the whole sentence."""
        first, second = tf.split(uniform, 2, axis=1)
        left = decode(self.backward, first, controls, None if keywords is None else turned(keywords), **pace)
        return left, decode(self.forward, second, controls, turned(left.ids), **pace)

    def respond(
        self, uniform: tf.Tensor, controls: Controls, prompt: tf.Tensor, given: Given, **pace: Any
    ) -> Decoded:
        left, whole = self.halves(uniform, controls, given.get("keywords"), **pace)
        return Decoded(whole.ids, in_reading_order(left.log_probs, whole.log_probs, lengths_of(left.ids)))

    def write(self, uniform: tf.Tensor, controls: Controls, forced: tf.Tensor | None, **pace: Any) -> Decoded:
        return self.respond(uniform, controls, forced, {}, **pace)

    def log_probs(self, ids: tf.Tensor, noise: Noise | None = None) -> tf.Tensor:
        """A sentence could start from any of its n words. One at random, times n, bounds the sum over all.

        With no `noise`, the ids themselves choose that word.
        """
        lengths = tf.maximum(lengths_of(ids), 1)
        number = (
            tf.cast(noise.fork("split").uniform(ids.shape[:1]) * 2**20, tf.int32)
            if noise
            else tf.reduce_sum(ids, 1)
        )
        kept = 1 + number % lengths
        backward = self.backward.log_probs(left_half(ids, kept), noise and noise.fork("backward"))
        ways = tf.one_hot(kept - 1, ids.shape[1]) * tf.math.log(tf.cast(lengths, tf.float32))[:, None]
        forward = self.forward.log_probs(ids, noise)
        bound = in_reading_order(backward, forward, kept) + ways
        if noise is None:
            return bound
        also = tf.where(tf.range(ids.shape[1]) < kept[:, None], forward, 0.0)  # it learns from both halves
        return bound + also - tf.stop_gradient(also)


@keras.saving.register_keras_serializable("zoo")
class BFGAN(Interleaving, AdversarialFamily):
    family_name = "bfgan"
    defaults = AdversarialSettings()
    presets = {
        "paper": {},
        "compact": COMPACT
        | {"negatives": 128, "iterations": 320, "critic_pretraining": 400, "critic_epochs": 1},
        "smoke": SMOKE,
    }
    unfit = SeqGAN.unfit
    logged = (*SeqGAN.logged, "nll")
    generator: TwoWay

    def generator_step(self, batch: Batch) -> Logs:
        """The keyword of each sample is a random word of a real sentence."""
        learner, real = self.learners["generator"], batch["ids"]
        noise = learner.noise()
        place = noise.fork("keyword").uniform(real.shape[:1]) * tf.cast(lengths_of(real), tf.float32)
        keywords = tf.where(tf.range(real.shape[1]) == 0, pick(real, tf.cast(place, tf.int32))[:, None], END)
        plays = compiled_per_replica(lambda: self.play(keywords, noise))()

        def objective() -> tuple[tf.Tensor, Logs]:
            loss = tf.constant(0.0)
            for cell, (ids, values, given) in zip(
                (self.generator.backward, self.generator.forward), plays, strict=True
            ):
                own = live_mask(ids) & (tf.range(ids.shape[1]) >= given[:, None])
                advantages = value_gains(values) if self.settings.baseline else values
                loss += policy_gradient(cell.log_probs(ids), advantages, own)
            return loss, {"generator_loss": loss, "reward": tf.reduce_mean(values[:, -1])}

        return minimize(objective, learner)

    def play(self, keywords: tf.Tensor, noise: Noise) -> list[tuple[tf.Tensor, ...]]:
        """For each generator: what it wrote, the values of its prefixes, and how many tokens it was given."""
        generator, count = self.generator, keywords.shape[0]
        uniform = noise.fork("samples").uniform([count, generator.noise_size])
        left, whole = (
            half.ids for half in generator.halves(uniform, Controls(), keywords, lanes=lanes_for(count))
        )

        def finished(halves: tf.Tensor) -> tf.Tensor:
            uniform, lanes = noise.fork("right").uniform(halves.shape), lanes_for(halves.shape[0])
            return self.reward(decode(generator.forward, uniform, forced=turned(halves), lanes=lanes).ids)

        def play_of(
            cell: Writer, ids: tf.Tensor, score: Any, given: tf.Tensor, name: str
        ) -> tuple[tf.Tensor, ...]:
            values = rollout_values(
                cell, ids, score, self.settings.rollouts, noise.fork(name), shortest=given
            )
            return ids, tf.stop_gradient(values), given

        return [
            play_of(generator.backward, left, finished, lengths_of(keywords), "backward"),
            play_of(generator.forward, whole, self.reward, lengths_of(left), "forward"),
        ]

    def build_generator(self) -> TwoWay:
        return TwoWay(self.sizes(), **vars(self.shape))
