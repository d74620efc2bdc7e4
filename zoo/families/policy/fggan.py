"""FGGAN. Yang, Dan, Qiu and Gao, IEEE Access 8, 2020.

A guide turns the discriminator's features of the text so far into a vector that steers the generator, and a
mask keeps it from words that cannot come next. The updates are SeqGAN's.

    f_t = CNN(y_1..t)       g_t = 2 sigmoid(W LSTM(f_t))       G(. | y_1..t) = softmax(mask(O (g_t * h_t)))

Only part of the abstract was at hand, so the guide's form is our guess. So is the mask, which the paper
builds from semantic rules: a word may follow another only if it does so in the training text.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf
from pydantic import PositiveInt
from pydantic.dataclasses import dataclass

from zoo.data.corpus import Corpus
from zoo.data.vocabulary import END
from zoo.decoding.cell import Given, StepCell
from zoo.decoding.choice import pick
from zoo.errors import ZooError
from zoo.families.adversarial import presets_with
from zoo.families.base import Primed
from zoo.families.leaking import LEAK_SIZES, Leaking, LeakingSettings
from zoo.families.policy.seqgan import SeqGAN
from zoo.networks.cnn import CNNFeatures, Windows
from zoo.networks.layers import LSTM, Dense, Words
from zoo.ops.noise import Noise, dropout
from zoo.ops.replicas import across_workers
from zoo.ops.sequences import Nest, live_mask, scored_mask, shift_right

MOST_WORDS = 30_000  # the mask has a bit for every pair
_BITS = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1).astype(np.float32)


class State(NamedTuple):
    windows: Windows
    guide: Nest
    lstm: Nest
    token: tf.Tensor


class GuidedGenerator(StepCell):
    """Its likelihood is that of the network, without the mask: held-out text holds unseen pairs."""

    kind = "guided"
    abilities = StepCell.abilities | {"masked"}

    def __init__(
        self,
        embedding: int,
        hidden: int,
        tied: bool,
        dropout: float,
        guide_hidden: int,
        critic_embedding: int,
        critic_widths: Sequence[int],
        critic_filters: Sequence[int],
        **shape: Any,
    ) -> None:
        super().__init__(**shape)
        size, self.dropout = self.shape.vocabulary_size, dropout
        if size > MOST_WORDS:
            raise ZooError(
                f"fggan masks up to {MOST_WORDS:,} tokens, not {size:,}. Try --tokenizer wordpiece."
            )
        if across_workers():
            raise ZooError("fggan trains on one machine: TensorFlow cannot send its 8-bit mask to others.")
        self.words, self.lstm = Words(self.shape, embedding, hidden, tied), LSTM(embedding, hidden, "lstm")
        self.leak = CNNFeatures(self.shape, critic_embedding, critic_widths, critic_filters)
        self.guide, self.gate = LSTM(self.leak.size, guide_hidden, "guide"), Dense(guide_hidden, hidden, 0.1)
        self.barred = self.add_weight((size, -(-size // 8)), "zeros", "uint8", trainable=False)

    def bar_unseen_pairs(self, ids: np.ndarray) -> None:
        """Anything may follow a word that `ids` never continue."""
        table, before = np.full(self.barred.shape, 255, np.uint8), np.pad(ids, [(0, 0), (1, 0)])[:, :-1]
        live = (before != END) | (np.arange(ids.shape[1]) == 0)
        first, second = before[live], ids[live]
        np.bitwise_and.at(table, (first, second // 8), ~(128 >> second % 8).astype(np.uint8))
        table[np.bincount(first, minlength=len(table)) == 0] = 0
        self.barred.assign(table)

    def masked(self, logits: tf.Tensor, previous: tf.Tensor) -> tf.Tensor:
        """Less than NEVER, so that where only the end may follow and it is too soon, a word is written."""
        bits = tf.gather(_BITS, tf.cast(tf.gather(self.barred, previous), tf.int32))
        return logits - 1e4 * tf.reshape(bits, [-1, 8 * self.barred.shape[1]])[:, : logits.shape[1]]

    def allowed(self, logits: tf.Tensor, state: State) -> tf.Tensor:
        return self.masked(logits, state.token)

    def initial_state(self, batch_size: int | tf.Tensor) -> State:
        start = tf.fill([batch_size], END)
        blank = State((), self.guide.zero_state(batch_size), self.lstm.zero_state(batch_size), start)
        return self._read(blank, self.leak.no_windows(batch_size), start, tf.zeros_like(start))

    def advance(self, state: State, token: tf.Tensor, position: tf.Tensor) -> State:
        return self._read(state, self.leak.extend(state.windows, token, position), token, position + 1)

    def _read(self, state: State, windows: Windows, token: tf.Tensor, length: tf.Tensor) -> State:
        guide = self.guide.step(state.guide, self.leak.of_windows(windows, length))
        return State(windows, guide, self.lstm.step(state.lstm, self.words.embed(token)), token)

    def _steer(self, hidden: tf.Tensor, guide: tf.Tensor) -> tf.Tensor:
        return 2 * tf.sigmoid(self.gate.apply(guide)) * hidden

    def logits(self, state: State, position: tf.Tensor) -> tf.Tensor:
        return self.words.logits(self._steer(state.lstm[0], state.guide[0]), position)

    def outputs(self, ids: tf.Tensor, noise: Noise | None = None) -> tf.Tensor:
        live, features = live_mask(ids), tf.stop_gradient(self.leak.of_prefixes(ids))
        inputs = dropout(self.words.embed(shift_right(ids)), self.dropout, noise, "inputs")
        steered = self._steer(self.lstm.unroll(inputs, live), self.guide.unroll(features[:, :-1], live))
        return dropout(steered, self.dropout, noise, "outputs")

    def log_probs(self, ids: tf.Tensor, noise: Noise | None = None) -> tf.Tensor:
        return self.words.log_probs(self.outputs(ids, noise), ids)

    def masked_log_probs(self, ids: tf.Tensor) -> tf.Tensor:
        def of_rows(logits: tf.Tensor, previous: tf.Tensor, token: tf.Tensor) -> tf.Tensor:
            return pick(tf.nn.log_softmax(self.masked(logits, previous)), token)

        return self.words.reduce(of_rows, self.outputs(ids), scored_mask(ids), shift_right(ids), ids)


@dataclass(frozen=True, kw_only=True)
class FGGANSettings(LeakingSettings):
    guide_hidden: PositiveInt = 32
    mask: bool = True


@keras.saving.register_keras_serializable("zoo")
class FGGAN(Primed, Leaking, SeqGAN):
    family_name = "fggan"
    defaults = FGGANSettings()
    presets = presets_with(
        {"mle_epochs": 8, "cycles": 8, "iterations": 100}, {"guide_hidden": 8, "cycles": 1}
    )
    settings: FGGANSettings
    generator: GuidedGenerator

    def policy(self, ids: tf.Tensor, given: Given) -> tf.Tensor:
        return self.generator.masked_log_probs(ids)

    def needs_priming(self) -> bool:
        return self.settings.mask

    def prime(self, corpus: Corpus) -> None:
        self.generator.bar_unseen_pairs(corpus.arrays(corpus.train)["ids"])

    def build_generator(self) -> GuidedGenerator:
        return GuidedGenerator(**vars(self.shape), **self.sizes(), **self.pick("guide_hidden", *LEAK_SIZES))
