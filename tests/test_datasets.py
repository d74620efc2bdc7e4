import dataclasses
import functools
import hashlib
import http.server
import itertools
import os
import pickle
import random
import subprocess
import tarfile
import threading
from collections import Counter

import keras
import numpy as np
import pytest
from helpers import needs_corpora

from zoo import ZooError, load_corpus
from zoo.data import corpora, labelled
from zoo.data.download import Remote, fetch
from zoo.data.grammar import ARITHMETIC, Grammar
from zoo.data.oracle import Oracle, unpickle_arrays
from zoo.data.scenes import SCENES
from zoo.data.vocabulary import TextShape

CONTENT = b"a line\nanother\n"


@pytest.fixture
def remote(tmp_path, monkeypatch):
    """A file on a loopback server of the test's own, with an empty cache and no ZOO_DATA."""
    (tmp_path / "site").mkdir()
    (tmp_path / "site/lines.txt").write_bytes(CONTENT)
    monkeypatch.delenv("ZOO_DATA", raising=False)
    monkeypatch.setenv("ZOO_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "site")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/lines.txt"
        yield Remote("set/lines.txt", url, hashlib.sha256(CONTENT).hexdigest())
        server.shutdown()


def test_a_file_is_downloaded_once(remote, tmp_path):
    assert fetch(remote).read_bytes() == CONTENT
    (tmp_path / "site/lines.txt").unlink()
    assert fetch(remote).read_bytes() == CONTENT


def test_a_broken_download_leaves_nothing_and_a_damaged_copy_is_fetched_again(remote, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:  # the server promises the whole file, and sends half
        patch.setattr(
            http.server.SimpleHTTPRequestHandler,
            "copyfile",
            lambda _, __, client: client.write(CONTENT[: len(CONTENT) // 2]),
        )
        with pytest.raises(ZooError, match="Could not download"):
            fetch(remote)
    assert not list((tmp_path / "cache/set").iterdir())
    fetch(remote).write_bytes(CONTENT[:-1])
    assert fetch(remote).read_bytes() == CONTENT


def test_a_file_can_be_pinned_by_its_id_in_git(remote):
    in_git = subprocess.run(["git", "hash-object", "--stdin"], input=CONTENT, capture_output=True, check=True)
    with pytest.raises(ZooError, match="checksum"):
        fetch(dataclasses.replace(remote, checksum="0" * 40))
    assert fetch(dataclasses.replace(remote, checksum=in_git.stdout.decode().strip())).read_bytes() == CONTENT


def test_the_corpora_too_large_to_keep_at_hand_load_from_small_stand_ins(tmp_path, monkeypatch):
    shards = {
        "heldout-monolingual.tokenized.shuffled/news.en-00000-of-00100": b"Neither part .\n",
        "heldout-monolingual.tokenized.shuffled/news.en.heldout-00000-of-00050": b"For testing .\n",
        "training-monolingual.tokenized.shuffled/news.en-00002-of-00100": b"Third .\nFourth .\n",
        "training-monolingual.tokenized.shuffled/news.en-00001-of-00100": "\u00c9tat 1 .\n".encode()
        + b"x" * 40
        + b"\n",
    }
    with tarfile.open(tmp_path / "archive", "w:gz") as archive:
        for name, content in shards.items():
            (tmp_path / "shard").write_bytes(content)
            archive.add(tmp_path / "shard", f"benchmark/{name}")
    (tmp_path / "text").write_text("Thank you, Mr. Speaker. We can.\nYes we can. Go on! Why not?\nWe did.\n")
    monkeypatch.setattr(
        corpora, "fetch", lambda remote: tmp_path / ("archive" if "lm1b" in remote.path else "text")
    )
    monkeypatch.setattr(corpora, "BILLION_LINES", 3)

    def texts(name):
        corpus = load_corpus(name)
        splits = [[*corpus.train.samples, *corpus.validation.samples], corpus.test.samples]
        return [set(map(corpus.tokenizer.join, lines)) for lines in splits]

    assert texts("lm1b") == [{"\u00c9tat 1 .", "x" * 32, "Third ."}, {"For testing ."}]
    assert "we did." in texts("news")[0]
    assert set.union(*texts("obama")) == {
        "Thank you, Mr. Speaker.",
        "We can.",
        "Yes we can.",
        "Go on!",
        "Why not?",
        "We did.",
    }


@needs_corpora
@pytest.mark.parametrize(
    ("name", "sizes"),
    [
        ("news-small", (10_000, 10_000)),
        ("ptb", (42_068, 3761)),
        ("cmu-se", (44_016, 675)),
        ("lm1b-small", (9750, 2437)),
        ("obama-small", (3220, 804)),
        ("shakespeare", (20_330, 5082)),
    ],
)
def test_the_named_sets_keep_their_splits(name, sizes):
    corpus = load_corpus(name)
    assert (len(corpus.train) + len(corpus.validation), len(corpus.test)) == sizes
    assert "<s>" not in corpus.vocabulary
    if name != "ptb":  # its published split repeats a few lines
        assert len({*map(tuple, corpus.train.samples)} & {*map(tuple, corpus.test.samples)}) == 0


def test_a_changed_download_is_refused_and_not_kept(remote, tmp_path):
    (tmp_path / "site/lines.txt").write_bytes(CONTENT[:-3])
    with pytest.raises(ZooError, match="checksum"):
        fetch(remote)
    assert not list((tmp_path / "cache/set").iterdir())


def test_a_failed_download_gives_the_url_and_where_to_put_the_file(remote, tmp_path):
    (tmp_path / "site/lines.txt").unlink()
    with pytest.raises(ZooError, match=rf"(?s){remote.url}.*set/lines.txt.*ZOO_DATA"):
        fetch(remote)


def test_zoo_data_comes_first_and_is_checked(remote, tmp_path, monkeypatch):
    copy = tmp_path / "own/set/lines.txt"
    copy.parent.mkdir(parents=True)
    copy.write_bytes(CONTENT)
    monkeypatch.setenv("ZOO_DATA", str(tmp_path / "own"))
    assert fetch(remote) == copy
    copy.write_bytes(b"something else")
    with pytest.raises(ZooError, match="not the published file"):
        fetch(remote)


def test_the_unpickler_admits_arrays_alone(tmp_path):
    path = tmp_path / "weights.pkl"
    path.write_bytes(pickle.dumps([np.arange(3.0)], protocol=3))
    assert unpickle_arrays(path)[0].tolist() == [0, 1, 2]
    path.write_bytes(pickle.dumps([os.getcwd], protocol=3))
    with pytest.raises(ZooError, match="only arrays"):
        unpickle_arrays(path)


def test_a_grammar_sums_over_parses():
    grammar = Grammar({"S": "A A", "A": "| x"})  # "x" has two parses, each with probability 1/4
    assert [grammar.probability(["x"] * n) for n in range(4)] == [0.25, 0.5, 0.25, 0]
    assert grammar.judge([["x"], ["x"], ["y"], ["x", "x"]]) == {"valid": 0.75, "valid_distinct": 0.5}


def test_arithmetic_is_a_distribution_and_samples_follow_it():
    strings = [
        "x" + "".join(f"{op}x" for op in ops) for n in range(6) for ops in itertools.product("+-*/", repeat=n)
    ]
    assert sum(map(ARITHMETIC.probability, strings)) == pytest.approx(1)
    assert not any(map(ARITHMETIC.probability, ["", "x+", "xx", "+x", "x+x+x+x+x+x+x"]))
    rng = random.Random(0)
    drawn = Counter("".join(ARITHMETIC.sample(rng)) for _ in range(20_000))
    for string in ("x", "x*x", "x+x-x"):
        assert drawn[string] / 20_000 == pytest.approx(ARITHMETIC.probability(string), abs=0.006)


def test_scenes_bind_distant_words():
    good = "two happy sailors with a lantern are rowing near the harbor while they sing ."
    assert SCENES.probability(good.split()) > 0
    slips = {"are": "is", "they": "she", "harbor": "barn", "sing": "frown", "lantern": "collar", " .": ""}
    for right, wrong in slips.items():
        assert SCENES.probability(good.replace(right, wrong).split()) == 0
    corpus = load_corpus("scenes")
    assert SCENES.judge(corpus.validation.samples)["valid"] == 1
    assert 300 < len(corpus.vocabulary) < 500


def test_the_oracle_equals_a_keras_lstm_and_samples_from_itself():
    oracle = Oracle.random(seed=1, vocabulary_size=100, width=4)
    samples = oracle.sample(4000, seed=0)
    ids = np.array(samples, int)
    lstm = keras.layers.LSTM(4, return_sequences=True)
    lstm.build((None, None, 4))
    order = np.r_[0:8, 12:16, 8:12]  # input, forget, output, cell -> Keras's input, forget, cell, output
    lstm.set_weights([w[..., order] for w in (oracle.input_kernel, oracle.state_kernel, oracle.gate_bias)])
    hidden = lstm(oracle.embedding[np.pad(ids, [(0, 0), (1, 0)])[:, :-1]]).numpy()
    log_p = keras.ops.log_softmax(hidden @ oracle.kernel + oracle.bias).numpy()
    nll = oracle.judge(samples)["oracle_nll"]
    assert nll == pytest.approx(-np.take_along_axis(log_p, ids[..., None], 2).mean(), abs=1e-4)
    assert nll == pytest.approx(-(np.exp(log_p) * log_p).sum(2).mean(), abs=0.02)  # its entropy
    with pytest.raises(ZooError, match="sample 1"):
        oracle.judge([["1", "2"]])


def overlap(corpus):
    return len(
        {*map(tuple, corpus.test.samples)}
        & {*map(tuple, [*corpus.train.samples, *corpus.validation.samples])}
    )


@needs_corpora
def test_coco_has_texygens_split():
    corpus = load_corpus("coco")
    assert (len(corpus.train), len(corpus.validation), len(corpus.test)) == (9500, 500, 10_000)
    assert corpus.shape == TextShape(4650, 37, 1)
    assert overlap(corpus) == 7


@needs_corpora
def test_no_test_poem_is_a_training_poem():
    corpus = load_corpus("poems")
    assert (len(corpus.train), len(corpus.validation), len(corpus.test), overlap(corpus)) == (
        12_156,
        639,
        3198,
        0,
    )
    assert corpus.shape.min_length == corpus.shape.max_length == 24


@pytest.mark.full
@needs_corpora
def test_the_published_oracle_scores_its_own_samples_as_published():
    corpus = load_corpus("oracle")
    assert corpus.judge.judge(corpus.test.samples)["oracle_nll"] == pytest.approx(5.75, abs=0.03)
    assert overlap(corpus) == 0


def test_the_large_labelled_corpora_load_from_small_stand_ins(tmp_path, monkeypatch):
    reviews = {
        "train/pos/1.txt": "Fine<br /><br />film" + " x" * 50,
        "train/neg/1.txt": "Bad",
        "train/neg/2.txt": "Dull",
    }
    with tarfile.open(tmp_path / "aclImdb_v1.tar.gz", "w:gz") as archive:
        for name, text in (
            reviews | {"train/unsup/1.txt": "No", "README": "No", "test/pos/1.txt": "Good"}
        ).items():
            (tmp_path / "review").write_text(text)
            archive.add(tmp_path / "review", f"aclImdb/{name}")
    (tmp_path / "dialogues.txt").write_text("Hi . __eou__ I ’ m glad . __eou__ Go away ! __eou__\n")
    (tmp_path / "dialogues_emotion.txt").write_text("0 4 1 \n")
    for name in ("train.0", "train.1", "test.0", "test.1"):
        (tmp_path / f"sentiment.{name}").write_text(f"in both\nonly in {name}\n")
    monkeypatch.setattr(labelled, "fetch", lambda remote: tmp_path / remote.path.split("/")[1])
    imdb, dialogue = (labelled.LOADERS[name]() for name in ("imdb", "dailydialog"))
    assert (imdb["data"].samples[0][:3], len(imdb["data"].samples[0])) == (("fine", "film", "x"), 40)
    assert (imdb["data"].labels, imdb["test"].samples) == (["positive", "negative", "negative"], [("good",)])
    assert (
        dialogue["data"].sources
        == [("hi", "."), ("i", "'m", "glad", ".")]
        == [("hi", "."), dialogue["data"].samples[0]]
    )
    assert dialogue["data"].labels == ["positive", "negative"]
    for name in ("yelp", "amazon"):
        parts = labelled.LOADERS[name]()
        assert parts["test"].samples == [("only", "in", "test.0"), ("only", "in", "test.1")]
        assert parts["test"].labels == ["negative", "positive"]


@needs_corpora
@pytest.mark.parametrize(
    ("name", "sizes"),
    [
        ("mr", (8530, 2132, 2)),
        ("sst", (7783, 1819, 2)),
        ("sst-short", (2848, 668, 2)),
        ("yelp-amazon", (14_000, 2000, 2)),
        ("emotion", (3605, 1421, 4)),
        ("imdb-small", (1951, 488, 2)),
        ("dailydialog-small", (4828, 4474, 3)),
    ],
)
def test_the_labelled_sets_keep_their_splits(name, sizes):
    corpus = load_corpus(name, keep_unlabelled=True)
    assert (len(corpus.train) + len(corpus.validation), len(corpus.test), corpus.shape.classes) == sizes
    assert not {*itertools.zip_longest(corpus.train.samples, corpus.train.sources)} & {
        *itertools.zip_longest(corpus.test.samples, corpus.test.sources)
    }


@needs_corpora
def test_snli_is_short_distinct_lines_and_the_book_is_in_order(monkeypatch):
    snli, book = load_corpus("snli-small"), load_corpus("book", ordered=True)
    assert (len(snli.train) + len(snli.validation), len(snli.test), snli.shape.max_length) == (
        11_332,
        11_066,
        15,
    )
    assert overlap(snli) == 0
    lines = {name: book.vocabulary.decode(ids) for name, ids in book.arrays(book.train).items()}
    assert (lines["previous"][0], lines["ids"][0][:4]) == ([], ["it", "is", "a", "truth"])
    assert (
        lines["next"][lines["ids"].index(["mr", ".", "bennet", "replied", "that", "he", "had", "not", "."])][
            0
        ]
        == "but"
    )
    assert book.test.samples[-1][-4:] == ["of", "uniting", "them", "."]
    assert (len(book.train) + len(book.validation), len(book.test)) == (5344, 721)
    assert "gutenberg" not in book.vocabulary

    fetch = corpora.fetch  # the development files stand in for the large ones
    monkeypatch.setattr(
        corpora, "fetch", lambda remote: fetch(corpora.REMOTES[remote.path.replace("train", "dev")])
    )
    assert load_corpus("snli").checksum == snli.checksum
