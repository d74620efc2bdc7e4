"""MaskGAN. Fedus, Goodfellow and Dai, ICLR 2018, arXiv:1801.07736.

The generator fills the blanks of a real sentence. The discriminator sees those blanks too, and judges each
token that went into one. A critic, its second head, gives the baseline. With m_t = 1 at blanks:

    r_t = m_t log D_t       R_t = sum_(s>=t) gamma^(s-t) r_s
    L_G = -sum_t m_t clip(R_t - V_t) log G_t       L_V = mean over blanks of (V_t - R_t)^2

Pretraining blanks single tokens, and the game one span, which a curriculum lets grow. As in the released
code, only the sampled token is rewarded. Departures: each LSTM has one layer. Sentences have ends, so some
rows are wholly blank, end included; those teach the language model, which the paper trains first. There
rewards must not favour a short sentence, so r_t is measured from its mean over the batch.
"""

import keras
import tensorflow as tf
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt
from pydantic.dataclasses import dataclass

from zoo.data.vocabulary import END, FREE
from zoo.decoding.cell import Given
from zoo.families.schedule import Batch, Logs
from zoo.families.settings import COMPACT_SMALL, SMOKE_LSTM, BatchSize, Share
from zoo.families.tokenwise import TokenSettings, ValuedTokenGame
from zoo.losses.likelihood import negative_log_likelihood
from zoo.networks.critic import Body, Text
from zoo.networks.infilling import Infiller, TokenBody
from zoo.ops.noise import Noise
from zoo.ops.schedules import staircase
from zoo.ops.sequences import lengths_of, live_mask, scored_mask


@dataclass(frozen=True, kw_only=True)
class MaskGANSettings(TokenSettings):
    """From the authors' code for the Penn Treebank, apart from the lengths of the phases, `open_share`,
    and pretraining's batch size and dropout."""

    embedding: PositiveInt = 650
    hidden: PositiveInt = 650
    tied: bool = True
    dropout: Share = 0.5
    batch_size: BatchSize = 128
    mle_epochs: NonNegativeInt = 40
    mle_rate: PositiveFloat = 7.5e-4
    critic_hidden: PositiveInt = 650
    critic_dropout: Share = 0.28
    critic_rate: PositiveFloat = 5e-4
    critic_steps: PositiveInt = 2
    critic_pretraining: NonNegativeInt = 1000
    value_rate: PositiveFloat = 5.2e-7
    generator_rate: PositiveFloat = 3.9e-5
    iterations: NonNegativeInt = 10_000
    discount: Share = 0.89  # gamma
    advantage_clip: PositiveFloat = 5.0
    blank_share: Share = 0.5  # of a sentence's tokens
    open_share: Share = 0.3  # of the rows: those that are wholly blank
    stage_iterations: NonNegativeInt = 200  # if not 0, a span may be one token longer after this many


COMPACT = COMPACT_SMALL | {
    "batch_size": 64,
    "mle_epochs": 14,
    "critic_hidden": 64,
    "critic_dropout": 0.1,
    "critic_rate": 3e-3,
    "critic_pretraining": 400,
    "value_rate": 1e-3,
    "iterations": 850,
    "stage_iterations": 5,
}
SMOKE = SMOKE_LSTM | {"critic_hidden": 16, "critic_pretraining": 2, "iterations": 4, "stage_iterations": 1}


@keras.saving.register_keras_serializable("zoo")
class MaskGAN(ValuedTokenGame):
    family_name = "maskgan"
    defaults = MaskGANSettings()
    presets = {"paper": {}, "compact": COMPACT, "smoke": SMOKE}
    logged = (*ValuedTokenGame.logged, "span")
    settings: MaskGANSettings
    generator: Infiller

    def generator_step(self, batch: Batch) -> Logs:
        noise, span = self.learners["generator"].noise(), self.span()
        text = self.fill(self.with_span(batch["ids"], span, noise).source, noise)
        return self.improve(text, {"source": text.source}) | {"span": tf.cast(span, tf.float32)}

    def judged(self, text: Text) -> tf.Tensor:
        return text.live & tf.equal(text.source, FREE)

    def conditions(self, batch: Batch, noise: Noise) -> Given:
        """For pretraining. Each row has a share of blanks of its own, whose mean is `blank_share`."""
        ids, share = batch["ids"], self.settings.blank_share
        coins, own = noise.fork("blanks").uniform(ids.shape), noise.fork("shares").uniform([ids.shape[0], 1])
        blank = (coins < share + min(share, 1 - share) * (2 * own - 1)) & (ids > END)
        return {"source": tf.where(blank | self.open_rows(ids, noise), FREE, ids)}

    def real_text(self, batch: Batch, noise: Noise) -> Text:
        """The discriminator's pretraining comes before the curriculum."""
        longest = tf.where(self.count("generator") > 0, self.span(), self.shape.max_length + 1)
        return self.with_span(batch["ids"], longest, noise)

    def fake_text(self, batch: Batch, noise: Noise) -> Text:
        return self.fill(self.real_text(batch, noise).source, noise)

    def with_span(self, ids: tf.Tensor, longest: tf.Tensor, noise: Noise) -> Text:
        """For the game: one run of blanks in each row. Once any length is allowed, some are all blank."""
        time, lengths = tf.range(self.shape.max_length), lengths_of(ids)[:, None]
        span = tf.cast(tf.math.ceil(self.settings.blank_share * tf.cast(lengths, tf.float32)), tf.int32)
        span = tf.minimum(span, longest)
        first = tf.cast(
            noise.fork("span").uniform(span.shape) * tf.cast(lengths - span + 1, tf.float32), tf.int32
        )
        blank = (time >= first) & (time < first + span)
        blank |= self.open_rows(ids, noise) & (longest > self.shape.max_length)
        return Text(ids, live_mask(ids), source=tf.where(blank, FREE, ids))

    def fill(self, source: tf.Tensor, noise: Noise) -> Text:
        ids = self.draw(source.shape[0], noise.fork("samples"), {"source": source})
        return Text(ids, live_mask(ids), source=source)

    def open_rows(self, ids: tf.Tensor, noise: Noise) -> tf.Tensor:
        return noise.fork("open").uniform([ids.shape[0], 1]) < self.settings.open_share

    def span(self) -> tf.Tensor:
        """The curriculum: the most tokens that a row has to fill."""
        stage, longest = (
            self.settings.stage_iterations * self.settings.generator_steps,
            self.shape.max_length + 1,
        )
        return staircase(self.count("generator"), 1, longest, stage) if stage else tf.constant(longest)

    def mle_loss(self, batch: Batch, noise: Noise) -> tuple[tf.Tensor, Logs]:
        ids, given = batch["ids"], self.conditions(batch, noise)
        log_probs = self.generator.given(given, noise).log_probs(ids, noise)
        nll = negative_log_likelihood(log_probs, scored_mask(ids) & tf.equal(given["source"], FREE))
        return nll, {"nll": nll}

    def call(self, batch: Batch) -> tf.Tensor:
        return self.generator.given({"source": tf.fill(batch["ids"].shape, FREE)}).log_probs(batch["ids"])

    def build_generator(self) -> Infiller:
        return Infiller(self.sizes(), **vars(self.shape))

    def build_body(self) -> Body:
        return TokenBody(self.shape, self.settings.critic_hidden)
