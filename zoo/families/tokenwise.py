"""Games whose critic judges every token as it comes, so that rewards need no rollouts."""

from collections.abc import Sequence
from typing import ClassVar

import tensorflow as tf
from pydantic import PositiveInt
from pydantic.dataclasses import dataclass

from zoo.decoding.cell import Given
from zoo.families.game import ONE_CRITIC, Alternating, AlternatingSettings, LearnedBaseline
from zoo.families.language import LanguageFamily
from zoo.families.schedule import Logs
from zoo.families.settings import LanguageSettings, Share
from zoo.families.updates import minimize
from zoo.losses.likelihood import masked_mean, sentence_means
from zoo.losses.policy import discounted_returns, policy_gradient
from zoo.networks.critic import Body, Text
from zoo.networks.layers import standardize
from zoo.networks.recurrent import PrefixBody
from zoo.ops.noise import Noise
from zoo.ops.replicas import Memory
from zoo.ops.sequences import shift_right


@dataclass(frozen=True, kw_only=True)
class TokenSettings(AlternatingSettings, LanguageSettings):
    critic_hidden: PositiveInt = 512
    discount: Share = 0.9  # gamma


def token_cross_entropy(
    of_real: tf.Tensor, real: tf.Tensor, of_fake: tf.Tensor, fake: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor]:
    """The loss and the accuracy of logits `[batch, time]`, over the tokens of the masks `real` and `fake`."""
    sides = [(of_real, real), (-of_fake, fake)]
    loss = sum(masked_mean(tf.nn.softplus(-logits), own) for logits, own in sides) / 2
    return loss, sum(masked_mean(tf.cast(logits > 0, tf.float32), own) for logits, own in sides) / 2


def moving_advantages(returns: tf.Tensor, live: tf.Tensor, usual: Memory, decay: float) -> tf.Tensor:
    """The returns less `usual`, their moving mean, which is first brought up to date."""
    return returns - usual.assign(decay * usual + (1 - decay) * masked_mean(returns, live))


class TokenGame(Alternating, LanguageFamily):
    """Each token's verdict is trained on the label of its whole sequence."""

    unfit = {**ONE_CRITIC, "minibatch": "its critic judges tokens"}

    def judged(self, text: Text) -> tf.Tensor:
        """The tokens that the generator answers for."""
        return text.live

    def critic_loss(
        self, real: tf.Tensor | Text, fake: tf.Tensor | Text, noise: Noise
    ) -> tuple[tf.Tensor, Logs]:
        of_real, of_fake, *_ = self.discriminator.contest(real, fake, noise, self.blur())
        loss, right = token_cross_entropy(
            of_real, self.judged(Text.of(real)), of_fake, self.judged(Text.of(fake))
        )
        return loss, {"critic_loss": loss, "critic_accuracy": right}

    def score(self, ids: tf.Tensor, **given: tf.Tensor) -> tf.Tensor:
        """The mean of D_t over each row's judged tokens."""
        text = Text.of(ids)._replace(**given)
        return sentence_means(tf.sigmoid(self.critic.logits(text)), self.judged(text))

    def build_body(self) -> Body:
        return PrefixBody(self.shape, self.settings.critic_hidden, self.settings.critic_hidden)


class ValuedTokenGame(LearnedBaseline, TokenGame):
    """Actor and critic. The critic is a second head V on the discriminator. Over the judged tokens,

        r_t = log D_t - its mean over the batch       R_t = sum_(s>=t) gamma^(s-t) r_s
        L_G = -sum_t clip(R_t - V_t) log G_t          L_V = mean (V_t - R_t)^2

    `log D_t` is negative, so without its mean taken off a short sentence would earn most.
    """

    value_reads = "critic_hidden"
    logged: ClassVar[Sequence[str]] = (*Alternating.logged, "value_loss", "reward")

    def improve(self, text: Text, given: Given) -> Logs:
        """One update of the generator and of V, on samples."""
        own, features = self.judged(text), tf.stop_gradient(self.critic.features_of(text))
        logits, limit = tf.stop_gradient(self.critic.verdict(features)), self.settings.advantage_clip
        rewards = tf.math.log_sigmoid(logits)
        returns = discounted_returns(
            tf.where(own, rewards - masked_mean(rewards, own), 0.0), self.settings.discount
        )

        def objective() -> tuple[tf.Tensor, Logs]:
            errors, log_probs = (
                returns - self.values(features),
                self.generator.given(given).log_probs(text.tokens),
            )
            loss = policy_gradient(log_probs, tf.clip_by_value(errors, -limit, limit), own)
            error, reward = masked_mean(errors**2, own), masked_mean(tf.sigmoid(logits), own)
            return loss + error, {"generator_loss": loss, "value_loss": error, "reward": reward}

        return minimize(objective, self.learners["generator"], self.learners["value"])

    def values(self, features: tf.Tensor) -> tf.Tensor:
        """V_t, from the discriminator's features of the tokens before t."""
        by_token = tf.reshape(standardize(features, axis=1), [-1, self.shape.max_length, features.shape[1]])
        return self.value.apply(shift_right(by_token))[..., 0]
