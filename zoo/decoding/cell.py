"""The interface that every generator offers, and its common kinds."""

import inspect
import math
from collections.abc import Callable, Mapping
from typing import Any, ClassVar

import keras
import tensorflow as tf

from zoo.data.vocabulary import END, TextShape
from zoo.decoding.choice import Controls
from zoo.decoding.loop import Decoded, decode
from zoo.ops.noise import Noise, dropout
from zoo.ops.sequences import Nest, live_mask, shift_right

Given = Mapping[str, Any]  # by name, a row for each sample: "label" [batch], "source" and "keywords" ids


class Writer:
    """A generator as a state machine. A state sums up a prefix, and is a nest of batch-first tensors.

    `position` is `[batch]`: the number of tokens in each row's prefix. Rows of one batch may be at
    different positions.
    """

    shape: TextShape
    weights: Any
    code_noise = 0  # how many uniform numbers a sample needs beyond one for each token

    @property
    def noise_size(self) -> int:
        return self.shape.max_length + self.code_noise

    def initial_state(self, batch_size: int | tf.Tensor) -> Nest:
        """The state of the empty prefix."""
        raise NotImplementedError

    def first_states(self, code_noise: tf.Tensor) -> Nest:
        """One for each row of `code_noise`, or a single one that serves them all."""
        return self.initial_state(1)

    def logits(self, state: Nest, position: tf.Tensor) -> tf.Tensor:
        """`[batch, vocabulary]` for the next token."""
        raise NotImplementedError

    def allowed(self, logits: tf.Tensor, state: Nest) -> tf.Tensor:
        """The logits that a token is chosen by. Like top-k, a rule here leaves the likelihood as it is."""
        return logits

    def advance(self, state: Nest, token: tf.Tensor, position: tf.Tensor) -> Nest:
        """The state after `token` is written at `position`: ids `[batch]`, or rows on the simplex."""
        raise NotImplementedError

    def stepper(self) -> Callable[[Nest, tf.Tensor, tf.Tensor], Nest]:
        """`advance`, for a loop. A cell may first do the work that is the same at every step."""
        return self.advance

    def log_probs(self, ids: tf.Tensor, noise: Noise | None = None) -> tf.Tensor:
        """Teacher forcing: `log G(y_t | y_<t)` as `[batch, time]`, zero outside `scored_mask(ids)`.

        It equals stepping through `ids`. With `noise`, dropout is on.
        """
        raise NotImplementedError

    def write(self, uniform: tf.Tensor, controls: Controls, forced: tf.Tensor | None, **pace: Any) -> Decoded:
        """Whole samples. `pace` is the `count` and `lanes` of `decode`."""
        return decode(self, uniform, controls, forced, **pace)

    def tempered(self, temperature: tf.Tensor) -> "Writer":
        """The writer whose own distribution is this one's at that temperature."""
        return _Tempered(self, temperature)


class View(Writer):
    """Another writer, apart from what a subclass changes."""

    def __init__(self, writer: Writer) -> None:
        self.writer, self.shape, self.weights = writer, writer.shape, writer.weights
        self.code_noise = writer.code_noise

    def first_states(self, code_noise: tf.Tensor) -> Nest:
        return self.writer.first_states(code_noise)

    def logits(self, state: Nest, position: tf.Tensor) -> tf.Tensor:
        return self.writer.logits(state, position)

    def stepper(self) -> Callable[[Nest, tf.Tensor, tf.Tensor], Nest]:
        return self.writer.stepper()


class _Tempered(View):
    def __init__(self, writer: Writer, temperature: tf.Tensor) -> None:
        super().__init__(writer)
        self.temperature = temperature

    def logits(self, state: Nest, position: tf.Tensor) -> tf.Tensor:
        return super().logits(state, position) / self.temperature


class StepCell(Writer, keras.layers.Layer):
    """A generator with its weights. Its constructor takes plain data, which is how it is stored.

    Its `abilities` say whether it has a "likelihood", which may be only a "bound", or leave out a rule by
    which samples are "masked"; whether it reads a "prompt"; which conditions it takes; and whether a source
    is a text to "rewrite", and to "transfer" to another label, or a text with "blanks". One that can
    `encode` a text has a "code", and if that is a distribution's mean, a "posterior".
    """

    kind: ClassVar[str]  # its registered name in stored models
    abilities = frozenset({"likelihood", "prompt"})
    code_width = 0  # of what `encode` returns

    def __init__(self, **shape: int) -> None:
        keras.layers.Layer.__init__(self)
        self.shape = TextShape(**shape)
        self.built = True

    @property
    def config(self) -> dict[str, Any]:
        """The constructor's arguments, apart from the shape. Keras records them."""
        own = inspect.signature(type(self).__init__).parameters.keys() - vars(self.shape).keys()
        return {name: value for name, value in self.get_config().items() if name in own}

    def given(self, given: Given, noise: Noise | None = None) -> Writer:
        """The writer of a batch whose rows have these conditions. With `noise`, dropout is on."""
        return self

    def respond(
        self, uniform: tf.Tensor, controls: Controls, prompt: tf.Tensor, given: Given, **pace: Any
    ) -> Decoded:
        """What every interface runs. Where a label is negative, the last uniform number draws one."""
        if "label" in given:
            classes = self.shape.classes
            drawn = tf.minimum(tf.cast(uniform[:, -1] * classes, tf.int32), classes - 1)
            given = {**given, "label": tf.where(given["label"] < 0, drawn, given["label"])}
        return self.given(given).write(uniform, controls, prompt, **pace)


class LanguageModel(StepCell):
    """A recurrent network over embedded tokens, whose logits `words` projects from its output."""

    words: Any
    dropout: float

    def blank(self, batch_size: int | tf.Tensor) -> Nest:
        """The state before any input."""
        raise NotImplementedError

    def reader(self) -> Callable[[Nest, tf.Tensor], Nest]:
        """From a state and an embedded input to the next state."""
        raise NotImplementedError

    def unroll(self, inputs: tf.Tensor, live: tf.Tensor) -> tf.Tensor:
        """The output after each of the `live` ones of `inputs` `[batch, time, width]`."""
        raise NotImplementedError

    def output_of(self, state: Nest) -> tf.Tensor:
        return tf.nest.flatten(state)[0]

    def initial_state(self, batch_size: int | tf.Tensor) -> Nest:
        return self.reader()(self.blank(batch_size), self.words.embed(tf.fill([batch_size], END)))

    def logits(self, state: Nest, position: tf.Tensor) -> tf.Tensor:
        return self.words.logits(self.output_of(state), position)

    def advance(self, state: Nest, token: tf.Tensor, position: tf.Tensor) -> Nest:
        return self.stepper()(state, token, position)

    def stepper(self) -> Callable[[Nest, tf.Tensor, tf.Tensor], Nest]:
        read = self.reader()
        return lambda state, token, _: read(state, self.words.embed(token))

    def inputs(self, ids: tf.Tensor, noise: Noise | None) -> tf.Tensor:
        return dropout(self.words.embed(shift_right(ids)), self.dropout, noise, "inputs")

    def outputs(
        self, ids: tf.Tensor, noise: Noise | None = None, history: tf.Tensor | None = None
    ) -> tf.Tensor:
        """Teacher forcing: `[batch, time, width]`. A `history` is read in place of `ids`."""
        inputs = self.inputs(ids if history is None else history, noise)
        return dropout(self.unroll(inputs, live_mask(ids)), self.dropout, noise, "outputs")

    def log_probs(self, ids: tf.Tensor, noise: Noise | None = None) -> tf.Tensor:
        return self.words.log_probs(self.outputs(ids, noise), ids)


class LatentCell(StepCell):
    """A cell that starts from a random code. It has no likelihood, which would sum over all codes.

    The code is made of uniform numbers, as tokens are, so an export needs no other randomness. That of
    a `conditional` cell ends in a one-hot label.
    """

    abilities = frozenset({"prompt"})

    def __init__(self, latent: int, conditional: bool, **shape: int) -> None:
        super().__init__(**shape)
        self.latent, self.classes = latent, self.shape.classes * conditional
        self.code_size, self.code_noise = latent + self.classes, latent + latent % 2 + conditional
        if conditional:
            self.abilities = self.abilities | {"label"}

    def code(self, uniform: tf.Tensor) -> tf.Tensor:
        """`[batch, latent]` from `[batch, code_noise]`: standard normal, by Box and Muller's method."""
        half = -(-self.latent // 2)
        radius, angle = (
            tf.sqrt(-2 * tf.math.log(1 - uniform[:, :half] + 1e-30)),
            2 * math.pi * uniform[:, half : 2 * half],
        )
        return tf.concat([radius * tf.cos(angle), radius * tf.sin(angle)], axis=1)[:, : self.latent]

    def full_code(self, uniform: tf.Tensor, given: Given) -> tf.Tensor:
        """What `start` takes: `code`, and whatever a cell makes of that and of its conditions."""
        code = self.code(uniform)
        return tf.concat([code, tf.one_hot(given["label"], self.classes)], axis=1) if self.classes else code

    def start(self, code: tf.Tensor) -> Nest:
        """The state of the empty prefix."""
        raise NotImplementedError

    def first_states(self, code_noise: tf.Tensor) -> Nest:
        return self.start(self.full_code(code_noise, {}))

    def log_probs_given(self, code: tf.Tensor, ids: tf.Tensor, noise: Noise | None = None) -> tf.Tensor:
        """Teacher forcing from a known code."""
        raise NotImplementedError

    def given(self, given: Given, noise: Noise | None = None) -> Writer:
        if "code" in given:
            return _Coded(self, given["code"])
        return _Conditioned(self, given) if given.keys() & self.abilities else self


class _Coded(View):
    """The writer of a batch whose codes are fixed."""

    def __init__(self, cell: LatentCell, code: tf.Tensor) -> None:
        super().__init__(cell)
        self.cell, self.code, self.code_noise = cell, code, 0

    def initial_state(self, batch_size: int | tf.Tensor) -> Nest:
        return self.cell.start(self.code)

    def first_states(self, code_noise: tf.Tensor) -> Nest:
        return self.cell.start(self.code)

    def log_probs(self, ids: tf.Tensor, noise: Noise | None = None) -> tf.Tensor:
        return self.cell.log_probs_given(self.code, ids, noise)


class _Conditioned(View):
    def __init__(self, cell: LatentCell, given: Given) -> None:
        super().__init__(cell)
        self.cell, self.conditions = cell, given

    def first_states(self, code_noise: tf.Tensor) -> Nest:
        return self.cell.start(self.cell.full_code(code_noise, self.conditions))
