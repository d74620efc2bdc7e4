"""Small corpora and models that several test files use."""

import itertools
import os
import random
import subprocess
import sys

import numpy as np
import pytest

from zoo.data.corpus import NEIGHBOURS, Corpus, Split
from zoo.data.tokenizers import WORD
from zoo.data.vocabulary import END, RESERVED, TextShape, Vocabulary
from zoo.families.registry import FAMILIES, get_family

WORDS = ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"]
SHAPE = TextShape(vocabulary_size=9, max_length=7)
LABELLED = TextShape(vocabulary_size=9, max_length=7, classes=2, source_length=3)
TINY = TextShape(vocabulary_size=5, max_length=3)  # three words: 39 sentences

CONDITIONAL_KINDS = {
    "conditional": "cdgan",
    "mixture": "sentigan",
    "customizer": "ctgan",
    "infiller": "maskgan",
    "two-way": "bfgan",
}
LATENT_KINDS = {
    "arae": ("arae", {"keyed": True, "tied": True}),
    "latextgan": ("stgan", {}),
    "student": ("textkd-gan", {}),
    "first-token": ("arn", {}),
    "feedback": ("fcgan", {}),
    **{name: (name, {}) for name in ("vae", "dilated-vae", "hybrid-vae", "sa-vae", "skip-vae", "vmf-vae")},
}

needs_corpora = pytest.mark.skipif(not os.environ.get("ZOO_DATA"), reason="ZOO_DATA is not set")
needs_hub = pytest.mark.skipif(not os.environ.get("ZOO_TEST_HUB"), reason="ZOO_TEST_HUB is not set")


def counting_lines(count):
    """Runs of 3 to 6 consecutive numbers."""
    rng = random.Random(0)
    starts = [rng.randrange(5) for _ in range(count)]
    return [" ".join(WORDS[start : start + rng.randint(3, 6)]) for start in starts]


def counts(text):
    return len(text.split()) >= 3 and text in " ".join(WORDS)


def counting_table(count):
    """A run is "low" if it starts below three, and its source names its first word."""
    lines = counting_lines(count)
    firsts = [line.split()[0] for line in lines]
    labels = ["low" if first in WORDS[:2] else "high" for first in firsts]
    return {"text": lines, "label": labels, "source": [f"from {first}" for first in firsts]}


def needs_table(name):
    return FAMILIES[name].group == "conditional" and FAMILIES[name].columns


def batch_for(shape, rows=8):
    sources = random_ids(rows, TextShape(shape.vocabulary_size, shape.source_length or 1), seed=1)
    batch = {"ids": random_ids(rows, shape), "label": np.arange(rows, dtype=np.int32) % (shape.classes or 1)}
    neighbours = {name: random_ids(rows, shape, seed) for seed, name in enumerate(NEIGHBOURS, 2)}
    return batch | {"source": sources} | neighbours


def tiny(name, shape=None, corpus=None, **changes):
    shape = shape or (corpus and corpus.shape) or (LABELLED if needs_table(name) else SHAPE)
    family = get_family(name)(shape, preset="smoke", **changes)
    family.prepare(corpus or corpus_of(shape))
    family.compile()
    return family


def corpus_of(shape):
    """Random text, in which the token with id i is "wi"."""
    vocabulary = Vocabulary(f"w{id_}" for id_ in range(RESERVED, shape.vocabulary_size))
    lines = Split(vocabulary.decode(random_ids(200, shape)), places=range(200))
    return Corpus.of("random", WORD, lines, vocabulary, shape)


def runnable(turn):
    return turn.step if turn.python else traced(turn.step)


def slow_unless(*quick, among=FAMILIES):
    """All are cases of the full tier but the `quick` ones."""
    assert {*quick} <= {*among}
    return [pytest.param(name, marks=[pytest.mark.full] * (name not in quick)) for name in among]


def tied_if_possible(name):
    return {"tied": True} if hasattr(get_family(name).defaults, "tied") else {}


def traced(function):
    """As a graph, without the seconds that XLA takes to compile it."""
    import tensorflow as tf

    return tf.function(function, autograph=False)


def flat(weights):
    return np.concatenate([np.ravel(weight) for weight in weights])


def update_of(family, step, role, batch):
    """What one step of plain gradient descent, at a rate of 1, adds to a role's weights; and its logs."""
    import keras

    family.compile({role: keras.optimizers.SGD(1.0)})
    weights = family.learners[role].weights
    before = [weight.numpy() for weight in weights]
    logs = traced(getattr(family, step))(batch)
    change = flat(weights) - flat(before)
    for weight, value in zip(weights, before, strict=True):
        weight.assign(value)
    return change, logs


def gradient_of(function, weights):
    import tensorflow as tf

    with tf.GradientTape() as tape:
        value = function()
    found = tape.gradient(value, [weight.value for weight in weights], unconnected_gradients="zero")
    return flat(map(tf.convert_to_tensor, found))


def assert_near(found, exact, share):
    assert np.linalg.norm(found - exact) < share * np.linalg.norm(exact)


def scramble(layer, scale=0.6, seed=0):
    """Large weights, so that a slip shows in the outputs."""
    rng = np.random.default_rng(seed)
    for weight in layer.trainable_weights:
        weight.assign(rng.normal(0, scale, weight.shape))
    return layer


def random_ids(rows, shape=SHAPE, seed=0):
    """Rows of every length from 1 to the maximum."""
    ids = np.random.default_rng(seed).integers(RESERVED, shape.vocabulary_size, (rows, shape.max_length))
    lengths = 1 + np.arange(rows) % shape.max_length
    return np.where(np.arange(shape.max_length) < lengths[:, None], ids, END).astype(np.int32)


def with_junk_after_the_end(ids):
    return np.where(np.cumsum(ids == END, axis=1) > 1, RESERVED + 1, ids).astype(np.int32)


def every_sequence(shape):
    words = range(RESERVED, shape.vocabulary_size)
    rows = [
        row
        for n in range(shape.min_length, shape.max_length + 1)
        for row in itertools.product(words, repeat=n)
    ]
    return np.array([row + (END,) * (shape.max_length - len(row)) for row in rows], np.int32)


def toy_encoder(folder, words):
    """An encoder as the hub lays one out. A piece's vector is `tanh(half the embeddings so far)`."""
    import onnx
    import tokenizers

    pieces = {piece: id_ for id_, piece in enumerate(["[UNK]", "[CLS]", *words])}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel(pieces, "[UNK]"))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    tokenizer.post_processor = tokenizers.processors.TemplateProcessing(
        "[CLS] $A", special_tokens=[("[CLS]", 1)]
    )
    tokenizer.enable_padding(length=128)
    tokenizer.save(str(folder / "tokenizer.json"))
    table = np.random.default_rng(0).normal(size=(len(pieces), 16)).astype(np.float32)
    model = onnx.parser.parse_model("""
        <ir_version: 9, opset_import: ["" : 18]>
        toy (int64[b, t] input_ids) => (float[b, t, 16] states) <int64 time = {1}> {
            embedded = Gather(table, input_ids)
            sums = CumSum(embedded, time)
            states = Tanh(sums)
        }""")
    model.graph.initializer.append(onnx.numpy_helper.from_array(table / 2, "table"))
    (folder / "onnx").mkdir()
    onnx.save(model, folder / "onnx/model.onnx")
    return table


def python(*arguments, **environment):
    """Runs a fresh interpreter."""
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(
        command, capture_output=True, encoding="utf-8", env=os.environ | environment, check=False
    )
