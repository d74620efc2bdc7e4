"""C-SeqGAN. Rizzo and Van, Information Processing & Management 57(6), 2020. It takes no class.

Both networks start from pretrained word vectors that were adapted to the corpus. The discriminator is a
self-attentive LSTM, which learns slowly enough to keep giving useful rewards. The updates are SeqGAN's.

    E = argmin GloVe's loss on the corpus + mu |E - E0|^2
    H = BiLSTM(y)       A = softmax over time of W2 tanh(W1 H)       features = A H

Only the abstract was at hand. The adaptation, the attention (Lin et al. 2017) and all sizes are our guesses.
"""

import keras
import tensorflow as tf
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from pydantic.dataclasses import dataclass

from zoo.data.corpus import Corpus
from zoo.data.vectors import adapt, word_vectors
from zoo.data.vocabulary import TextShape
from zoo.families.adversarial import NO_CNN, AdversarialSettings, presets_with
from zoo.families.base import Primed
from zoo.families.policy.seqgan import SeqGAN
from zoo.networks.critic import Body, Text
from zoo.networks.layers import LSTM, NEVER, Dense, normal
from zoo.ops.sequences import reverse


class SelfAttentiveBody(Body):
    def __init__(self, shape: TextShape, embedding: int, hidden: int, heads: int) -> None:
        super().__init__()
        self.size = heads * 2 * hidden
        self.embedding = self.add_weight((shape.vocabulary_size, embedding), normal())
        self.ahead, self.behind = LSTM(embedding, hidden, "ahead"), LSTM(embedding, hidden, "behind")
        self.keys, self.heads = Dense(2 * hidden, hidden), self.add_weight((hidden, heads), normal())
        self.built = True

    def attention(self, states: tf.Tensor, live: tf.Tensor) -> tf.Tensor:
        """A `[batch, heads, time]`."""
        scores = tf.einsum("btk,kh->bht", tf.tanh(self.keys.apply(states)), self.heads)
        return tf.nn.softmax(tf.where(live[:, None], scores, NEVER))

    def read(self, embedded: Text) -> tf.Tensor:
        words, live = embedded.tokens, embedded.live
        lengths = tf.reduce_sum(tf.cast(live, tf.int32), axis=1)
        behind = reverse(self.behind.unroll(reverse(words, lengths), live), lengths)
        states = tf.concat([self.ahead.unroll(words, live), behind], axis=2)
        return tf.reshape(tf.matmul(self.attention(states, live), states), [-1, self.size])


@dataclass(frozen=True, kw_only=True)
class CSeqGANSettings(AdversarialSettings):
    vectors: str = "distilbert/distilgpt2"  # E0: a file, or a model on Hugging Face; if empty, it is random
    anchor: NonNegativeFloat = 10.0  # mu
    embedding: PositiveInt = 300  # of both networks
    hidden: PositiveInt = 300
    mle_epochs: NonNegativeInt = 30
    mle_rate: PositiveFloat = 1e-3
    generator_rate: PositiveFloat = 1e-4
    critic_hidden: PositiveInt = 150
    critic_heads: PositiveInt = 10


_UNUSED = NO_CNN | {"critic_embedding": AdversarialSettings.critic_embedding}


@keras.saving.register_keras_serializable("zoo")
class CSeqGAN(Primed, SeqGAN):
    family_name = "c-seqgan"
    defaults = CSeqGANSettings()
    presets = presets_with(
        _UNUSED | {"critic_hidden": 32, "critic_heads": 4, "critic_epochs": 1, "iterations": 120},
        _UNUSED | {"vectors": "", "critic_hidden": 4, "critic_heads": 2, "mle_rate": 0.01},
    )
    unfit = {**SeqGAN.unfit, **dict.fromkeys(_UNUSED, "its discriminator is an LSTM on the same vectors")}
    settings: CSeqGANSettings

    def prime(self, corpus: Corpus) -> None:
        table = self.generator.words.embedding.numpy()
        if self.settings.vectors:
            table = word_vectors(self.settings.vectors, corpus.vocabulary, table)
        table = adapt(table, corpus.arrays(corpus.train)["ids"], self.settings.anchor)
        for network in [self.generator.words, *(critic.body for critic in self.discriminator.critics)]:
            network.embedding.assign(table)

    def build_body(self) -> Body:
        return SelfAttentiveBody(
            self.shape, *self.pick("embedding", "critic_hidden", "critic_heads").values()
        )
