"""Writing a SavedModel: strings in and out, with core TensorFlow operators alone."""

from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from zoo.data.tokenizers import BLANK, BLANKS, Rewrites, Tokenizer
from zoo.data.vocabulary import END, FREE, RESERVED, UNKNOWN
from zoo.decoding.cell import StepCell
from zoo.export.graph import encoder_of, function_of, sampler_of
from zoo.export.header import Header

_INPUTS = {"prompt": "prompts", "source": "sources", "keywords": "keywords", "text": "texts"}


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
        **({"score": tf.constant(-1.0)} if "score" in header.conditions else {}),  # below 0: the same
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
        if "score" in asked:
            with tf.control_dependencies([_require(asked["score"] <= 1, "A score is from 0 to 1.")]):
                rows["score"] = tf.identity(asked["score"])[None]
        noise = _noise(requests * count, header.noise_size, seed)
        return _with_text(module.from_noise(noise, temperature, top_k, top_p, **rows), header)

    module.generate = function_of(generate, _specs(defaults), defaults)
    signatures = {"serving_default": module.generate, "from_noise": module.from_noise}
    if header.code_width:
        signatures |= _add_latent_space(module, cell, header)
    options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
    tf.saved_model.save(module, str(path), signatures, options)


def _add_latent_space(module: Any, cell: StepCell, header: Header) -> dict[str, Any]:
    """`encode` and `decode` work on text, and `from_ids` and `from_code` as the ONNX files do."""
    module.from_ids, module.from_code = encoder_of(cell, header), sampler_of(cell, header, decoder=True)
    texts = tf.TensorSpec(
        *(([None, None], tf.int32) if header.tokenizer.pieces else ([None], tf.string)), "texts"
    )
    module.encode = function_of(
        lambda texts: module.from_ids(_encode("text", texts, header, module.table)), [texts], {}
    )

    def decode(code: Any, seed: Any, temperature: Any) -> Any:
        holds = tf.reduce_all(tf.math.is_finite(code)) & (temperature >= 0)
        with tf.control_dependencies([_require(holds, "A code must be finite, and temperature >= 0.")]):
            noise = _noise(tf.shape(code)[0], header.shape.max_length, seed)
        return _with_text(module.from_code(noise, temperature, 0, 1.0, [[FREE]], code), header)

    defaults = {"seed": tf.constant(-1), "temperature": tf.constant(0.0)}
    code = tf.TensorSpec([None, header.code_width], tf.float32, "code")
    module.decode = function_of(decode, [code, *_specs(defaults)], defaults)
    return {"encode": module.encode, "decode": module.decode}


def _specs(defaults: dict[str, tf.Tensor]) -> list[tf.TensorSpec]:
    return [tf.TensorSpec([None] * value.shape.rank, value.dtype, name) for name, value in defaults.items()]


def _noise(rows: tf.Tensor, width: int, seed: tf.Tensor) -> tf.Tensor:
    seed = tf.where(seed < 0, tf.random.uniform([], 0, 2**31 - 1, tf.int32), seed)
    return tf.random.stateless_uniform([rows, width], [seed, 0])


def _with_text(result: dict[str, tf.Tensor], header: Header) -> dict[str, tf.Tensor]:
    tokens = tf.ragged.boolean_mask(
        tf.gather(header.vocabulary.spellings, result["ids"]), result["ids"] > END
    )
    text = tf.strings.reduce_join(tokens, axis=1, separator=header.tokenizer.separator)
    return {"text": _rewrite(text, header.tokenizer.after_join), **result}


def _require(holds: tf.Tensor, *message: Any) -> Any:
    return tf.debugging.Assert(tf.reduce_all(holds), list(message), summarize=100)


def _encode(name: str, given: tf.Tensor, header: Header, table: Any) -> tf.Tensor:
    """Ids `[requests, any]` of a prompt or a condition. A subword model is given them."""
    ids, checks, padding = given, [], FREE if name == "prompt" else END
    blanks = name == "source" and "blanks" in header.abilities
    only_read = name in ("source", "text") and not blanks
    if not header.tokenizer.pieces:
        words = split_in_graph(header.tokenizer, _rewrite(given, BLANKS if blanks else ()))
        ids = tf.ragged.map_flat_values(table.lookup, words).to_tensor(padding)
        if not only_read:
            strangers = tf.boolean_mask(words.flat_values, table.lookup(words.flat_values) == UNKNOWN)
            checks.append(_require(tf.size(strangers) == 0, "Not in the vocabulary:", strangers))
    limit = header.width(name) * (name == "text" or name in header.abilities)
    checks.append(_require(tf.shape(ids)[1] <= limit, f"Each of {_INPUTS[name]} may have {limit} tokens."))
    if only_read:
        checks.append(
            _require(tf.reduce_any(ids >= RESERVED, axis=1), f"Give {_INPUTS[name]}, in words that it knows.")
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
        write = self.model.from_code if "code" in given else self.model.from_noise
        result = write(noise, float(temperature), top_k, float(top_p), prompt, **given)
        return [result["ids"].numpy(), result["log_probs"].numpy()]

    def encode(self, ids: np.ndarray) -> np.ndarray:
        return self.model.from_ids(ids)["code"].numpy()

    def serve(self, count: int) -> tuple[list[str], np.ndarray]:
        header, asked = self.header, {}
        if header.needs_source:
            words = [token for token in header.tokens if header.tokenizer.split(token) == [token]][:1]
            asked["sources"] = [header.vocabulary.ids(words)] if header.tokenizer.pieces else words
        result = self.model.generate(count=count, seed=0, **asked)
        return [text.decode() for text in result["text"].numpy()], result["ids"].numpy()
