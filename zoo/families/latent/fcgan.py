"""FC-GAN. Kuznetsov 2023, doi:10.5121/ijci.2023.120301.

Every text has a feedback score s from 0 to 1. The score is fed into each of the generator's layers, so text
can be asked for at a given score. A scorer F learns s from real codes, and holds the generator to it.

    L_F = (F(c) - s)^2       L_D = D(G(z, s)) - D(c) + 10 GP       L_G = -D(G(z, s)) + w (F(G(z, s)) - s)^2

Only the abstract and a review were at hand, so these losses are our design, on LaTextGAN's networks.
The score is a column, a function's value or one of two labels. Text with none is scored by its length.
"""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from pydantic import NonNegativeFloat
from pydantic.dataclasses import dataclass

from zoo.data.corpus import Corpus
from zoo.data.vocabulary import FREE
from zoo.decoding.cell import Given
from zoo.decoding.sampler import CellSampler
from zoo.errors import ZooError
from zoo.families.autoencoding import SMOKE_CODE_GAME
from zoo.families.base import Primed, Roles
from zoo.families.latent.latextgan import (
    COMPACT,
    LaTextGAN,
    LaTextGANSettings,
    ResidualAutoencoder,
    ResidualMap,
)
from zoo.families.schedule import Batch, Logs, Turn
from zoo.families.updates import minimize
from zoo.networks.autoencoder import Sizes
from zoo.networks.layers import Dense
from zoo.ops.noise import Noise
from zoo.ops.sequences import lengths_of

_QUANTILES = 100
_APPRAISED = 500


class FeedbackAutoencoder(ResidualAutoencoder):
    """Where a score is negative, the last uniform number draws one as the training text has them."""

    kind = "feedback"
    abilities = ResidualAutoencoder.abilities | {"score"}

    def __init__(self, sizes: Sizes, noise: int, code_hidden: int, code_layers: int, **shape: int) -> None:
        super().__init__(sizes, noise, code_hidden, code_layers, **shape)
        self.code_noise += 1
        self.feedback, self.scorer = Dense(1, code_hidden), ResidualMap(self.code_width, code_hidden, 1, 1)
        self.usual = self.add_weight((_QUANTILES,), "zeros", trainable=False)

    def full_code(self, uniform: tf.Tensor, given: Given) -> tf.Tensor:
        score = tf.gather(
            self.usual, tf.minimum(tf.cast(uniform[:, -1] * _QUANTILES, tf.int32), _QUANTILES - 1)
        )
        if "score" in given:
            score = tf.where(given["score"] < 0, score, given["score"])
        return self.prior.apply(self.code(uniform), self.feedback.apply(4 * score[:, None] - 2))

    def score_of(self, code: tf.Tensor) -> tf.Tensor:
        return 0.5 + self.scorer.apply(code)[:, 0]


@dataclass(frozen=True, kw_only=True)
class FCGANSettings(LaTextGANSettings):
    feedback_weight: NonNegativeFloat = 1.0  # w
    labels: bool = False  # the score is 0 for the first of two labels, and 1 for the second


@keras.saving.register_keras_serializable("zoo")
class FCGAN(Primed, LaTextGAN):
    family_name = "fcgan"
    defaults = FCGANSettings()
    presets = {"paper": {}, "compact": COMPACT | {"feedback_weight": 10.0}, "smoke": SMOKE_CODE_GAME}
    logged = (*LaTextGAN.logged, "scorer_loss", "feedback_loss")
    cell = FeedbackAutoencoder
    generator: FeedbackAutoencoder

    def scores(self, batch: Batch) -> tf.Tensor:
        if self.settings.labels:
            return tf.cast(batch["label"], tf.float32)
        if "score" in batch:
            return batch["score"]
        return tf.cast(lengths_of(batch["ids"]), tf.float32) / self.shape.max_length

    def conditions(self, batch: Batch, noise: Noise) -> Given:
        return {"score": self.scores(batch)}

    def scorer_step(self, batch: Batch) -> Logs:
        def objective() -> tuple[tf.Tensor, Logs]:
            loss = self.miss(self.real_codes(batch), batch)
            return loss, {"scorer_loss": loss}

        return minimize(objective, self.learners["scorer"])

    def generator_loss(self, batch: Batch, noise: Noise) -> tuple[tf.Tensor, Logs]:
        loss, logs = super().generator_loss(batch, noise)
        miss = self.miss(self.fake_codes(batch, noise), batch)
        return loss + self.settings.feedback_weight * miss, logs | {"feedback_loss": miss}

    def miss(self, code: tf.Tensor, batch: Batch) -> tf.Tensor:
        return tf.reduce_mean(tf.square(self.generator.score_of(code) - self.scores(batch)))

    def game_turns(self, critic: Turn) -> list[Turn]:
        return [Turn(self.scorer_step, cached=self.with_codes), *super().game_turns(critic)]

    def appraise(self, sampler: CellSampler, texts: Sequence[str], real: Batch) -> dict[str, float]:
        """How far text misses the score that it was asked for, as F reads it after encoding it again."""
        cell: Any = sampler.cell
        rng = np.random.default_rng(0)
        asked = rng.choice(np.asarray(self.scores(real)), _APPRAISED)
        noise = rng.random((_APPRAISED, cell.noise_size), np.float32)
        free = np.full((_APPRAISED, self.shape.max_length), FREE, np.int32)
        ids = sampler.sample(noise, free, self.settings.temperature, 0, 1.0, score=asked)
        return {"score_error": float(np.abs(cell.score_of(sampler.encode(ids)) - asked).mean())}

    def remarks(self, corpus: Corpus) -> list[str]:
        if self.settings.labels:
            return ["A score of 0 stands for the label {!r}, and 1 for {!r}.".format(*corpus.labels)]
        if corpus.train.scores:
            return []
        return [
            f"With no --score-column or --reward, a text's score is its tokens over {self.shape.max_length}."
        ]

    def prime(self, corpus: Corpus) -> None:
        if self.settings.labels and (corpus.train.scores or self.shape.classes != 2):
            raise ZooError("fcgan takes two labels or a score, and not both. For ratings use --score-column.")
        scores = self.scores(corpus.arrays(corpus.train))
        if np.ptp(scores) == 0:
            raise ZooError("Every text has the same score. Give scores with --score-column or --reward.")
        shares = (np.arange(_QUANTILES) + 0.5) / _QUANTILES
        self.generator.usual.assign(np.quantile(scores, shares, method="inverted_cdf"))

    def generator_weights(self) -> list[Any]:
        return [*super().generator_weights(), *self.generator.feedback.weights]

    def roles(self, epoch_steps: int | None) -> Roles:
        own = (self.generator.scorer.weights, self.adam(self.settings.critic_rate))
        return super().roles(epoch_steps) | {"scorer": own}
