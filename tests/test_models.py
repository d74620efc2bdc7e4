import json
import shutil
import tracemalloc

import numpy as np
import pytest
from helpers import counts, python, scramble, slow_unless, tied_if_possible, tiny

import zoo
from zoo.files import read_arrays, write_arrays
from zoo.metrics.trial import Reference
from zoo.models.requests import own_conditions
from zoo.models.scoring import at_self_bleu


@pytest.fixture(scope="module", params=["model.npz", "model.onnx"])
def model(request, seqgan_run):
    return zoo.load(seqgan_run.folder / request.param)


def test_counts_are_exact_and_only_a_seed_repeats(model):
    assert [len(model.generate(n)) for n in (0, 1, 1001, 4097)] == [0, 1, 1001, 4097]
    assert model.generate(30, seed=1) == model.generate(30, seed=1) != model.generate(30, seed=2)
    assert model.generate(30) != model.generate(30)
    assert model.generate(5, seed=1) == model.generate(30, seed=1)[:5]


def test_the_controls_steer(model):
    assert np.mean(list(map(counts, model.generate(100, temperature=0.5, seed=0)))) > 0.9
    assert np.mean(list(map(counts, model.generate(100, temperature=20, seed=0)))) < 0.1
    greedy = model.generate(1, temperature=0) * 9
    assert (
        model.generate(9, top_k=1)
        == model.generate(9, top_p=1e-6)
        == model.generate(9, temperature=0)
        == greedy
    )
    prompts = ["", "two", "five five five"]
    assert all(map(str.startswith, model.generate(3, prompt=prompts), prompts))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"temperature": -1}, "temperature must be from 0"),
        ({"temperature": float("nan")}, "temperature must be from 0"),
        ({"n": -2}, "number of samples"),
        ({"seed": -1}, "seed"),
        ({"top_k": 0}, "top-k"),
        ({"top_p": 1.5}, "top-p"),
        ({"prompt": "one Two"}, "'Two', in the prompt, is not in.*nearest are 'two'"),
        ({"prompt": "one " * 7}, "at most 6 tokens"),
        ({"prompt": ["one", "two"]}, "must have 1 entries"),
    ],
)
def test_a_bad_request_is_refused(model, options, cause):
    with pytest.raises(zoo.ZooError, match=cause):
        model.generate(**options)


def test_both_runtimes_give_the_runs_scores(model, seqgan_run, counting, tmp_path):
    (tmp_path / "held_out.txt").write_text("\n".join(map(" ".join, counting.validation.samples)))
    scores = zoo.evaluate(model, tmp_path / "held_out.txt", n=200)
    for name in ("bleu_4", "self_bleu_4", "nll", "perplexity"):
        assert scores[name] == pytest.approx(seqgan_run.results["scores"][name], abs=0.005)


def test_unknown_held_out_words_are_counted_and_not_scored(seqgan_run, tmp_path):
    (tmp_path / "held_out.txt").write_text("one two zebra\n")
    scores = zoo.evaluate(seqgan_run.model, tmp_path / "held_out.txt", n=5, temperature=0.5)
    assert scores["protocol"]["unscored_tokens"] == 1 / 4
    assert 0 < scores["nll"] < 10
    assert scores["nll_at_temperature"] != scores["nll"]


def test_likelihood_at_a_temperature_is_that_of_scaled_logits(counting):
    family = tiny("mle", counting.shape)
    cell, sampler = scramble(family.generator), zoo.TextGenerator.of(family, counting).sampler
    ids = counting.arrays(counting.validation)["ids"]
    cooled = sampler.log_probs(ids, temperature=0.5)
    for weight in (cell.words.kernel, cell.words.bias):
        weight.assign(weight * 2)
    np.testing.assert_allclose(cooled, sampler.log_probs(ids), atol=1e-4)


@pytest.mark.full
def test_a_default_temperature_is_found_for_a_self_bleu():
    corpus = zoo.load_corpus("scenes")
    family = tiny("mle", corpus.shape, mle_rate=0.03)
    family.fit(corpus.batches(32), verbose=0)
    for target in (0.15, 0.3):
        model = at_self_bleu(zoo.TextGenerator.of(family, corpus), target, 1000, Reference.of(corpus))
        assert zoo.evaluate(model, n=1000, metrics=["self_bleu"])["self_bleu_5"] == pytest.approx(
            target, abs=0.02
        )


@pytest.mark.parametrize("name", slow_unless("mle"))
def test_saving_and_loading_keeps_the_model(name, corpus, tmp_path):
    family, rows = tiny(name, corpus.shape, **tied_if_possible(name)), corpus.arrays(corpus.validation)
    ids = rows["ids"]
    scramble(family.generator, 0.3)
    model = zoo.TextGenerator.of(family, corpus)
    given = own_conditions(model.header, Reference.of(corpus)).given(model.header)
    if "keywords" in given:  # whole texts, which fix the path of a generator that takes no prompt
        given["keywords"] = ids * ("prompt" not in model.header.abilities)
    model.save(tmp_path / "exact")
    model.save(tmp_path / "small", int8=True)
    noise = np.random.default_rng(0).random((len(ids), model.header.noise_size), np.float32)
    expected, exact, small = (
        each.sampler.run(noise, ids, 0.0, 0, 1.0, **given)[1]
        for each in (model, zoo.load(tmp_path / "exact"), zoo.load(tmp_path / "small"))
    )
    np.testing.assert_array_equal(exact, expected)
    np.testing.assert_allclose(small, expected, atol=0.1, rtol=0.02)


@pytest.mark.full
def test_a_model_alone_gives_the_same_text_in_a_new_process(seqgan_run, tmp_path):
    alone = shutil.copy(seqgan_run.folder / "model.npz", tmp_path)
    done = python("-m", "zoo", "generate", alone, "-n", 12, "--seed", 3, PYTHONHASHSEED="99")
    assert (done.stdout.splitlines(), done.stderr) == (seqgan_run.model.generate(12, seed=3), "")


@pytest.mark.parametrize("name", ["model.npz", "model.onnx"])
def test_a_damaged_file_is_refused(name, seqgan_run, tmp_path):
    whole = (seqgan_run.folder / name).read_bytes()
    flipped = [whole[:900] + bytes([whole[900] ^ 1]) + whole[901:]] if name == "model.npz" else []
    for content in [b"", b"just text", whole[: len(whole) // 2], *flipped]:
        (tmp_path / name).write_bytes(content)
        with pytest.raises(zoo.ZooError, match="is damaged"):
            zoo.load(tmp_path / name)


def test_loading_never_runs_the_contents(seqgan_run, tmp_path):
    class Payload:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    arrays, about = read_arrays(seqgan_run.folder / "model.npz")
    stranger = json.loads(json.dumps(about).replace('"kind": "lstm"', '"kind": "os:getcwd"'))
    newer = about | {"header": about["header"] | {"format": 2}}
    for members, text, cause in [
        (arrays | {"lstm.bias": np.array([Payload()])}, about, "is damaged"),
        (arrays, stranger, "Unknown kind of generator"),
        (arrays, newer, "format 2.*Upgrade"),
    ]:
        write_arrays(tmp_path / "model.npz", members, text)
        with pytest.raises(zoo.ZooError, match=cause):
            zoo.load(tmp_path)
    assert not (tmp_path / "ran").exists()


def test_memory_stays_flat_as_samples_stream_out(seqgan_run):
    model, peaks = zoo.load(seqgan_run.folder / "model.onnx"), []
    for count in (10_000, 60_000):
        tracemalloc.start()
        assert sum(1 for _ in model.stream(count)) == count
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.1 * peaks[0]
