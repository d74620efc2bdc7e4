"""ORGAN. Guimaraes, Sanchez-Lengeling, Outeiral, Farias and Aspuru-Guzik, 2017, arXiv:1705.10843.

SeqGAN with an objective of the user's own, O, which may be any Python function of a text. Every completion
earns a blend of the two, and copies within a batch share their objective:

    R(y) = lambda D(y) + (1 - lambda) O(y) u(y)       u(y) = the batch's distinct share / the copies of y

The paper divides by the copies alone; the distinct share is the released code's. With lambda = 0 no
discriminator is trained, and with BLEU as O that is the PG-BLEU baseline of SeqGAN's paper.
"""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from pydantic import NonNegativeInt, PositiveInt
from pydantic.dataclasses import dataclass

from zoo.data.corpus import Corpus
from zoo.decoding.rollouts import rollout_values
from zoo.decoding.sampler import CellSampler
from zoo.errors import ZooError
from zoo.families.adversarial import AdversarialSettings, presets_with
from zoo.families.policy.seqgan import SeqGAN
from zoo.families.schedule import Batch, Logs, Phase, Turn
from zoo.families.settings import Weight
from zoo.metrics.objectives import Objective
from zoo.ops.compiling import compiled
from zoo.ops.replicas import replicas


def uniqueness(rows: np.ndarray) -> np.ndarray:
    """u `[batch, n]` for `[batch, n]` numbers that name texts. Each column is a batch."""
    batch, columns = rows.shape
    _, back, times = np.unique(rows * columns + np.arange(columns), return_inverse=True, return_counts=True)
    shares = 1 / times[back].reshape(rows.shape)
    return shares * shares.sum(axis=0) / batch


@dataclass(frozen=True, kw_only=True)
class ORGANSettings(AdversarialSettings):
    """From the authors' code."""

    reward: str = "bleu"  # a built-in objective, or the name of the function that was given
    critic_share: Weight = 0.5  # lambda
    penalise_copies: bool = True
    mle_epochs: NonNegativeInt = 240
    generator_steps: PositiveInt = 2
    iterations: NonNegativeInt = 100


@keras.saving.register_keras_serializable("zoo")
class ORGAN(SeqGAN):
    """Call `prepare` before `fit`, after setting any `objective` of your own."""

    family_name = "organ"
    defaults = ORGANSettings()
    presets = presets_with({"generator_steps": 1, "iterations": 150}, {"generator_steps": 1})
    settings: ORGANSettings
    objective: Callable[[str], float] | None = None
    _judge: Objective | None = None

    def generator_step(self, batch: Batch) -> Logs:
        """Python, around three compiled parts. Each rollout completes every prefix once."""
        ids, share = self._draw(batch), self.settings.critic_share
        values = np.zeros(ids.shape, np.float32)
        for rollout in range(self.settings.rollouts):
            done, verdicts = self._complete(ids, tf.constant(rollout))
            values += share * verdicts.numpy() + ((1 - share) * self.merits(done.numpy()) if share < 1 else 0)
        return self._reinforce(ids, values / self.settings.rollouts, batch, {})

    def complete(self, ids: tf.Tensor, rollout: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """A completion of each prefix, `[batch, time, time]`, and the discriminator's verdict on it."""

        def with_verdict(done: tf.Tensor) -> tf.Tensor:
            verdicts = self.reward(done) if self.settings.critic_share else tf.zeros(done.shape[:1])
            return tf.concat([tf.cast(done, tf.float32), verdicts[:, None]], axis=1)

        noise = self.learners["generator"].noise().fork("rollouts").part(rollout, self.settings.rollouts)
        both = rollout_values(self.generator, ids, with_verdict, 1, noise)
        return tf.cast(both[..., :-1], tf.int32), both[..., -1]

    def merits(self, done: np.ndarray) -> np.ndarray:
        """`O(y) u(y)` `[batch, time]`. The objective sees each distinct text once."""
        rows = done.reshape(-1, done.shape[2])
        keys = np.ascontiguousarray(rows).view(f"V{rows.shape[1] * rows.itemsize}")[:, 0]
        _, first, names = np.unique(keys, return_index=True, return_inverse=True)
        names = names.reshape(done.shape[:2])
        merits = self.judge.of_ids(rows[first])[names]
        return merits * uniqueness(names) if self.settings.penalise_copies else merits

    @property
    def judge(self) -> Objective:
        if self._judge is None:
            raise ZooError("organ turns ids into text for its objective: call prepare(corpus) before fit.")
        return self._judge

    def prepare(self, corpus: Corpus) -> None:
        self._judge = Objective(self.settings.reward, self.objective, corpus)

    def appraise(self, sampler: CellSampler, texts: Sequence[str], real: Batch) -> dict[str, float]:
        return {"objective": float(self.judge.of_texts(texts).mean())}

    def score(self, ids: tf.Tensor, **given: tf.Tensor) -> tf.Tensor | None:
        return super().score(ids) if self.settings.critic_share else None

    def compile(self, *arguments: Any, **options: Any) -> None:
        if replicas() > 1:
            raise ZooError("organ trains on one device: its step calls a Python function, outside any graph.")
        options.update(jit_compile=False, run_eagerly=True)
        super().compile(*arguments, **options)
        learner = self.learners["generator"]
        self._draw = compiled(lambda batch: self.draw(batch["ids"].shape[0], learner.noise().fork("samples")))
        self._complete, self._reinforce = compiled(self.complete), compiled(self.reinforce)
        self._discriminate = compiled(self.discriminator_step)

    def train_step(self, batch: Batch) -> Logs:
        logs = self.generator_step(batch)
        return self.report(logs | (self._discriminate(batch) if self.settings.critic_share else {}))

    def game_phases(self, pretraining: Sequence[Turn], game: Sequence[Turn]) -> list[Phase]:
        own, *critics = game
        both = super().game_phases(pretraining, [dataclasses.replace(own, python=True), *critics])
        return both if self.settings.critic_share else [dataclasses.replace(both[1], turns=both[1].turns[:1])]
