"""ScratchGAN. de Masson d'Autume, Rosca, Rae and Mohamed, NeurIPS 2019, arXiv:1905.09922.

A recurrent discriminator rewards every token. With large batches and a moving baseline, that is enough for
REINFORCE to learn from random weights: there is no pretraining and no rollout.

    r_t = 2 D(y_1..t) - 1       R_t = sum_(s>=t) gamma^(s-t) r_s
    b <- decay b + (1 - decay) mean R       L_G = PG(R - b)

Departures: pretrained word `vectors` are optional, and only start the embeddings, where the paper keeps
GloVe's fixed beside learned ones. Layer norm and dropout are on the discriminator's outputs.
"""

import keras
import tensorflow as tf
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from pydantic.dataclasses import dataclass

from zoo.data.corpus import Corpus
from zoo.data.vectors import word_vectors
from zoo.decoding.cell import StepCell
from zoo.families.base import Primed
from zoo.families.game import SMOKE_GAME
from zoo.families.schedule import Batch, Logs
from zoo.families.settings import BatchSize, Share
from zoo.families.tokenwise import TokenGame, TokenSettings, moving_advantages
from zoo.families.updates import minimize
from zoo.losses.likelihood import masked_mean
from zoo.losses.policy import discounted_returns, policy_gradient
from zoo.networks.critic import Body
from zoo.networks.lstm import LSTMGenerator
from zoo.networks.recurrent import PrefixBody
from zoo.ops.noise import Noise
from zoo.ops.replicas import Memory
from zoo.ops.sequences import live_mask


@dataclass(frozen=True, kw_only=True)
class ScratchGANSettings(TokenSettings):
    """From the authors' code."""

    embedding: PositiveInt = 364
    hidden: PositiveInt = 512
    layers: PositiveInt = 2
    vectors: str = ""  # a file of word vectors, or a model on Hugging Face
    batch_size: BatchSize = 512
    clip_norm: NonNegativeFloat = 0.0
    mle_epochs: NonNegativeInt = 0
    critic_dropout: Share = 0.1
    critic_l2: NonNegativeFloat = 1e-6
    clock: NonNegativeInt = 8  # the discriminator's features of position
    discount: Share = 0.23
    baseline_decay: Share = 0.08
    generator_rate: PositiveFloat = 9.59e-5
    critic_rate: PositiveFloat = 9.38e-3
    beta_1: Share = 0.5
    iterations: NonNegativeInt = 200_000


COMPACT = {
    "hidden": 64,
    "tied": True,
    "layers": 1,
    "critic_hidden": 64,
    "batch_size": 64,
    "generator_rate": 3e-3,
    "iterations": 1500,
}
SMOKE = SMOKE_GAME | {"embedding": 16, "hidden": 16, "critic_hidden": 8}


@keras.saving.register_keras_serializable("zoo")
class ScratchGAN(Primed, TokenGame):
    family_name = "scratchgan"
    defaults = ScratchGANSettings()
    presets = {"paper": {}, "compact": COMPACT, "smoke": SMOKE}
    logged = (*TokenGame.logged, "reward")
    settings: ScratchGANSettings

    def generator_step(self, batch: Batch) -> Logs:
        settings, learner = self.settings, self.learners["generator"]
        ids = self.draw(batch["ids"].shape[0], learner.noise().fork("samples"))
        live, verdicts = live_mask(ids), tf.sigmoid(self.critic.logits(ids))
        returns = discounted_returns(tf.where(live, 2 * verdicts - 1, 0.0), settings.discount)
        advantages = moving_advantages(returns, live, self.usual, settings.baseline_decay)

        def objective() -> tuple[tf.Tensor, Logs]:
            loss = policy_gradient(self.generator.log_probs(ids), advantages, live)
            return loss, {"generator_loss": loss, "reward": masked_mean(verdicts, live)}

        return minimize(objective, learner)

    def critic_loss(self, real: tf.Tensor, fake: tf.Tensor, noise: Noise) -> tuple[tf.Tensor, Logs]:
        loss, logs = super().critic_loss(real, fake, noise)
        return loss + self.settings.critic_l2 * sum(map(tf.nn.l2_loss, self.critic_weights())), logs

    def build_generator(self) -> StepCell:
        return LSTMGenerator(**vars(self.shape), **self.sizes(), layers=self.settings.layers)

    def build_body(self) -> Body:
        return PrefixBody(self.shape, *self.pick("embedding", "critic_hidden", "clock").values())

    def build_networks(self) -> None:
        super().build_networks()
        self.usual = Memory()

    def needs_priming(self) -> bool:
        return bool(self.settings.vectors)

    def prime(self, corpus: Corpus) -> None:
        own = self.generator.words.embedding
        own.assign(word_vectors(self.settings.vectors, corpus.vocabulary, own.numpy()))
        self.critic.body.embedding.assign(own)
