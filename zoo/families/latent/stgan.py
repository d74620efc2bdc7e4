"""STGAN. Ahamad, NAACL Student Research Workshop 2019, arXiv:1808.08703.

A GAN generates skip-thought vectors (Kiros et al. 2015): codes that were trained to predict a sentence's
neighbours, and never the sentence itself. A decoder learns to turn them into text.

    encoder   -log p(previous | c) - log p(next | c)       decoder   -log p(sentence | stop_gradient(c))

The paper takes a pretrained encoder of 4,800 units and a convolutional GAN. We train a small encoder on the
corpus, with LSTMs for GRUs, and then play LaTextGAN's second stage. The paper's variants are the settings
`loss`, `penalty`, `weight_clip` and `minibatch`.
"""

from typing import Any

import keras
import tensorflow as tf
from pydantic import PositiveInt
from pydantic.dataclasses import dataclass

from zoo.data.corpus import NEIGHBOURS, Corpus
from zoo.data.vocabulary import END
from zoo.errors import ZooError
from zoo.families.autoencoding import SMOKE_CODE_GAME
from zoo.families.latent.latextgan import COMPACT, LaTextGAN, LaTextGANSettings
from zoo.families.schedule import Batch, Logs
from zoo.families.settings import Share
from zoo.losses.likelihood import negative_log_likelihood
from zoo.networks.autoencoder import lstm_decoder
from zoo.ops.noise import Noise
from zoo.ops.sequences import live_mask, scored_mask


@dataclass(frozen=True, kw_only=True)
class STGANSettings(LaTextGANSettings):
    """Ours."""

    encoder_hidden: PositiveInt = 600
    latent: PositiveInt = 600
    code_hidden: PositiveInt = 600
    code_layers: PositiveInt = 4
    code_dropout: Share = 0.0


@keras.saving.register_keras_serializable("zoo")
class STGAN(LaTextGAN):
    family_name = "stgan"
    defaults = STGANSettings()
    presets = {
        "paper": {},
        # A small corpus gives weak codes, whose greedy decodings are a few stock lines.
        "compact": COMPACT | {"hidden": 96, "code_dropout": 0.1, "mle_epochs": 8, "temperature": 0.7},
        "smoke": SMOKE_CODE_GAME,
    }

    def mle_loss(self, batch: Batch, noise: Noise) -> tuple[tf.Tensor, Logs]:
        code = self.generator.encode(self.seen_by_encoder(batch["ids"], noise), noise)
        own, logs = self.decoder_loss(tf.stop_gradient(code), batch, noise)
        neighbours = sum(
            self.neighbour_loss(decoder, code, batch[name], noise.fork(name))
            for name, decoder in zip(NEIGHBOURS, self.neighbours, strict=True)
        )
        return own + neighbours, logs | {"neighbour_nll": neighbours / 2}

    def neighbour_loss(self, decoder: Any, code: tf.Tensor, ids: tf.Tensor, noise: Noise) -> tf.Tensor:
        """A row with no neighbour on this side is empty, and adds nothing."""
        there = tf.not_equal(ids[:, :1], END)
        log_probs = decoder.words.log_probs(
            decoder.outputs(code, ids, live_mask(ids), noise), ids, wanted=there
        )
        return negative_log_likelihood(log_probs, scored_mask(ids) & there)

    def prepare(self, corpus: Corpus) -> None:
        if not corpus.train.places:
            raise ZooError("stgan needs text in reading order: load the corpus with ordered=True.")

    def sizes(self) -> dict[str, Any]:
        return super().sizes() | {"shared": False}

    def build_networks(self) -> None:
        super().build_networks()
        self.neighbours = [lstm_decoder(self.sizes(), self.shape) for _ in NEIGHBOURS]

    def mle_weights(self) -> list[Any]:
        return [
            *super().mle_weights(),
            *(weight for decoder in self.neighbours for weight in decoder.weights),
        ]
