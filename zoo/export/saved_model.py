"""Writing a SavedModel: strings in and out, with core TensorFlow operators alone."""

from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from zoo.data.tokenizers import Rewrites, Tokenizer
from zoo.data.vocabulary import END, FREE, RESERVED, UNKNOWN
from zoo.decoding.cell import StepCell
from zoo.export.graph import sampler_of
from zoo.export.header import Header


def write_saved_model(cell: StepCell, header: Header, path: Path) -> None:
    """`serving_default` returns finished text. `from_noise` takes and returns what the ONNX file does."""
    module = tf.Module()
    module.weights = [weight.value for weight in cell.weights]
    module.header = tf.Variable(header.to_json(), trainable=False)
    pairs = tf.lookup.KeyValueTensorInitializer(header.tokens, tf.range(RESERVED, len(header.vocabulary)))
    module.table = tf.lookup.StaticHashTable(pairs, UNKNOWN)
    length, tokenizer = cell.shape.max_length, header.tokenizer
    longest = length if "prompt" in cell.abilities else 0
    module.from_noise = sampler_of(cell)
    defaults = {
        "count": tf.constant(1),  # samples for each prompt
        "prompts": tf.constant([""]),
        "seed": tf.constant(-1),  # below 0: fresh samples at each call
        "temperature": tf.constant(header.temperature, tf.float32),
        "top_k": tf.constant(0),
        "top_p": tf.constant(1.0),
    } | ({"label": tf.constant("")} if "label" in cell.abilities else {})  # empty: each sample draws its own

    def labelled(
        count: Any, prompts: Any, seed: Any, temperature: Any, top_k: Any, top_p: Any, label: Any
    ) -> Any:
        matches = tf.equal(label, ["", *header.labels])
        known = tf.debugging.Assert(tf.reduce_any(matches), ["The labels are:", header.labels])
        with tf.control_dependencies([known]):
            number = tf.argmax(matches, output_type=tf.int32) - 1
        return write(count, prompts, seed, temperature, top_k, top_p, number[None])

    def plain(count: Any, prompts: Any, seed: Any, temperature: Any, top_k: Any, top_p: Any) -> Any:
        return write(count, prompts, seed, temperature, top_k, top_p)

    def write(
        count: Any, prompts: Any, seed: Any, temperature: Any, top_k: Any, top_p: Any, *conditions: Any
    ) -> dict[str, Any]:
        words = split_in_graph(tokenizer, prompts)
        prompt = tf.ragged.map_flat_values(module.table.lookup, words).to_tensor(FREE)
        strangers = tf.boolean_mask(words.flat_values, module.table.lookup(words.flat_values) == UNKNOWN)
        in_range = (temperature >= 0) & (top_k >= 0) & (top_p > 0) & (top_p <= 1) & (count >= 0)
        checks = [
            tf.debugging.Assert(tf.size(strangers) == 0, ["Not in the vocabulary:", strangers]),
            tf.debugging.Assert(tf.shape(prompt)[1] <= longest, [f"A prompt may have {longest} tokens."]),
            tf.debugging.Assert(
                in_range, ["count, temperature and top_k must be >= 0, and top_p in (0, 1]."]
            ),
        ]
        with tf.control_dependencies(checks):
            prompt = tf.repeat(prompt, count, axis=0)
        seed = tf.where(seed < 0, tf.random.uniform([], 0, 2**31 - 1, tf.int32), seed)
        noise = tf.random.stateless_uniform([tf.shape(prompt)[0], cell.noise_size], [seed, 0])
        result = module.from_noise(noise, temperature, top_k, top_p, prompt, *conditions)
        tokens = tf.ragged.boolean_mask(
            tf.gather(header.vocabulary.spellings, result["ids"]), result["ids"] > END
        )
        text = tf.strings.reduce_join(tokens, axis=1, separator=tokenizer.separator)
        return {"text": _rewrite(text, tokenizer.after_join), **result}

    generate: Any = labelled if "label" in defaults else plain
    generate.__defaults__ = tuple(defaults.values())
    specs = [tf.TensorSpec([None] * value.shape.rank, value.dtype, name) for name, value in defaults.items()]
    module.generate = tf.function(generate, input_signature=specs, autograph=False)
    signatures = {"serving_default": module.generate, "from_noise": module.from_noise}
    options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
    tf.saved_model.save(module, str(path), signatures, options)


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

    def __init__(self, path: Path) -> None:
        self.model = tf.saved_model.load(str(path))

    def run(
        self, noise: np.ndarray, prompt: np.ndarray, temperature: float, top_k: int, top_p: float
    ) -> list[np.ndarray]:
        drawn = [[FREE]] * ("label" in self.model.signatures["from_noise"].structured_input_signature[1])
        result = self.model.from_noise(noise, float(temperature), top_k, float(top_p), prompt, *drawn)
        return [result["ids"].numpy(), result["log_probs"].numpy()]

    def serve(self, count: int) -> tuple[list[str], np.ndarray]:
        result = self.model.generate(count=count, seed=0)
        return [text.decode() for text in result["text"].numpy()], result["ids"].numpy()
