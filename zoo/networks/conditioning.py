"""A label and a source as inputs of a recurrent network, and the generator that is made that way."""

from collections.abc import Callable
from typing import Any, NamedTuple

import keras
import tensorflow as tf

from zoo.data.vocabulary import END, FREE, UNKNOWN
from zoo.decoding.cell import Given, LanguageModel, StepCell, Writer
from zoo.networks.layers import LSTM, NEVER, Dense, normal
from zoo.networks.lstm import LSTMGenerator
from zoo.networks.relational import RelationalGenerator
from zoo.ops.noise import Noise, dropout
from zoo.ops.sequences import Nest, lengths_of, live_mask, reverse, rows_of

CORES = {core.kind: core for core in (LSTMGenerator, RelationalGenerator)}
_SOURCES = {
    "": [],
    "answer": ["source"],
    "rewrite": ["source", "rewrite"],
    "transfer": ["source", "rewrite", "transfer"],
    "blanks": ["source", "blanks"],
}
_REACH = 4  # attention has a bias for each offset between a position and the source's, up to this far
_BRISK = 10  # it makes those few biases learn as fast as a layer of weights does
_COPY = 3  # with tied words, how strongly the attended source tokens raise their own logits at first


class Context(NamedTuple):
    """What the conditions come to, a row for each sample."""

    inputs: tf.Tensor  # [batch, embedding], added to every input
    outputs: tf.Tensor  # [batch, hidden], added to every output
    memory: Any = ()  # [batch, source_length, hidden], for attention
    live: Any = ()  # [batch, source_length]


class Conditioner(keras.layers.Layer):
    """A label is embedded. A source is read by an LSTM in each direction, and its states are averaged.

    With `attention` (Luong et al. 2015), each output also gains the states that it picks out.
    """

    def __init__(self, embedding: int, hidden: int, classes: int, source: bool, attention: bool) -> None:
        super().__init__()
        self.embedding, self.hidden = embedding, hidden
        self.labels = self.add_weight((classes, embedding + hidden), normal()) if classes else None
        self.encoders = [LSTM(embedding, -(-hidden // 2), name) for name in ("ahead", "behind") if source]
        both = 2 * -(-hidden // 2)
        self.summary = Dense(both, embedding + hidden) if source else None
        self.value = Dense(both, hidden) if source and attention else None
        self.query = Dense(hidden, hidden) if self.value else None
        self.offsets = self.add_weight((2 * _REACH + 1,), "zeros") if self.query else None
        self.built = True

    def read(self, given: Given, embed: Callable[[tf.Tensor], tf.Tensor], copies: bool = False) -> Context:
        """A blank is read as an unknown word. If `copies`, the memory holds the embeddings too."""
        vector: Any = 0.0
        memory = live = ()
        if self.labels is not None:
            vector += tf.matmul(tf.one_hot(given["label"], self.labels.shape[0]), self.labels)
        if self.summary:
            source = tf.where(tf.equal(given["source"], FREE), UNKNOWN, given["source"])
            source = tf.pad(source, [[0, 0], [0, 1]], constant_values=END)  # even the longest has an end
            words, live, lengths = embed(source), live_mask(source), lengths_of(source) + 1
            behind = reverse(self.encoders[1].unroll(reverse(words, lengths), live), lengths)
            states = tf.concat([self.encoders[0].unroll(words, live), behind], axis=2)
            shares = tf.cast(live, tf.float32) / tf.cast(lengths, tf.float32)[:, None]
            vector += self.summary.apply(tf.reduce_sum(states * shares[..., None], axis=1))
            if self.value:
                memory = self.value.apply(states) + (_COPY * words if copies else 0)
        return Context(
            vector[:, : self.embedding], vector[:, self.embedding :], memory, live if self.value else ()
        )

    def finish(self, outputs: tf.Tensor, position: tf.Tensor, context: Context) -> tf.Tensor:
        """`outputs` `[batch, time, hidden]`, at `position` `[batch or 1, time]`, with the context added."""
        finished = outputs + context.outputs[:, None]
        if not self.query:
            return finished
        offset = tf.range(context.live.shape[1]) - position[..., None]
        bias = _BRISK * tf.gather(self.offsets, tf.minimum(tf.maximum(offset, -_REACH), _REACH) + _REACH)
        scores = tf.matmul(self.query.apply(outputs), context.memory, transpose_b=True) * self.hidden**-0.5
        weights = tf.nn.softmax(scores + bias + NEVER * tf.cast(~context.live, tf.float32)[:, None])
        return finished + tf.matmul(weights, context.memory)


class ConditionalGenerator(StepCell):
    """A language model, the `core`, that also reads a label, a source, or both.

    A `source` is a text to "answer", to "rewrite", to "transfer" to another label, or one with "blanks".
    """

    kind = "conditional"

    def __init__(
        self,
        core: str,
        sizes: dict[str, Any],
        label: bool = False,
        source: str = "",
        attention: bool = True,
        **shape: Any,
    ) -> None:
        super().__init__(**shape)
        self.core: LanguageModel = CORES[core](**sizes, **shape)
        classes = self.shape.classes * label
        self.conditioner = Conditioner(sizes["embedding"], sizes["hidden"], classes, bool(source), attention)
        self.code_noise = int(label)
        self.abilities = self.abilities | {*["label"] * label, *_SOURCES[source]}

    def given(self, given: Given, noise: Noise | None = None) -> "Conditioned":
        return Conditioned(self, given, noise)


class Conditioned(Writer):
    """That generator, for one batch of conditions. A state holds its row's number, and not its context."""

    def __init__(self, cell: ConditionalGenerator, given: Given, noise: Noise | None) -> None:
        self.shape, self.weights = cell.shape, cell.weights
        self.core, self.conditioner, self.words = cell.core, cell.conditioner, cell.core.words

        def embed(source: tf.Tensor) -> tf.Tensor:
            return dropout(self.words.embed(source), self.core.dropout, noise, "source")

        self.context = self.conditioner.read(given, embed, copies=self.words.kernel is None)

    def initial_state(self, batch_size: int | tf.Tensor) -> Nest:
        rows = tf.range(batch_size)
        return self.advance((self.core.blank(batch_size), rows), tf.fill([batch_size], END), rows)

    def first_states(self, code_noise: tf.Tensor) -> Nest:
        return self.initial_state(rows_of(self.context.inputs))

    def output_of(self, state: Nest, position: tf.Tensor) -> tf.Tensor:
        context = tf.nest.map_structure(lambda values: tf.gather(values, state[1]), self.context)
        return self.conditioner.finish(self.core.output_of(state[0])[:, None], position[:, None], context)[
            :, 0
        ]

    def logits(self, state: Nest, position: tf.Tensor) -> tf.Tensor:
        return self.words.logits(self.output_of(state, position), position)

    def advance(self, state: Nest, token: tf.Tensor, position: tf.Tensor) -> Nest:
        return self.stepper()(state, token, position)

    def stepper(self) -> Callable[[Nest, tf.Tensor, tf.Tensor], Nest]:
        read = self.core.reader()

        def step(state: Nest, token: tf.Tensor, _: tf.Tensor) -> Nest:
            inner, rows = state
            return read(inner, self.words.embed(token) + tf.gather(self.context.inputs, rows)), rows

        return step

    def outputs(
        self, ids: tf.Tensor, noise: Noise | None = None, history: tf.Tensor | None = None
    ) -> tf.Tensor:
        inputs = self.core.inputs(ids if history is None else history, noise) + self.context.inputs[:, None]
        outputs = self.core.unroll(inputs, live_mask(ids))
        finished = self.conditioner.finish(outputs, tf.range(ids.shape[1])[None], self.context)
        return dropout(finished, self.core.dropout, noise, "outputs")

    def log_probs(self, ids: tf.Tensor, noise: Noise | None = None) -> tf.Tensor:
        return self.words.log_probs(self.outputs(ids, noise), ids)
