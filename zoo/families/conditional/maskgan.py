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

from typing import Any

import keras
import tensorflow as tf
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt
from pydantic.dataclasses import dataclass

from zoo.data.vocabulary import END, FREE
from zoo.decoding.cell import Given
from zoo.decoding.loop import sample
from zoo.families.base import Roles
from zoo.families.conditioned import ONE_CRITIC
from zoo.families.game import Game, GameSettings
from zoo.families.language import LanguageFamily
from zoo.families.schedule import Batch, Logs, Phase, Turn
from zoo.families.settings import COMPACT_SMALL, SMOKE_LSTM, LanguageSettings, Share
from zoo.families.updates import minimize
from zoo.losses.likelihood import masked_mean, negative_log_likelihood
from zoo.losses.policy import discounted_returns, policy_gradient
from zoo.networks.critic import Body, Text
from zoo.networks.infilling import Infiller, TokenBody
from zoo.networks.layers import Dense, standardize
from zoo.ops.compiling import compiled_per_replica
from zoo.ops.noise import Noise
from zoo.ops.schedules import staircase
from zoo.ops.sequences import lengths_of, live_mask, scored_mask, shift_right


@dataclass(frozen=True, kw_only=True)
class MaskGANSettings(GameSettings, LanguageSettings):
    """From the authors' code for the Penn Treebank, apart from the lengths of the phases, `open_share`,
    and pretraining's batch size and dropout."""

    embedding: PositiveInt = 650
    hidden: PositiveInt = 650
    tied: bool = True
    dropout: Share = 0.5
    batch_size: PositiveInt = 128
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
class MaskGAN(Game, LanguageFamily):
    family_name = "maskgan"
    defaults = MaskGANSettings()
    presets = {"paper": {}, "compact": COMPACT, "smoke": SMOKE}
    unfit = {**ONE_CRITIC, "minibatch": "its critic judges tokens"}
    logged = ("generator_loss", "value_loss", "reward", "critic_loss", "critic_accuracy", "span")
    settings: MaskGANSettings
    generator: Infiller

    def generator_step(self, batch: Batch) -> Logs:
        settings, learner = self.settings, self.learners["generator"]
        noise = learner.noise()
        text = self.fill(self.with_span(batch["ids"], self.span(), noise).source, noise)
        blanks, features = blanks_of(text), tf.stop_gradient(self.critic.features(self.critic.embed(text)))
        logits = tf.stop_gradient(self.critic.verdict(features))
        rewards = tf.math.log_sigmoid(logits)
        rewards = tf.where(blanks, rewards - masked_mean(rewards, blanks), 0.0)
        returns = discounted_returns(rewards, settings.discount)

        def objective() -> tuple[tf.Tensor, Logs]:
            errors = returns - self.values(features)
            advantages = tf.clip_by_value(errors, -settings.advantage_clip, settings.advantage_clip)
            log_probs = self.generator.given({"source": text.source}).log_probs(text.tokens)
            loss, error = policy_gradient(log_probs, advantages, blanks), masked_mean(errors**2, blanks)
            logs = {
                "reward": masked_mean(tf.sigmoid(logits), blanks),
                "span": tf.cast(self.span(), tf.float32),
            }
            return loss + error, {"generator_loss": loss, "value_loss": error, **logs}

        return minimize(objective, learner, self.learners["value"])

    def values(self, features: tf.Tensor) -> tf.Tensor:
        """V_t, from the discriminator's features of the tokens before t."""
        by_token = tf.reshape(standardize(features, axis=1), [-1, self.shape.max_length, features.shape[1]])
        return self.value.apply(shift_right(by_token))[..., 0]

    def critic_loss(self, real: Text, fake: Text, noise: Noise) -> tuple[tf.Tensor, Logs]:
        of_real, of_fake, *_ = self.discriminator.contest(real, fake, noise, self.blur())
        sides = [(of_real, blanks_of(real)), (-of_fake, blanks_of(fake))]
        loss = sum(masked_mean(tf.nn.softplus(-logits), blanks) for logits, blanks in sides) / 2
        right = sum(masked_mean(tf.cast(logits > 0, tf.float32), blanks) for logits, blanks in sides) / 2
        return loss, {"critic_loss": loss, "critic_accuracy": right}

    def score(self, ids: tf.Tensor, **given: tf.Tensor) -> tf.Tensor:
        """The mean of D_t over each row's blanks."""
        text = Text(ids, live_mask(ids), source=given["source"])
        blanks = tf.cast(blanks_of(text), tf.float32)
        return tf.reduce_sum(blanks * tf.sigmoid(self.critic.logits(text)), 1) / tf.maximum(
            tf.reduce_sum(blanks, 1), 1
        )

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
        stream = noise.fork("samples")
        ids = compiled_per_replica(
            lambda: sample(self.generator.given({"source": source}), source.shape[0], stream)
        )()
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

    def build_networks(self) -> None:
        super().build_networks()
        self.value = Dense(self.settings.critic_hidden, 1, gain=1e-4)

    def roles(self, epoch_steps: int | None) -> Roles:
        return super().roles(epoch_steps) | {
            "value": (self.value.weights, self.adam(self.settings.value_rate))
        }

    def phases(self, epoch_steps: int) -> list[Phase]:
        critic = Turn(self.discriminator_step, self.settings.critic_steps)
        game = [Turn(self.generator_step, self.settings.generator_steps), critic]
        return [*super().phases(epoch_steps), *self.game_phases([critic], game)]


def blanks_of(text: Text) -> Any:
    return text.live & tf.equal(text.source, FREE)
