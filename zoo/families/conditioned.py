"""What the conditional families share: SeqGAN's game under conditions, class losses and noised copies."""

import dataclasses
from collections.abc import Callable

import tensorflow as tf

from zoo.data.vocabulary import END, UNKNOWN
from zoo.decoding.cell import Given
from zoo.families.adversarial import COMPACT_CRITIC, SMOKE_CRITIC
from zoo.families.game import ONE_CRITIC, accuracy
from zoo.families.policy.seqgan import SeqGAN
from zoo.families.schedule import Batch, Logs, Turn
from zoo.families.settings import COMPACT_SMALL, SMOKE_LSTM
from zoo.losses.adversarial import binary_cross_entropy
from zoo.losses.likelihood import cross_entropy
from zoo.networks.critic import Classifier, Text
from zoo.ops.noise import Noise
from zoo.ops.sequences import live_mask

# Ours, checked on the validation sentences of yelp-small but hardly tuned.
COMPACT = (
    COMPACT_SMALL
    | COMPACT_CRITIC
    | {
        "negatives": 64,
        "critic_pretraining": 300,
        "iterations": 300,
        "rollouts": 2,
        "generator_rate": 2e-4,
    }
)
SMOKE = SMOKE_LSTM | SMOKE_CRITIC


class ConditionalGame(SeqGAN):
    """Each sample is asked for the conditions of a real row, so negatives are drawn fresh for every batch."""

    presets = {"paper": {}, "compact": COMPACT, "smoke": SMOKE}
    unfit = {**SeqGAN.unfit, **ONE_CRITIC}

    def text(self, ids: tf.Tensor, label: tf.Tensor | None = None, source: object = (), **_: object) -> Text:
        return Text(
            ids, live_mask(ids), () if label is None else tf.one_hot(label, self.shape.classes), source
        )

    def score(self, ids: tf.Tensor, **given: tf.Tensor) -> tf.Tensor:
        return self.discriminator.score(self.text(ids, **given))

    def real_text(self, batch: Batch, noise: Noise) -> Text:
        return self.text(batch["ids"], **self.conditions(batch, noise))

    def fake_text(self, batch: Batch, noise: Noise) -> Text:
        given, temperature = self.requests(batch, noise), self.settings.negative_temperature
        ids = self.draw(batch["ids"].shape[0], noise.fork("negatives"), given, temperature)
        return self.text(ids, **given)

    def critic_turns(self, rounds: int, step: Callable[[Batch], Logs] | None = None) -> list[Turn]:
        return [dataclasses.replace(turn, negatives=0) for turn in super().critic_turns(rounds, step)]

    def other_labels(self, labels: tf.Tensor, noise: Noise) -> tf.Tensor:
        """A random one that is not each row's own, unless there is no other."""
        choices = tf.cast(self.shape.classes - tf.cast(labels >= 0, tf.int32), tf.float32)
        steps = tf.cast(noise.fork("other").uniform(labels.shape) * choices, tf.int32)
        return (labels + 1 + steps) % self.shape.classes


def verdict_and_class_loss(
    critic: Classifier, real: Text, fake: Text, noise: Noise, blur: tf.Tensor | None
) -> tuple[tf.Tensor, Logs]:
    """`BCE + CE(class | real)`, for a critic with both heads."""
    (of_real, classes), (of_fake, _) = (
        critic.judge(real, noise, blur),
        critic.judge(fake, noise.fork("fake"), blur),
    )
    loss = binary_cross_entropy(of_real, of_fake) + cross_entropy(classes, real.label)
    right = tf.reduce_sum(real.label * tf.one_hot(tf.argmax(classes, axis=1), classes.shape[1]), axis=1)
    logs = {"critic_accuracy": accuracy(of_real, of_fake), "class_accuracy": tf.reduce_mean(right)}
    return loss, {"critic_loss": loss, **logs}


def class_or_fake_loss(
    critic: Classifier, real: Text, fake: Text, noise: Noise, blur: tf.Tensor | None
) -> tuple[tf.Tensor, Logs]:
    """`-log D_class(real) - log D_(k+1)(fake)`, for a softmax over k classes and one for generated text."""
    of_real, of_fake = tf.split(
        critic.class_or_fake(real._replace(label=()).join(fake._replace(label=())), noise, blur), 2
    )
    loss = -tf.reduce_mean(tf.reduce_sum(real.label * of_real[:, :-1], axis=1) + of_fake[:, -1])
    odds = [0.5 - tf.exp(side[:, -1]) for side in (of_real, of_fake)]
    return loss, {"critic_loss": loss, "critic_accuracy": accuracy(*odds)}


def restoring(batch: Batch, share: float, noise: Noise) -> Given:
    """The conditions under which a text is restored: its label, and a noised copy."""
    return {"label": batch["label"], "source": noised(batch["ids"], share, noise)}


def noised(ids: tf.Tensor, share: float, noise: Noise) -> tf.Tensor:
    """A copy in which each word is, with chance `share`, hidden or swapped for a word of the row above."""
    coin, place = tf.unstack(noise.fork("noised").uniform([2, *ids.shape]))
    above = tf.roll(ids, 1, axis=0)
    words = tf.reduce_sum(tf.cast(above > END, tf.float32), axis=1, keepdims=True)
    stranger = tf.gather(above, tf.cast(place * words, tf.int32), batch_dims=1)
    return tf.where((coin < share) & (ids > END), tf.where(coin < share / 2, UNKNOWN, stranger), ids)
