"""The sentence VAE. Bowman, Vilnis, Vinyals, Dai, Jozefowicz and Bengio, CoNLL 2016, arXiv:1511.06349.

An LSTM encodes a sentence as a distribution q over codes z, and another decodes a draw from it. A decoder
that reads the true tokens can do without z, and then q collapses onto the prior. Two things hold that off:
the KL's weight rises slowly, and word dropout hides tokens from the decoder.

    L = -sum_t log p(x_t | x_<t, z) + beta KL(q(z | x) || p(z)),   z ~ q, as a mean over sentences

The other VAEs change the posterior or the decoder. `free_bits` (Kingma et al. 2016) is not in the paper.
"""

import math
from collections.abc import Sequence
from typing import Any, ClassVar, Literal

import keras
import tensorflow as tf
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from pydantic.dataclasses import dataclass

from zoo.families.autoencoding import SMOKE_AUTOENCODER, AutoencoderSettings, Autoencoding
from zoo.families.base import Roles
from zoo.families.schedule import Batch, Logs
from zoo.families.settings import Weight
from zoo.losses.likelihood import negative_log_likelihood
from zoo.networks.autoencoder import Sizes, lstm_decoder
from zoo.networks.variational import Variational
from zoo.ops.noise import Noise
from zoo.ops.schedules import linear
from zoo.ops.sequences import scored_mask

_ANNEALED_BY = 0.75  # of a run: a longer schedule is sped up, or a small corpus would never get to the bound


class SentenceVAE(Variational):
    """The code sets the decoder's first state, and nothing else."""

    kind = "vae"

    def __init__(self, sizes: Sizes, **shape: Any) -> None:
        super().__init__(sizes, **shape)
        self.decoder = lstm_decoder(sizes, self.shape, joined=False)


@dataclass(frozen=True, kw_only=True)
class VariationalSettings(AutoencoderSettings):
    mle_epochs: NonNegativeInt = 30
    mle_rate: PositiveFloat = 1e-3
    annealing: Literal["linear", "sigmoid"] = "linear"  # how beta goes
    kl_start: Weight = 0.0  # from this
    kl_delay: NonNegativeInt = 0  # after this many updates
    kl_steps: NonNegativeInt = 0  # to 1, over this many; 0 is no annealing
    free_bits: NonNegativeFloat = 0.0  # nats of a sentence's KL that cost nothing


@dataclass(frozen=True, kw_only=True)
class VAESettings(VariationalSettings):
    """As we recall the paper; the schedule's length is ours."""

    embedding: PositiveInt = 353
    hidden: PositiveInt = 191
    encoder_hidden: PositiveInt = 191
    latent: PositiveInt = 13
    word_dropout: Weight = 0.38
    annealing: Literal["linear", "sigmoid"] = "sigmoid"
    kl_steps: NonNegativeInt = 10_000


# One size and length for all the VAEs, so that their remedies compare.
COMPACT_VAE = {
    "batch_size": 64,
    "hidden": 96,
    "encoder_hidden": 96,
    "tied": True,
    "latent": 16,
    "dropout": 0.2,
    "denoising": 0.02,
    "sgd": False,
    "clip_norm": 5.0,
    "mle_rate": 0.012,
    "weight_decay": 0.1,
    "one_cycle": True,
    "mle_epochs": 8,
}
ANNEALED = COMPACT_VAE | {"kl_delay": 0, "kl_steps": 1000}
SMOKE_VAE = SMOKE_AUTOENCODER | {"kl_delay": 0, "kl_steps": 10}


@keras.saving.register_keras_serializable("zoo")
class VAE(Autoencoding):
    family_name = "vae"
    defaults: ClassVar[VariationalSettings] = VAESettings()
    presets = {"paper": {}, "compact": ANNEALED, "smoke": SMOKE_VAE}
    mle_by_token = False
    logged: ClassVar[Sequence[str]] = ("nll", "kl", "beta")
    after_init = {"kl_steps": 0}
    updates = 0  # in the whole run, once that is known

    def train_step(self, batch: Batch) -> Logs:
        return self.report(self.mle_step(batch))

    def mle_loss(self, batch: Batch, noise: Noise) -> tuple[tf.Tensor, Logs]:
        ids, cell, beta = batch["ids"], self.generator, self.beta(noise.step)
        parameters = self.infer(ids, beta, noise)
        code = cell.posterior.draw(parameters, noise.fork("code"))
        log_probs = cell.log_probs_given(code, ids, noise, self.seen_by_decoder(ids, noise))
        kl = cell.posterior.kl(parameters)
        losses = -tf.reduce_sum(log_probs, axis=1) + beta * tf.maximum(kl, self.settings.free_bits)
        extra, logs = self.auxiliary_loss(code, ids)
        bound = negative_log_likelihood(cell.less_kl(log_probs, kl, ids), scored_mask(ids))
        return tf.reduce_mean(losses) + extra, {"nll": bound, "kl": tf.reduce_mean(kl), "beta": beta, **logs}

    def infer(self, ids: tf.Tensor, beta: tf.Tensor, noise: Noise) -> tf.Tensor:
        """The parameters of q."""
        return self.generator.summary(self.seen_by_encoder(ids, noise), noise)

    def auxiliary_loss(self, code: tf.Tensor, ids: tf.Tensor) -> tuple[tf.Tensor, Logs]:
        return tf.constant(0.0), {}

    def beta(self, step: tf.Tensor | int) -> tf.Tensor:
        settings = self.settings
        if not settings.kl_steps:
            return tf.constant(1.0)
        whole = settings.kl_delay + settings.kl_steps
        pace = max(1.0, whole / (_ANNEALED_BY * (self.updates or math.inf)))
        share = linear(
            tf.maximum(pace * tf.cast(step, tf.float32) - settings.kl_delay, 0), 0.0, 1.0, settings.kl_steps
        )
        if settings.annealing == "sigmoid":  # stretched, so that it starts at 0 and reaches 1
            share = 0.5 + 0.5 * tf.tanh(6 * share - 3) / tf.tanh(3.0)
        return settings.kl_start + (1 - settings.kl_start) * share

    def roles(self, epoch_steps: int | None) -> Roles:
        self.updates = self.annealed_updates(epoch_steps)
        return super().roles(epoch_steps)

    def annealed_updates(self, epoch_steps: int | None) -> int:
        return self.mle_updates(epoch_steps)

    def build_generator(self) -> Variational:
        return SentenceVAE(self.sizes(), **vars(self.shape))
