"""TextGAIL. Wu, Li and Yu, AAAI 2021, arXiv:2004.13796.

GPT-2 is tuned on the corpus, and then by PPO against RoBERTa, which scores a real text and a sample side
by side. Real texts are replayed among the samples with a fixed reward, less and less often.

    (p_real, p_sample) = softmax(h(real), h(sample))       L_D = -log p_real
    A = p_sample, standardised, or 2 for a real text       rho = G(y) / G_old(y)
    L_G = -min(rho A, clip(rho, 1 - eps, 1 + eps) A)

Departures: both models read the corpus's own tokens, each starting from the mean embedding of its pieces,
so that scores and exports are those of every other family. Texts have no prompt. Rewards are standardised
within each buffer, and the optimizer is Adam, where the code has AdamW.
"""

import math
from typing import Annotated, Any, Self

import keras
import pydantic
import tensorflow as tf
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from pydantic.dataclasses import dataclass

from zoo.data.corpus import Corpus
from zoo.decoding.cell import StepCell
from zoo.decoding.choice import Controls
from zoo.decoding.loop import lanes_for
from zoo.errors import ZooError
from zoo.families.base import Primed
from zoo.families.game import ONE_CRITIC, SMOKE_GAME, Alternating, AlternatingSettings, accuracy
from zoo.families.language import LanguageFamily, TransformerSettings
from zoo.families.schedule import Batch, Logs
from zoo.families.settings import BatchSize, Share, Weight
from zoo.families.updates import minimize
from zoo.losses.adversarial import relativistic
from zoo.losses.policy import clipped_surrogate
from zoo.networks.critic import Body
from zoo.networks.layers import standardize
from zoo.networks.pretrained import load_gpt2, load_roberta
from zoo.networks.transformer import TransformerBody
from zoo.ops.noise import Noise
from zoo.ops.replicas import compiled_per_replica, repeat, replicas
from zoo.ops.schedules import linear


@dataclass(frozen=True, kw_only=True)
class TextGAILSettings(TransformerSettings, AlternatingSettings):
    """From the authors' code, apart from maximum likelihood's."""

    weights: str = "openai-community/gpt2"  # on Hugging Face, or a folder; if empty, they are random
    hidden: PositiveInt = 768
    critic_weights: str = "FacebookAI/roberta-base"
    critic_hidden: PositiveInt = 768
    critic_layers: PositiveInt = 12
    critic_heads: PositiveInt = 12
    dropout: Share = 0.1
    mle_epochs: NonNegativeInt = 3
    mle_rate: PositiveFloat = 1e-4
    one_cycle: bool = True
    clip_norm: NonNegativeFloat = 1.0
    batch_size: BatchSize = 128  # the buffer,
    updates: PositiveInt = 16  # which PPO goes through once, in this many parts
    reach: PositiveFloat = 0.2  # eps
    real_share: Weight = 0.3  # of the buffer, at first
    real_reward: float = 2.0
    sampling_temperature: PositiveFloat = 0.9
    top_p: Annotated[float, Field(gt=0, le=1)] = 0.9
    critic_pretraining: NonNegativeInt = 200
    generator_rate: PositiveFloat = 1e-5
    critic_rate: PositiveFloat = 1e-5
    iterations: NonNegativeInt = 1000  # buffers

    @pydantic.model_validator(mode="after")
    def _parts_are_equal(self) -> Self:
        if self.batch_size % self.updates or self.critic_hidden % self.critic_heads:
            raise ValueError("batch_size must be a multiple of updates, and critic_hidden of critic_heads")
        return self


COMPACT = {
    "weights": "distilbert/distilgpt2",
    "layers": 6,
    "critic_weights": "distilbert/distilroberta-base",
    "critic_layers": 6,
    "mle_epochs": 1,
    "mle_rate": 3e-4,
    "batch_size": 32,
    "updates": 2,
    "critic_pretraining": 16,
    "critic_rate": 3e-5,
    "generator_steps": 4,
    "critic_steps": 2,
    "iterations": 5,
    "samples": 1000,
}
SMOKE = SMOKE_GAME | {
    **{"weights": "", "hidden": 16, "layers": 1, "heads": 2, "mle_epochs": 1, "mle_rate": 0.01, "updates": 2},
    **{
        "critic_weights": "",
        "critic_hidden": 8,
        "critic_layers": 1,
        "critic_heads": 2,
        "critic_pretraining": 2,
    },
}


@keras.saving.register_keras_serializable("zoo")
class TextGAIL(Primed, Alternating, LanguageFamily):
    family_name = "textgail"
    defaults = TextGAILSettings()
    presets = {"paper": {}, "compact": COMPACT, "smoke": SMOKE}
    unfit = {**ONE_CRITIC, "minibatch": "its critic scores pairs", "tied": "GPT-2's embeddings are tied"}
    clips_critic = True
    logged = (*Alternating.logged, "reward", "replayed")
    settings: TextGAILSettings

    def generator_step(self, batch: Batch) -> Logs:
        settings, learner = self.settings, self.learners["generator"]
        ids, advantages, logs = compiled_per_replica(lambda: self.fill_buffer(batch, learner.noise()))()
        old = tf.stop_gradient(compiled_per_replica(self.likelihood)(ids))
        parts = math.gcd(settings.updates, ids.shape[0])
        buffer = [tf.reshape(x, [parts, -1, *x.shape[1:]]) for x in (ids, advantages, old)]

        def update(part: tf.Tensor, total: tf.Tensor) -> tuple[tf.Tensor]:
            ids, advantages, old = (x[part] for x in buffer)

            def objective() -> tuple[tf.Tensor, Logs]:
                loss = clipped_surrogate(self.likelihood(ids) - old, advantages, settings.reach)
                return loss, {"loss": loss}

            return (total + minimize(objective, learner)["loss"],)

        (total,) = repeat(update, parts, 0.0)
        return logs | {"generator_loss": total / parts}

    def compile(self, *arguments: Any, **options: Any) -> None:
        if self.settings.batch_size % (parts := self.settings.updates * replicas()):
            raise ZooError(
                f"Each replica takes a part of every update: make batch_size a multiple of {parts}."
            )
        super().compile(*arguments, **options)

    def fill_buffer(self, batch: Batch, noise: Noise) -> tuple[tf.Tensor, tf.Tensor, Logs]:
        """Texts and their advantages."""
        settings, real, fake = self.settings, batch["ids"], self.fake_text(batch, noise)
        of_real, of_fake = tf.split(self.critic.logits(tf.concat([real, fake], axis=0))[:, 0], 2)
        rewards = tf.stop_gradient(tf.sigmoid(of_fake - of_real))
        steps = max(1, settings.iterations * settings.generator_steps * settings.updates)
        share = linear(self.count("generator"), settings.real_share, 0.0, steps)
        replayed = noise.fork("replay").uniform(rewards.shape) < share
        advantages = tf.where(replayed, settings.real_reward, standardize(rewards, 0, epsilon=1e-12))
        logs = {"reward": tf.reduce_mean(rewards), "replayed": tf.reduce_mean(tf.cast(replayed, tf.float32))}
        return tf.where(replayed[:, None], real, fake), advantages, logs

    def likelihood(self, ids: tf.Tensor) -> tf.Tensor:
        return tf.reduce_sum(self.generator.log_probs(ids), axis=1)

    def fake_text(self, batch: Batch, noise: Noise) -> tf.Tensor:
        uniform = noise.fork("samples").uniform(batch["ids"].shape)
        controls = Controls(self.settings.sampling_temperature, 0, self.settings.top_p)
        return self.generator.write(uniform, controls, None, lanes=lanes_for(uniform.shape[0])).ids

    def critic_loss(self, real: tf.Tensor, fake: tf.Tensor, noise: Noise) -> tuple[tf.Tensor, Logs]:
        of_real, of_fake, *_ = self.discriminator.contest(real, fake, noise, self.blur())
        loss, lead = relativistic(of_real, of_fake), of_real - of_fake
        return loss, {"critic_loss": loss, "critic_accuracy": accuracy(lead, -lead)}

    def build_generator(self) -> StepCell:
        return self.settings.transformer(self.shape)

    def build_body(self) -> Body:
        return TransformerBody(
            self.shape, *self.pick("critic_hidden", "critic_layers", "critic_heads").values()
        )

    def needs_priming(self) -> bool:
        return bool(self.settings.weights or self.settings.critic_weights)

    def prime(self, corpus: Corpus) -> None:
        if self.settings.weights:
            load_gpt2(self.settings.weights, self.generator, corpus.vocabulary.tokens)
        if self.settings.critic_weights:
            load_roberta(self.settings.critic_weights, self.critic.body, corpus.vocabulary.tokens)
