"""ConcreteGAN. Kim, Won, Yoon and Jung, IEEE Access 2020, arXiv:2010.08213.

Two games train together: ARAE's on codes, and one on the text that generated codes decode to. A recurrent
discriminator judges every prefix, so the decoder learns by REINFORCE with no rollouts.

    1, 2  ARAE's steps          3  cross-entropy of real text against y ~ decoder(G(z))
    4     R_t = sum_(s>=t) gamma^(s-t) (D(y_1..s) - mean D)       L = PG(R - moving mean of R)

The paper's sizes were not found. We use ARAE's, and the reward, discount and baseline are our choices.
D is positive, so without its mean taken off a long text would earn most.
"""

from typing import Any

import keras
import tensorflow as tf
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt
from pydantic.dataclasses import dataclass

from zoo.decoding.cell import Given
from zoo.families.autoencoding import SMOKE_CODE_GAME
from zoo.families.base import Roles
from zoo.families.latent.arae import ARAE, COMPACT, ARAESettings
from zoo.families.schedule import Batch, Logs, Turn
from zoo.families.settings import Share
from zoo.families.tokenwise import moving_advantages, token_cross_entropy
from zoo.families.updates import minimize
from zoo.losses.likelihood import masked_mean
from zoo.losses.policy import discounted_returns, policy_gradient
from zoo.networks.critic import Critic
from zoo.networks.recurrent import PrefixBody
from zoo.ops.noise import Noise
from zoo.ops.replicas import Memory
from zoo.ops.sequences import live_mask


@dataclass(frozen=True, kw_only=True)
class ConcreteGANSettings(ARAESettings):
    text_every: NonNegativeInt = 1  # steps 3 and 4 are played once in this many iterations; 0 is never
    text_hidden: PositiveInt = 300  # of the text discriminator
    text_rate: PositiveFloat = 1e-4  # and its rate
    decoder_rate: PositiveFloat = 1e-5  # of step 4
    discount: Share = 0.95
    baseline_decay: Share = 0.9


@keras.saving.register_keras_serializable("zoo")
class ConcreteGAN(ARAE):
    family_name = "concretegan"
    defaults = ConcreteGANSettings()
    presets = {
        "paper": {},
        "compact": COMPACT | {"text_every": 4, "text_hidden": 64, "text_rate": 2e-3, "decoder_rate": 1e-4},
        "smoke": SMOKE_CODE_GAME | {"text_hidden": 8},
    }
    logged = (*ARAE.logged, "text_loss", "text_accuracy", "reward")

    def decoded(self, batch: Batch, noise: Noise) -> tuple[tf.Tensor, Given]:
        given = {"code": tf.stop_gradient(self.fake_codes(batch, noise))}
        return self.draw(batch["ids"].shape[0], noise.fork("tokens"), given), given

    def text_critic_step(self, batch: Batch) -> Logs:
        learner = self.learners["text_critic"]
        real, (fake, _) = batch["ids"], self.decoded(batch, learner.noise())

        def objective() -> tuple[tf.Tensor, Logs]:
            of_real, of_fake = tf.split(self.text_critic.logits(tf.concat([real, fake], axis=0)), 2)
            loss, right = token_cross_entropy(of_real, live_mask(real), of_fake, live_mask(fake))
            return loss, {"text_loss": loss, "text_accuracy": right}

        return minimize(objective, learner)

    def decoder_step(self, batch: Batch) -> Logs:
        learner = self.learners["decoder"]
        ids, given = self.decoded(batch, learner.noise())
        live, rewards = live_mask(ids), self.rewards(ids)
        returns = discounted_returns(
            tf.where(live, rewards - masked_mean(rewards, live), 0.0), self.settings.discount
        )
        advantages = moving_advantages(returns, live, self.usual, self.settings.baseline_decay)

        def objective() -> tuple[tf.Tensor, Logs]:
            loss = policy_gradient(self.generator.given(given).log_probs(ids), advantages, live)
            return loss, {"reward": masked_mean(rewards, live)}

        return minimize(objective, learner)

    def rewards(self, ids: tf.Tensor) -> tf.Tensor:
        return tf.sigmoid(self.text_critic.logits(ids))

    def game_turns(self, critic: Turn) -> list[Turn]:
        every = self.settings.text_every
        on_text = [Turn(step, every=every) for step in (self.text_critic_step, self.decoder_step) if every]
        return [*super().game_turns(critic), *on_text]

    def build_networks(self) -> None:
        super().build_networks()
        self.text_critic = Critic(
            PrefixBody(self.shape, self.settings.text_hidden, self.settings.text_hidden)
        )
        self.usual = Memory()

    def roles(self, epoch_steps: int | None) -> Roles:
        own: dict[str, Any] = {
            "text_critic": (self.text_critic.weights, self.adam(self.settings.text_rate)),
            "decoder": (self.generator.decoder_weights, self.adam(self.settings.decoder_rate)),
        }
        return super().roles(epoch_steps) | own
