"""A generator with a latent space: an encoder from text to a code, and a decoder from a code to text."""

from collections.abc import Mapping
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from zoo.data.vocabulary import UNKNOWN, TextShape
from zoo.decoding.cell import Given, LatentCell
from zoo.networks.layers import LSTM, Dense, embed, normal, standardize, unit
from zoo.networks.positional import KeyedDecoder, KeyedEncoder
from zoo.networks.recurrent import CodedLSTM, last_live
from zoo.ops.noise import Noise, dropout
from zoo.ops.sequences import Nest, lengths_of, live_mask, reverse

# embedding, hidden, tied, dropout, latent, encoder_hidden, shared, inputless, keyed
Sizes = Mapping[str, Any]


class RecurrentEncoder(keras.layers.Layer):
    """An LSTM reads the tokens backwards, so that those which the decoder needs first are the freshest."""

    def __init__(self, sizes: Sizes, outputs: int) -> None:
        super().__init__()
        hidden = sizes["encoder_hidden"]
        self.lstm, self.head = LSTM(sizes["embedding"], hidden, "lstm"), Dense(hidden, outputs)
        memory = np.log(np.linspace(1, 20, hidden))  # its units start by keeping 2 to 21 tokens
        self.lstm.bias.assign(np.concatenate([-memory, memory, np.zeros(2 * hidden)]))
        self.built = True

    def read(self, embedded: tf.Tensor, ids: tf.Tensor) -> tf.Tensor:
        live = live_mask(ids)
        return self.head.apply(last_live(self.lstm.unroll(reverse(embedded, lengths_of(ids)), live), live))


def lstm_decoder(sizes: Sizes, shape: TextShape, kind: type[CodedLSTM] = CodedLSTM, **options: Any) -> Any:
    own = {name: sizes[name] for name in ("embedding", "hidden", "latent", "tied", "dropout")}
    return kind(**own, **options, **vars(shape))


def plain_pair(sizes: Sizes, shape: TextShape) -> tuple[Any, Any]:
    """An encoder of a code itself, and its decoder."""
    if sizes["keyed"]:
        return KeyedEncoder(sizes, shape), KeyedDecoder(sizes, shape)
    return RecurrentEncoder(sizes, sizes["latent"]), lstm_decoder(sizes, shape)


class Autoencoder(LatentCell):
    """It samples by decoding a `full_code` from its prior. A subclass sets the networks.

    The decoder is a `LatentCell` with `words` and `outputs`. If `shared`, the encoder reads its embeddings.
    If `inputless`, the decoder reads UNKNOWN for every token.
    """

    abilities = frozenset({"prompt", "code"})
    spherical = False  # a text's code has length 1
    encoder: Any
    decoder: Any

    def __init__(self, sizes: Sizes, noise: int, **shape: int) -> None:
        super().__init__(noise, conditional=False, **shape)
        self.code_width, self.dropout = sizes["latent"], sizes["dropout"]
        self.inputless = sizes["inputless"]
        table = (self.shape.vocabulary_size, sizes["embedding"])
        self.embedding = None if sizes["shared"] else self.add_weight(table, normal())

    @property
    def encoder_weights(self) -> list[keras.Variable]:
        """Those that the decoder does not read."""
        return [*self.encoder.weights, *[self.embedding] * (self.embedding is not None)]

    @property
    def decoder_weights(self) -> list[keras.Variable]:
        """Those that the encoder does not read."""
        shared = self.decoder.words.embedding if self.embedding is None else None
        return [weight for weight in self.decoder.weights if weight is not shared]

    def summary(self, ids: tf.Tensor, noise: Noise | None = None) -> tf.Tensor:
        """The encoder's output."""
        table = self.decoder.words.embedding if self.embedding is None else self.embedding
        return self.encoder.read(dropout(embed(ids, table), self.dropout, noise, "encoder"), ids)

    def encode(self, ids: tf.Tensor, noise: Noise | None = None) -> tf.Tensor:
        """`[batch, code_width]`. Under a tanh, a high rate would drive every code to one corner for good."""
        summary = self.summary(ids, noise)
        return unit(summary) if self.spherical else standardize(summary, axis=1)

    def drawn(self, uniform: tf.Tensor, given: Given) -> tf.Tensor:
        """The codes of the samples that `uniform` `[batch, noise_size]` would give."""
        return self.full_code(uniform[:, self.shape.max_length :], given)

    def fed(self, code: tf.Tensor) -> tf.Tensor:
        """What the decoder reads: entries of about size 1."""
        return code * self.code_width**0.5 if self.spherical else code

    def _heard(self, tokens: tf.Tensor) -> tf.Tensor:
        return 0 * tokens + UNKNOWN if self.inputless else tokens

    def start(self, code: tf.Tensor) -> Nest:
        return self.decoder.start(self.fed(code))

    def logits(self, state: Nest, position: tf.Tensor) -> tf.Tensor:
        return self.decoder.logits(state, position)

    def advance(self, state: Nest, token: tf.Tensor, position: tf.Tensor) -> Nest:
        return self.decoder.advance(state, self._heard(token), position)

    def outputs(
        self, code: tf.Tensor, ids: tf.Tensor, live: tf.Tensor, noise: Noise | None = None
    ) -> tf.Tensor:
        """Teacher forcing: what the decoder's `words` turn into logits."""
        return self.decoder.outputs(self.fed(code), self._heard(ids), live, noise)

    def log_probs_given(
        self, code: tf.Tensor, ids: tf.Tensor, noise: Noise | None = None, history: tf.Tensor | None = None
    ) -> tf.Tensor:
        """The decoder reads a `history`, if there is one, in place of `ids`."""
        outputs = self.outputs(code, ids if history is None else history, live_mask(ids), noise)
        return self.decoder.words.log_probs(outputs, ids)

    def guesses(self, ids: tf.Tensor) -> tf.Tensor:
        """The likeliest token at each position, given the text's code and its true tokens so far."""
        live = live_mask(ids)
        return self.decoder.words.reduce(
            lambda logits: tf.cast(tf.argmax(logits, 1), tf.float32),
            self.outputs(self.encode(ids), ids, live),
            live,
        )
