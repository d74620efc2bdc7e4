"""Self-adversarial learning. Zhou, Ge, Xu, Wei and Zhou, ICLR 2020, arXiv:2001.11691.

The discriminator compares two sentences, and says whether the first is better, worse or equal. Real text
beats a sample, and a sample beats one from early in pretraining. The generator is paid for beating its own
recent samples, which it can do long before it could pass for real:

    R(y) = w+ D_better(y, rival) + w- D_worse(y, rival)       L_G = SeqGAN's, on R

w+ falls and w- grows more negative as the game goes on. Only the abstract was at hand, and the rest is
as we recall the paper. With under two epochs of pretraining there are no early samples, and no such pairs.
"""

import dataclasses

import keras
import tensorflow as tf
from pydantic import NonNegativeFloat, PositiveInt
from pydantic.dataclasses import dataclass

from zoo.decoding.cell import Given
from zoo.families.adversarial import AdversarialSettings, presets_with
from zoo.families.game import ONE_CRITIC, Comparing, accuracy
from zoo.families.policy.seqgan import SeqGAN
from zoo.families.schedule import Batch, Logs, Phase, Turn
from zoo.families.settings import Share
from zoo.losses.likelihood import cross_entropy
from zoo.networks.critic import Body, Critic
from zoo.networks.layers import Dense
from zoo.ops.noise import Noise, dropout
from zoo.ops.replicas import Memory, whole_batch
from zoo.ops.schedules import linear

BETTER, WORSE, EQUAL = range(3)


class Comparator(Critic):
    def __init__(self, body: Body, dropout: float) -> None:
        super().__init__(body, dropout)
        self.pairs = Dense(2 * body.size, 3, gain=0.01)

    def compare(self, first: tf.Tensor, second: tf.Tensor) -> tf.Tensor:
        """Logits `[batch, 3]`, from features."""
        return self.pairs.apply(tf.concat([first, second], axis=1))


def labelled_pairs(
    real: tf.Tensor, fake: tf.Tensor, early: tf.Tensor, has_early: tf.Tensor
) -> list[tf.Tensor]:
    """First and second features, and one-hot labels, which are zeros for `early` rows that do not exist."""
    pairs = [
        (real, fake, BETTER, 1.0),
        (fake, real, WORSE, 1.0),
        (real, tf.roll(real, 1, axis=0), EQUAL, 1.0),
        (fake, tf.roll(fake, 1, axis=0), EQUAL, 1.0),
        (fake[: early.shape[0]], early, BETTER, has_early),
        (early, fake[: early.shape[0]], WORSE, has_early),
    ]
    rows = [(a, b, weight * tf.one_hot(tf.fill(a.shape[:1], label), 3)) for a, b, label, weight in pairs]
    return [tf.concat(column, axis=0) for column in zip(*rows, strict=True)]


@dataclass(frozen=True, kw_only=True)
class SALSettings(AdversarialSettings):
    critic_l2: NonNegativeFloat = 0.0
    memory: PositiveInt = 5  # the generator updates whose samples may be rivals
    better_from: NonNegativeFloat = 1.0  # w+ at the start of the game,
    better_to: NonNegativeFloat = 0.8  # and at its end
    worse_from: NonNegativeFloat = 0.1  # -w-, likewise
    worse_to: NonNegativeFloat = 0.2
    early_share: Share = 0.2  # early samples are drawn after this share of pretraining


_EARLY = 1024  # how many


@keras.saving.register_keras_serializable("zoo")
class SAL(Comparing, SeqGAN):
    family_name = "sal"
    defaults = SALSettings()
    presets = presets_with({}, {"mle_epochs": 2})
    unfit = {**SeqGAN.unfit, **ONE_CRITIC, "critic_l2": "its output layer compares pairs"}
    settings: SALSettings

    def values(self, ids: tf.Tensor, batch: Batch, given: Given, noise: Noise) -> tf.Tensor:
        rivals = self.critic.features_of(self.swap_with_memory(ids, noise))
        return self.roll_out(ids, self.reward, noise, given={"rival": rivals})

    def reward(self, ids: tf.Tensor, **given: tf.Tensor) -> tf.Tensor:
        settings, step = self.settings, self.count("generator")
        steps = max(1, settings.iterations * settings.generator_steps)
        verdicts = tf.nn.softmax(self.critic.compare(self.critic.features_of(ids), given["rival"]))
        gain = linear(step, settings.better_from, settings.better_to, steps)
        loss = linear(step, settings.worse_from, settings.worse_to, steps)
        return gain * verdicts[:, BETTER] - loss * verdicts[:, WORSE]

    def swap_with_memory(self, ids: tf.Tensor, noise: Noise) -> tf.Tensor:
        """A rival for each sample. The samples then replace the oldest. At first they rival each other."""
        step, (slots, size, length) = tf.cast(self.count("generator"), tf.int32), self.recent.shape
        known = tf.cast(size * tf.minimum(step, slots), tf.float32)
        rows = tf.cast(noise.fork("rivals").uniform(ids.shape[:1]) * known, tf.int32)
        rivals = tf.where(
            step > 0, tf.gather(tf.reshape(self.recent.read(), [-1, length]), rows), tf.roll(ids, 1, 0)
        )
        oldest = tf.equal(tf.range(slots), step % slots)[:, None, None]
        self.recent.assign(tf.where(oldest, whole_batch(ids, size), self.recent.read()))
        return rivals

    def critic_loss(self, real: tf.Tensor, fake: tf.Tensor, noise: Noise) -> tuple[tf.Tensor, Logs]:
        count, few = real.shape[0], -(-real.shape[0] // 4)
        early = tf.gather(self.early.read(), tf.cast(noise.fork("early").uniform([few]) * _EARLY, tf.int32))
        features = self.critic.features_of(tf.concat([real, fake, early], axis=0), noise, self.blur())
        features = dropout(features, self.critic.dropout, noise, "features")
        of_real, of_fake, of_early = tf.split(features, [count, count, few])
        first, second, labels = labelled_pairs(
            of_real, of_fake, of_early, tf.cast(self.has_early, tf.float32)
        )
        logits = self.critic.compare(first, second)
        loss, lead = cross_entropy(logits, labels), logits[:, BETTER] - logits[:, WORSE]
        return loss, {"critic_loss": loss, "critic_accuracy": accuracy(lead[:count], lead[count : 2 * count])}

    def early_step(self, batch: Batch) -> Logs:
        """Keeps samples of the half-trained generator, the first time that it is called."""
        drawn = self.draw(_EARLY, Noise(self.seed, purpose="early"))
        self.early.assign(tf.where(self.has_early.read() > 0, self.early.read(), drawn))
        self.has_early.assign(1)
        return {}

    def score(self, ids: tf.Tensor, **given: tf.Tensor) -> tf.Tensor:
        """The chance of being no worse than real text, whose features are averaged."""
        rival = tf.reduce_mean(self.critic.features_of(self.seen.read()), axis=0, keepdims=True)
        logits = self.critic.compare(self.critic.features_of(ids), tf.tile(rival, [ids.shape[0], 1]))
        return 1 - tf.nn.softmax(logits)[:, WORSE]

    def build_critic(self) -> Critic:
        return Comparator(self.build_body(), self.settings.critic_dropout)

    def build_networks(self) -> None:
        super().build_networks()
        settings, length = self.settings, self.shape.max_length
        self.recent = Memory((settings.memory, settings.batch_size, length), int)
        self.early, self.has_early = Memory((_EARLY, length), int), Memory(kind=int)

    def phases(self, epoch_steps: int) -> list[Phase]:
        mle, *rest = super().phases(epoch_steps)
        early = Turn(self.early_step, every=max(1, round(self.settings.early_share * mle.rounds)))
        return [dataclasses.replace(mle, turns=[*mle.turns, *[early] * (early.every < mle.rounds)]), *rest]
