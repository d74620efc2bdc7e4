"""What `zoo evaluate` does with the files and requests that users bring."""

import json

import pytest
from helpers import python

import zoo
from zoo.data.scenes import draw_scenes

SCENES = draw_scenes(60, seed=9)
TEXTS = list(map(" ".join, SCENES.samples))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda text: text.replace("ing ", " ##ing "), "subword marks"),
        (lambda text: text.replace("ing ", "@@ ing "), "subword marks"),
        (lambda text: "▁" + text.replace(" ", " ▁"), "subword marks"),
        (lambda text: f"<s> {text} </s>", "markers"),
        (lambda text: f"{text} [SEP]", "markers"),
        (lambda text: " ".join(text), "characters are spaced apart"),
    ],
)
def test_samples_split_another_way_are_refused_unless_the_user_insists(change, cause):
    texts = list(map(change, TEXTS))
    with pytest.raises(zoo.ZooError, match=f"(?s){cause}.*--tokenizer word"):
        zoo.evaluate_samples(texts, "scenes")
    assert cause in zoo.evaluate_samples(texts, "scenes", tokenizer="word")["protocol"]["warnings"][0]


@pytest.mark.parametrize(
    ("metric", "cause"),
    [
        ("frechet", "at least 500 samples, not 60"),
        ("reverse_lm_score", "at least 500 samples"),
        ("nll_div", "not a file of samples"),
        ("pos_bleu", "--tagger"),
        ("label_accuracy", "--labels"),
        ("content_cosine", "--sources"),
    ],
)
def test_a_metric_says_what_it_lacks(metric, cause):
    with pytest.raises(zoo.ZooError, match=cause):
        zoo.evaluate_samples(TEXTS, "scenes", metrics=["bleu", metric])


def test_an_onnx_file_cannot_give_a_cooled_entropy(seqgan_run):
    with pytest.raises(zoo.ZooError, match="of 1 for an ONNX file"):
        zoo.evaluate(seqgan_run.folder / "model.onnx", metrics=["nll_div"], temperature=0.5)


def test_ids_in_place_of_words_are_not_scored_quietly():
    ids = [" ".join(str(100 + len(word)) for word in text.split()) for text in TEXTS]
    assert "100% of the samples' tokens" in zoo.evaluate_samples(ids, "scenes")["protocol"]["warnings"][-1]


def test_a_few_samples_are_not_scored_quietly():
    assert "mostly noise" in zoo.evaluate_samples(TEXTS[:5], "scenes")["protocol"]["warnings"][0]


def test_copies_are_never_reported_absent_without_the_training_text(tmp_path):
    (tmp_path / "held_out.txt").write_text("\n".join(TEXTS))
    scores = zoo.evaluate_samples(TEXTS, tmp_path / "held_out.txt")
    assert (scores["copied"], scores["protocol"]["copied_from"]) == (1, "held_out.txt")
    unchecked, of_the_references = scores["protocol"]["warnings"]
    assert "--training" in unchecked
    assert "100% of the samples are among the references" in of_the_references


def test_blank_lines_are_reported_and_a_last_empty_sample_keeps_its_source(tmp_path):
    (tmp_path / "samples.txt").write_text("good food\n\nbad food\n\n")
    (tmp_path / "sources.txt").write_text("good food\n\nbad food\nno food\n")
    scores = zoo.evaluate_samples(tmp_path / "samples.txt", sources=tmp_path / "sources.txt")
    assert scores["word_overlap"] == pytest.approx(2 / 3)
    assert "Blank lines skipped: 1" in scores["protocol"]["warnings"][0]


def test_files_stay_in_line_however_they_were_saved(tmp_path):
    clean = zoo.evaluate_samples(["", *TEXTS[1:]], "scenes", labels=SCENES.labels)
    (tmp_path / "samples.txt").write_bytes(("\ufeff\r\n\r\n" + "\r\n".join(TEXTS[1:]) + "\r\n\r\n").encode())
    (tmp_path / "labels.txt").write_text("\n" + " \n".join(SCENES.labels))
    saved = zoo.evaluate_samples(tmp_path / "samples.txt", "scenes", labels=tmp_path / "labels.txt")
    assert saved["label_accuracy"] == clean["label_accuracy"] < 1
    (tmp_path / "labels.txt").write_text("\n".join(SCENES.labels[:50]))
    with pytest.raises(zoo.ZooError, match="61 samples and 50 labels"):
        zoo.evaluate_samples(tmp_path / "samples.txt", "scenes", labels=tmp_path / "labels.txt")


def test_every_ngram_metric_runs_from_the_command_line_without_tensorflow(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "samples.txt").write_text("\n".join(TEXTS))
    (tmp_path / "mine.py").write_text("def tag(tokens):\n    return [token[0] for token in tokens]\n")
    options = [
        "--samples",
        "samples.txt",
        "--reference",
        "scenes",
        "--metrics",
        "NGram",
        "--tagger",
        "mine:tag",
    ]
    done = python("-X", "importtime", "-m", "zoo", "evaluate", *options, "--json")
    assert "tensorflow" not in done.stderr
    scores = json.loads(done.stdout)
    assert scores["protocol"]["tagger"] == "mine:tag"
    assert scores["pos_bleu_2"] > scores["bleu_2"] > 0.9
