"""Writing a SavedModel: strings in and out, with core TensorFlow operators alone."""

from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from zoo.data.tokenizers import BLANK, BLANKS, Rewrites, Tokenizer
from zoo.data.vocabulary import END, FREE, RESERVED, UNKNOWN
from zoo.decoding.cell import StepCell
from zoo.export.graph import function_of, sampler_of
from zoo.export.header import Header

_INPUTS = {"prompt": "prompts", "source": "sources", "keywords": "keywords"}  # each has a row a request


def write_saved_model(cell: StepCell, header: Header, path: Path) -> None:
    """`serving_default` returns finished text. `from_noise` takes and returns what the ONNX file does."""
    module = tf.Module()
    module.weights = [weight.value for weight in cell.weights]
    module.header = tf.Variable(header.to_json(), trainable=False)
    ids = [*range(RESERVED, len(header.vocabulary)), FREE]
    pairs = tf.lookup.KeyValueTensorInitializer([*header.tokens, BLANK], ids)
    module.table = tf.lookup.StaticHashTable(pairs, UNKNOWN)
    module.from_noise = sampler_of(cell, header)
    tokenizer = header.tokenizer
    texts = [name for name in _INPUTS if name in ("prompt", *header.conditions)]
    nothing = tf.zeros([1, 0], tf.int32) if tokenizer.pieces else tf.constant([""])
    defaults = {
        "count": tf.constant(1),  # samples for each request
        "prompts": nothing,
        "seed": tf.constant(-1),  # below 0: fresh samples at each call
        "temperature": tf.constant(header.temperature, tf.float32),
        "top_k": tf.constant(0),
        "top_p": tf.constant(1.0),
        **({"label": tf.constant("")} if "label" in header.conditions else {}),  # empty: each draws its own
        **{_INPUTS[name]: nothing for name in texts},
    }

    def generate(count: Any, seed: Any, temperature: Any, top_k: Any, top_p: Any, **asked: Any) -> Any:
        rows = {name: _encode(name, asked[_INPUTS[name]], header, module.table) for name in texts}
        sizes = tf.stack([tf.shape(values)[0] for values in rows.values()])
        requests = tf.reduce_max(sizes)
        in_range = (temperature >= 0) & (top_k >= 0) & (top_p > 0) & (top_p <= 1) & (count >= 0)
        checks = [
            _require(in_range, "count, temperature and top_k must be >= 0, and top_p in (0, 1]."),
            _require((sizes == 1) | (sizes == requests), "Lists must be equally long, or have one entry."),
        ]
        with tf.control_dependencies(checks):
            rows = {
                name: tf.repeat(tf.broadcast_to(values, [requests, tf.shape(values)[1]]), count, axis=0)
                for name, values in rows.items()
            }
        if "label" in asked:
            matches = tf.equal(asked["label"], ["", *header.labels])
            with tf.control_dependencies(
                [_require(tf.reduce_any(matches), "The labels are:", header.labels)]
            ):
                rows["label"] = tf.argmax(matches, output_type=tf.int32)[None] - 1
        seed = tf.where(seed < 0, tf.random.uniform([], 0, 2**31 - 1, tf.int32), seed)
        noise = tf.random.stateless_uniform([requests * count, header.noise_size], [seed, 0])
        result = module.from_noise(noise, temperature, top_k, top_p, **rows)
        tokens = tf.ragged.boolean_mask(
            tf.gather(header.vocabulary.spellings, result["ids"]), result["ids"] > END
        )
        text = tf.strings.reduce_join(tokens, axis=1, separator=tokenizer.separator)
        return {"text": _rewrite(text, tokenizer.after_join), **result}

    specs = [tf.TensorSpec([None] * value.shape.rank, value.dtype, name) for name, value in defaults.items()]
    module.generate = function_of(generate, specs, defaults)
    signatures = {"serving_default": module.generate, "from_noise": module.from_noise}
    options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
    tf.saved_model.save(module, str(path), signatures, options)


def _require(holds: tf.Tensor, *message: Any) -> Any:
    return tf.debugging.Assert(tf.reduce_all(holds), list(message), summarize=100)


def _encode(name: str, given: tf.Tensor, header: Header, table: Any) -> tf.Tensor:
    """Ids `[requests, any]` of a prompt or a condition. A subword model is given them."""
    ids, checks, padding = given, [], FREE if name == "prompt" else END
    blanks = name == "source" and "blanks" in header.abilities
    if not header.tokenizer.pieces:
        words = split_in_graph(header.tokenizer, _rewrite(given, BLANKS if blanks else ()))
        ids = tf.ragged.map_flat_values(table.lookup, words).to_tensor(padding)
        if name != "source" or blanks:
            strangers = tf.boolean_mask(words.flat_values, table.lookup(words.flat_values) == UNKNOWN)
            checks.append(_require(tf.size(strangers) == 0, "Not in the vocabulary:", strangers))
    limit = header.width(name) * (name in header.abilities)
    checks.append(_require(tf.shape(ids)[1] <= limit, f"Each of {_INPUTS[name]} may have {limit} tokens."))
    if name == "source" and not blanks:
        checks.append(
            _require(tf.reduce_any(ids >= RESERVED, axis=1), "Give sources, in words that it knows.")
        )
    with tf.control_dependencies(checks):
        if blanks:  # an empty source is all blanks
            ids = tf.pad(ids, [[0, 0], [0, limit]])[:, :limit]
            return tf.where(ids[:, :1] == END, FREE, ids)
        return tf.identity(ids)


def split_in_graph(tokenizer: Tokenizer, texts: tf.Tensor) -> tf.RaggedTensor:
    """`Tokenizer.split` in TensorFlow: each match gets a line of its own, and empty lines are dropped."""
    lines = _rewrite(texts, [*tokenizer.before_split, (f"({tokenizer.pattern})|.", "\\1\n")])
    pieces = tf.strings.split(lines, "\n")
    return tf.ragged.boolean_mask(pieces, tf.strings.length(pieces) > 0)


def _rewrite(texts: tf.Tensor, rewrites: Rewrites) -> tf.Tensor:
    for pattern, replacement in rewrites:
        texts = tf.strings.regex_replace(texts, pattern, replacement)
    return texts


class SavedModelSampler:
    """A written SavedModel, loaded again for its check."""

    def __init__(self, path: Path, header: Header) -> None:
        self.model, self.header = tf.saved_model.load(str(path)), header

    def run(
        self,
        noise: np.ndarray,
        prompt: np.ndarray,
        temperature: float,
        top_k: int,
        top_p: float,
        **given: Any,
    ) -> list[np.ndarray]:
        result = self.model.from_noise(noise, float(temperature), top_k, float(top_p), prompt, **given)
        return [result["ids"].numpy(), result["log_probs"].numpy()]

    def serve(self, count: int) -> tuple[list[str], np.ndarray]:
        header, asked = self.header, {}
        if header.needs_source:
            words = [token for token in header.tokens if header.tokenizer.split(token) == [token]][:1]
            asked["sources"] = [header.vocabulary.ids(words)] if header.tokenizer.pieces else words
        result = self.model.generate(count=count, seed=0, **asked)
        return [text.decode() for text in result["text"].numpy()], result["ids"].numpy()
