import json

import numpy as np
import onnx
import pytest
import tensorflow as tf
from helpers import CONDITIONAL_KINDS, LATENT_KINDS, counting_lines, python, scramble, tiny

import zoo
from zoo.data.corpus import Corpus, Split
from zoo.data.tokenizers import WORD
from zoo.export import onnx_file
from zoo.export.checked import ExportError, check
from zoo.export.onnx_graphs import nodes_of
from zoo.export.onnx_session import OnnxSampler
from zoo.families.registry import GENERATORS

# Makes the named packages, and ours, impossible to import.
WITHOUT = "import sys; sys.modules.update(dict.fromkeys({}))\n"

ONNX_USER = """
import json, numpy as np, onnxruntime
session = onnxruntime.InferenceSession(sys.argv[1])
(noise,) = session.get_inputs()
for rows in (1, 7):
    uniform = np.random.default_rng(5).random((rows, noise.shape[1]), np.float32)
    tokens, lengths = session.run(["tokens", "lengths"], {noise.name: uniform})
    assert [sum(map(bool, row)) for row in tokens] == lengths.tolist()
print(json.dumps([[token for token in row if token] for row in tokens.tolist()]))
"""
SAVED_MODEL_USER = """
import json, tensorflow as tf
model = tf.saved_model.load(sys.argv[1])
prompts = ["the dog's", ""]
texts = [model.generate(count=2, prompts=prompts, seed=seed)["text"].numpy() for seed in (1, 1, -1, -1)]
with tf.compat.v1.Session(graph=tf.Graph()) as session:  # the way that TensorFlow Serving loads it
    served = tf.compat.v1.saved_model.load(session, ["serve"], sys.argv[1])
    signature = served.signature_def["serving_default"]
    texts.append(session.run(signature.outputs["text"].name, {signature.inputs["count"].name: 7}))
print(json.dumps([[text.decode() for text in batch] for batch in texts]))
"""


@pytest.fixture(scope="module", params=["mle", "leakgan"])
def exported(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("export")
    (folder / "text.txt").write_text(
        "the dog's \"bone\", (wet).\n秦川 isn't a café at all, is it?\n", encoding="utf-8"
    )
    corpus = zoo.load_corpus(folder / "text.txt")
    family = tiny(request.param, corpus.shape, tied=True, temperature=0.9)
    scramble(family.generator, 0.3)
    model = zoo.TextGenerator.of(family, corpus)
    model.export(folder / "model.onnx")
    model.export(folder / "saved")
    return model, folder


def test_onnx_writes_the_models_samples_with_onnxruntime_and_numpy_alone(exported):
    model, folder = exported
    done = python(
        "-c", WITHOUT.format(["zoo", "tensorflow", "keras", "onnx"]) + ONNX_USER, folder / "model.onnx"
    )
    assert done.returncode == 0, done.stderr
    assert list(map(model.header.tokenizer.join, json.loads(done.stdout))) == model.generate(7, seed=5)


def test_onnx_is_valid_and_has_standard_operators_only(exported):
    proto = onnx.load(exported[1] / "model.onnx")
    onnx.checker.check_model(proto)
    assert {node.domain for node in nodes_of(proto.graph)} == {""}
    assert {output.name for output in proto.graph.output} == {"ids", "lengths", "log_probs", "tokens"}
    assert {given.name for given in proto.graph.input} == {"noise", "temperature", "top_k", "top_p", "prompt"}


def test_a_saved_model_writes_text_with_tensorflow_alone(exported):
    done = python("-c", WITHOUT.format(["zoo", "onnx", "regex"]) + SAVED_MODEL_USER, exported[1] / "saved")
    assert done.returncode == 0, done.stderr
    seeded, again, fresh, other, served = json.loads(done.stdout)
    assert [text.startswith("the dog's") for text in seeded] == [True, True, False, False]
    assert seeded == again
    assert fresh != other
    assert len(set(served)) == 7


def test_a_saved_model_refuses_bad_requests(exported):
    loaded = tf.saved_model.load(exported[1] / "saved")
    for request, cause in [({"prompts": ["the zebra"]}, "zebra"), ({"temperature": -1.0}, "temperature")]:
        with pytest.raises(tf.errors.InvalidArgumentError, match=cause):
            loaded.generate(**request)


def test_the_check_catches_a_sampler_that_misreads_its_inputs(exported):
    model, folder = exported
    run = OnnxSampler(folder / "model.onnx").run
    for faulty in [
        lambda noise, *rest: run(1 - noise, *rest),
        lambda noise, prompt, *rest: run(noise, np.full_like(prompt, -1), *rest),
        lambda noise, prompt, temperature, top_k, top_p: run(noise, prompt, temperature, 0, top_p),
    ]:
        with pytest.raises(ExportError, match="other tokens"):
            check(model.sampler, model.header, faulty)


KINDS = {
    "relational": ("relgan", {}),
    "noisy-start": ("altgan", {}),
    "coded-lstm": ("agnl", {"network": "lstm", "labels": True}),
    "residual": ("agnl", {"labels": True, "latent": 5}),
    "transformer": ("trangan", {"layers": 2}),
    "qrnn": ("qugan", {"width": 3}),
    "guided": ("fggan", {}),
    "variational": ("vgan", {}),
}


def test_every_kind_of_generator_is_exported():
    assert GENERATORS.keys() == {"lstm", "leakgan", *KINDS, *CONDITIONAL_KINDS, *LATENT_KINDS}


@pytest.mark.full
@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_is_stored_and_exported_whole(kind, tmp_path):
    lines = [line.split() for line in counting_lines(20)]
    corpus, (name, settings) = Corpus.of("counts", WORD, Split(lines, ["odd", "even"] * 10)), KINDS[kind]
    family = tiny(name, corpus=corpus, **settings)
    scramble(family.generator, 0.4)
    model = zoo.TextGenerator.of(family, corpus)
    assert model.cell.kind == kind
    for path in ("model.onnx", "saved"):
        model.export(tmp_path / path)
    model.save(tmp_path / "model.npz")
    texts = model.generate(12, seed=0)
    assert len(set(texts)) > 2
    assert all(
        zoo.load(tmp_path / path).generate(12, seed=0) == texts for path in ("model.npz", "model.onnx")
    )
    if "labels" not in settings:
        with pytest.raises(zoo.ZooError, match="takes no label"):
            model.generate(label="odd")
        return
    odd = model.generate(12, seed=0, label="odd")
    assert odd != model.generate(12, seed=0, label="even")
    noise = np.random.default_rng(0).random((12, model.header.noise_size), np.float32)
    (ids,) = OnnxSampler(tmp_path / "model.onnx").session.run(
        ["ids"], {"noise": noise, "label": np.int32([1])}
    )
    assert list(map(WORD.join, corpus.vocabulary.decode(ids))) == odd
    saved = tf.saved_model.load(tmp_path / "saved")
    first, second = (saved.generate(count=12, seed=0, label=label)["ids"] for label in ("odd", "even"))
    assert np.any(first != second)
    for request, cause in [({"label": "prime"}, "even, odd"), ({"prompt": "one"}, "takes no prompt")]:
        with pytest.raises(zoo.ZooError, match=cause):
            model.generate(**request)
    for request, cause in [({"label": "prime"}, "even"), ({"prompts": ["one"]}, "0 tokens")]:
        with pytest.raises(tf.errors.InvalidArgumentError, match=cause):
            saved.generate(**request)
    with pytest.raises(zoo.ZooError, match=r"has none.*lm_score"):
        zoo.evaluate(model, "random-oracle", metrics=["nll"])


def test_an_export_that_fails_its_check_leaves_no_file(counting, tmp_path, monkeypatch):
    model, write = zoo.TextGenerator.of(tiny("mle", counting.shape), counting), onnx_file.write_onnx
    monkeypatch.setattr(
        onnx_file, "write_onnx", lambda _, *rest: write(tiny("mle", counting.shape, seed=1).generator, *rest)
    )
    with pytest.raises(ExportError, match="log-probabilities"):
        model.export(tmp_path / "model.onnx")
    assert not list(tmp_path.iterdir())


def test_an_export_replaces_nothing(exported):
    model, folder = exported
    for target in (folder / "text.txt", folder):
        with pytest.raises(zoo.ZooError, match="already exists"):
            model.export(target)


@pytest.mark.full
def test_an_int8_file_is_small_and_near_the_model(counting, tmp_path):
    family = tiny("mle", counting.shape, hidden=128, tied=True, embedding=128)
    model, path = zoo.TextGenerator.of(family, counting), tmp_path / "int8.onnx"
    model.export(path, int8=True)
    assert path.stat().st_size < 0.4 * 4 * family.generator.count_params()
    assert {node.domain for node in nodes_of(onnx.load(path).graph)} == {""}
    ids = counting.arrays(counting.validation)["ids"]
    error = np.abs(zoo.load(path).sampler.log_probs(ids) - model.sampler.log_probs(ids))
    assert 0 < error.max() < 0.05
    with pytest.raises(zoo.ZooError, match="Only an ONNX file can be int8"):
        model.export(tmp_path / "saved", int8=True)


@pytest.mark.full
def test_a_model_that_8_bits_would_spoil_is_refused(counting, tmp_path):
    family = tiny("mle", counting.shape, hidden=128, embedding=8)
    scramble(family.generator, 0.1)
    rows = family.generator.lstm.kernel.numpy() * 10
    rows[0] = 1e3  # it sets every column's scale, and no input reaches it
    family.generator.lstm.kernel.assign(rows)
    family.generator.words.embedding.assign(10 * family.generator.words.embedding * (np.arange(8) > 0))
    family.generator.words.kernel.assign(5 * family.generator.words.kernel)
    with pytest.raises(ExportError, match="Leave out --int8"):
        zoo.TextGenerator.of(family, counting).export(tmp_path / "int8.onnx", int8=True)
    assert not list(tmp_path.iterdir())


@pytest.mark.full
def test_the_parts_of_an_int8_file_belong_to_it(tmp_path):
    model = zoo.load("skip-vae-coco")
    model.export(tmp_path / "model.onnx", int8=True)
    text = ["a man riding a motorcycle on a street."]
    ours, theirs = (each.encode(text) for each in (zoo.load(tmp_path / "model.onnx"), model))
    assert 0 < np.linalg.norm(ours - theirs) < 0.1 * np.linalg.norm(theirs)


@pytest.mark.full
def test_onnx_cuts_a_wide_vocabulary_as_the_model_does(tmp_path):
    """Cuts past the first few dozen words take the bisection, which a tiny vocabulary never does."""
    model = zoo.load("mle-coco")
    model.export(tmp_path / "model.onnx")
    for cut in ({"top_p": 0.95}, {"top_k": 300}):
        ours, theirs, uncut = (
            each.generate(100, seed=0, temperature=1.5, **given)
            for each, given in [(zoo.load(tmp_path / "model.onnx"), cut), (model, cut), (model, {})]
        )
        assert np.mean(np.equal(ours, theirs)) > 0.8 > 0.2 > np.mean(np.equal(ours, uncut))
