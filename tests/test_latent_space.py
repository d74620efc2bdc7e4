"""Sentences as vectors: in Python, on the command line, in both exports and in the measures."""

import json
import shutil

import numpy as np
import onnxruntime
import pytest
import tensorflow as tf
from helpers import (
    LATENT_KINDS,
    SHAPE,
    counting_lines,
    counts,
    python,
    random_ids,
    scramble,
    tiny,
    with_junk_after_the_end,
)

import zoo
from zoo.cli.main import main
from zoo.decoding.loop import decode
from zoo.errors import ZooWarning
from zoo.export.checked import ExportError
from zoo.export.onnx_session import OnnxSampler
from zoo.families.registry import FAMILIES
from zoo.models.code_scores import collapse, posterior, reconstruction
from zoo.ops.noise import Noise

TEXTS = ["one two three", "five six seven eight nine ten", "two"]
every_kind = pytest.mark.parametrize("kind", LATENT_KINDS)


@pytest.fixture(scope="module")
def run(counting_file, tmp_path_factory):
    settings = {
        "keyed": True,
        "latent": 32,
        "tied": True,
        "mle_epochs": 25,
        "mle_rate": 0.02,
        "iterations": 2,
    }
    out = tmp_path_factory.mktemp("runs") / "arae"
    return zoo.train("arae", counting_file, preset="smoke", out=out, settings=settings, verbose=False)


def test_the_latent_group_is_the_families_that_have_a_code():
    latent = {name for name, entry in FAMILIES.items() if entry.group == "latent"}
    assert len(latent) == 13
    assert all("code" in tiny(name).generator.abilities for name in latent)


@every_kind
def test_teacher_forcing_equals_stepping_and_padding_is_not_encoded(kind):
    name, settings = LATENT_KINDS[kind]
    cell, ids = scramble(tiny(name, **settings).generator, 0.3), tf.constant(random_ids(8))
    writer = cell.given({"code": Noise(0).normal([8, cell.code_width])})
    stepped = decode(writer, tf.zeros([8, SHAPE.max_length]), forced=ids, lanes=3).log_probs
    np.testing.assert_allclose(stepped, writer.log_probs(ids), atol=1e-4)
    junk = tf.constant(with_junk_after_the_end(ids.numpy()))
    np.testing.assert_allclose(cell.encode(junk), cell.encode(ids), atol=1e-6)


@pytest.mark.full
@every_kind
def test_the_encoder_and_the_decoder_are_stored_and_in_both_exports(kind, counting, tmp_path):
    name, settings = LATENT_KINDS[kind]
    family = tiny(name, counting.shape, temperature=1.0, **settings)
    scramble(family.generator, 0.4)
    model = zoo.TextGenerator.of(family, counting)
    assert model.cell.kind == kind
    for path in ("model.onnx", "saved"):
        model.export(tmp_path / path)
    model.save(tmp_path / "model.npz")
    onnx, saved = zoo.load(tmp_path / "model.onnx"), tf.saved_model.load(tmp_path / "saved")
    codes, texts = model.encode(TEXTS), model.generate(12, seed=0)
    assert len(set(texts)) > 2
    assert onnx.generate(12, seed=0) == zoo.load(tmp_path / "model.npz").generate(12, seed=0) == texts
    for found in (onnx.encode(TEXTS), saved.encode(TEXTS)["code"]):
        np.testing.assert_allclose(found, codes, atol=1e-4)
    served = [text.decode() for text in saved.decode(codes)["text"].numpy()]
    assert onnx.decode(codes) == served == model.decode(codes)
    if kind == "feedback":
        low, high = (onnx.generate(50, seed=0, score=score) for score in (0, 1))
        assert onnx.generate(2, seed=0, score=[0, 1]) == [low[0], high[1]]
        assert low != high
        assert np.any(
            saved.generate(50, seed=0, score=0.0)["ids"] != saved.generate(50, seed=0, score=1.0)["ids"]
        )
        with pytest.raises(zoo.ZooError, match="from 0 to 1, not 5"):
            onnx.generate(score=5)
        with pytest.raises(tf.errors.InvalidArgumentError, match="from 0 to 1"):
            saved.generate(score=5.0)


@pytest.mark.full
def test_a_trained_model_decodes_what_it_encoded(run):
    lines = counting_lines(600)
    assert run.model.decode(run.model.encode(lines)) == lines
    assert run.model.decode(run.model.encode(lines[0])) == lines[0]
    assert run.model.decode(run.model.encode([])) == []
    assert run.results["scores"]["reconstruction"] == run.results["scores"]["forced_reconstruction"] == 1
    assert json.loads((run.folder / "log.jsonl").read_text().splitlines()[-1])["reconstruction"] == 1


@pytest.mark.full
def test_an_interpolation_runs_along_the_line_from_one_text_to_the_other(run, capsys):
    model, ends = zoo.load(run.folder / "model.onnx"), TEXTS[:2]
    texts = model.interpolate(*ends, steps=5)
    assert (len(texts), [texts[0], texts[-1]]) == (5, ends)
    assert set(ends) < set(texts) <= set(model.decode(np.linspace(*model.encode(ends), 128)))
    assert model.interpolate(ends[0], ends[0], 3) == [ends[0]] * 3
    with pytest.raises(SystemExit, match="0"):
        main(["interpolate", str(run.folder / "model.onnx"), *ends, "-n", "5"])
    assert capsys.readouterr().out.splitlines() == texts


@pytest.mark.full
def test_an_attribute_moves_other_texts_and_an_empty_one_moves_none(run):
    model, texts = run.model, ["one two three four", "three four five six"]
    assert model.edit(texts, model.attribute(texts, texts)) == texts
    later = model.attribute("two three four five", "one two three four")
    assert model.edit(texts[0], later) == "two three four five"
    assert model.edit("two three four five", later, -1) == texts[0]
    np.testing.assert_allclose(
        model.attribute(texts, TEXTS), model.encode(texts).mean(0) - model.encode(TEXTS).mean(0)
    )
    assert all(map(counts, model.edit(texts, later, 0.1)))


@pytest.mark.full
def test_the_parts_run_with_onnxruntime_alone(run):
    encoder, decoder = (
        onnxruntime.InferenceSession(run.folder / f"{name}.onnx") for name in ("encoder", "decoder")
    )
    assert [given.name for part in (encoder, decoder) for given in part.get_inputs()] == ["ids", "code"]
    words = [text.split() for text in ("one two three", "four five six")]
    (code,) = encoder.run(["code"], {"ids": np.int32(list(map(run.model.header.vocabulary.ids, words)))})
    assert decoder.run(["tokens"], {"code": code})[0][:, :4].tolist() == [[*row, ""] for row in words]
    script = (
        "import sys, zoo; zoo.load(sys.argv[1]).interpolate('one', 'two'); assert 'keras' not in sys.modules"
    )
    assert python("-c", script, run.folder / "model.onnx").returncode == 0


@pytest.mark.full
def test_a_part_of_another_model_is_neither_used_nor_replaced(run, tmp_path):
    shutil.copy(run.folder / "encoder.onnx", tmp_path)
    (tmp_path / "other.onnx").write_bytes(
        (run.folder / "model.onnx").read_bytes() + b"\x32\x01x"
    )  # a doc string
    other = zoo.load(tmp_path / "other.onnx")
    for call, cause in [
        (lambda: other.encode("one"), "was not exported with other.onnx"),
        (lambda: other.decode(np.zeros(32)), "decoder.onnx is missing"),
        (lambda: zoo.load(tmp_path / "encoder.onnx"), "only a part"),
        (lambda: run.model.export(tmp_path / "new.onnx"), "encoder.onnx, which is taken"),
        (lambda: run.model.export(tmp_path / "new/decoder.onnx"), "which is taken"),
    ]:
        with pytest.raises(zoo.ZooError, match=cause):
            call()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["encoder.onnx", "other.onnx"]


@pytest.mark.full
def test_a_wrong_encoder_fails_the_export_and_leaves_no_file(run, tmp_path, monkeypatch):
    monkeypatch.setattr(OnnxSampler, "encode", lambda self, ids: np.zeros((len(ids), 32)))
    with pytest.raises(ExportError, match="codes"):
        run.model.export(tmp_path / "model.onnx")
    assert not list(tmp_path.iterdir())


@pytest.mark.full
@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda model: model.encode(["one", " "]), "text is empty"),
        (lambda model: model.encode(["one", None]), "must be a string, not None"),
        (lambda model: model.encode(["one", "zebra"]), "No word of the text"),
        (lambda model: model.encode("one " * 7), "at most 6 tokens, not 7"),
        (lambda model: model.decode([1.0, 2.0]), r"32 finite numbers.*shape \(2,\)"),
        (lambda model: model.decode("one two"), "32 finite numbers"),
        (lambda model: model.decode(np.full(32, np.nan)), "NaN"),
        (lambda model: model.interpolate("one", "two", 1), "from 2 to 128"),
        (lambda model: model.attribute([], "one"), "at least one text"),
        (lambda model: model.edit("one", np.zeros((2, 32))), "one code"),
        (lambda model: model.generate(score=0.5), "takes no score.*fcgan"),
    ],
)
def test_a_bad_request_is_named(run, call, cause):
    with pytest.raises(zoo.ZooError, match=cause):
        call(run.model)


@pytest.mark.full
def test_an_unknown_word_is_reported(run):
    with pytest.warns(ZooWarning, match="'zebra'"):
        run.model.encode("one zebra")


def test_a_model_with_no_latent_space_names_those_that_have_one(counting):
    model = zoo.TextGenerator.of(tiny("textgan", counting.shape), counting)
    for name, arguments in {
        "encode": ["one"],
        "decode": [[0]],
        "interpolate": TEXTS[:2],
        "edit": ["one", [0]],
    }.items():
        with pytest.raises(
            zoo.ZooError, match=r"textgan model has no latent space.*arae, latextgan.*vmf-vae"
        ):
            getattr(model, name)(*arguments)


@pytest.mark.full
def test_reconstruction_counts_an_unknown_word_as_a_miss(run, monkeypatch):
    known = [["one", "two", "three"], ["two", "three", "four", "five"]]
    codes = run.model.encode([" ".join(line) for line in known])
    monkeypatch.setattr(run.model.sampler, "encode", lambda ids: codes)
    scores = reconstruction(run.model, [known[0], ["two", "zebra", "four", "five"]])
    assert scores == {"reconstruction": 6 / 7, "reconstructed_texts": 0.5}


def test_active_units_are_those_whose_mean_varies(counting):
    model = zoo.TextGenerator.of(tiny("vae", counting.shape), counting)
    head, lines = scramble(model.cell).encoder.head, counting.train.samples
    head.kernel.assign(head.kernel * np.float32([1, 1, 1, *[0] * 13]))
    head.bias.assign(np.float32([0, 0, 0, 2, *[0] * 12]))  # a constant mean costs 2 nats, and tells nothing
    scores, means = posterior(model, lines), model.encode(list(map(" ".join, lines)))
    assert scores == pytest.approx({"active_units": 3, "kl": np.mean(np.sum(means**2, axis=1)) / 2}, rel=1e-4)
    assert collapse(scores) is None
    assert "collapsed" in collapse(scores | {"active_units": 0})
    assert "collapsed" in collapse(scores | {"kl": 0.1})


@pytest.mark.full
@pytest.mark.parametrize(("settings", "flagged"), [({"kl_steps": 0}, True), ({"free_bits": 5.0}, False)])
def test_a_collapsed_posterior_is_flagged_during_training(settings, flagged, counting, tmp_path, capsys):
    settings |= {"mle_epochs": 10, "word_dropout": 0.0}
    scores = zoo.train("vae", counting, preset="smoke", out=tmp_path, settings=settings).results["scores"]
    assert ("Warning: mle 10/10: The posterior has collapsed" in capsys.readouterr().err) == flagged
    assert ("posterior_collapsed" in (tmp_path / "log.jsonl").read_text().splitlines()[-1]) == flagged
    assert (scores["kl"] < 0.5) == flagged
    assert scores["iw_nll"] < scores["nll"]


@pytest.mark.full
def test_fcgan_writes_to_the_score_of_a_users_function(counting, tmp_path):
    settings = {
        "mle_epochs": 40,
        "code_dropout": 0.0,
        "iterations": 400,
        "code_hidden": 32,
        "feedback_weight": 10,
    }
    settings |= {"generator_rate": 3e-3, "critic_rate": 3e-3}
    model = zoo.train(
        "fcgan", counting, preset="smoke", out=tmp_path, settings=settings, reward=lambda text: "two" in text
    ).model
    low, high = (np.mean(["two" in text for text in model.generate(300, seed=0, score=s)]) for s in (0, 1))
    assert low < 0.15 < 0.85 < high


@pytest.mark.full
def test_the_comparison_page_maps_real_and_generated_codes(run, counting_file, tmp_path):
    results = zoo.compare(
        [run.model], tmp_path / "page.html", reference=counting_file, n=100, temperatures=[0.5, 1]
    )
    found = results["entries"][0]["code_map"]
    assert np.shape(found["real"]) == np.shape(found["generated"]) == (400, 2)
    assert len({*map(tuple, found["real"])}) == 20 < len({*map(tuple, found["generated"])})
    assert "<h2>Codes of arae</h2>" in (tmp_path / "page.html").read_text(encoding="utf-8")
