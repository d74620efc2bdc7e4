import gzip

import numpy as np
import pytest
from helpers import python

from zoo import ZooError, load_corpus
from zoo.data import reading
from zoo.data.corpus import Batches
from zoo.data.vocabulary import END, UNKNOWN, TextShape, Vocabulary

CLEAN = "a café opens.\nthe dog's here\nb c\n"


@pytest.fixture
def write(tmp_path):
    def write(content, name="lines.txt"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    ("content", "encoding"),
    [
        ("\ufeff" + CLEAN, "utf-8"),
        (CLEAN.replace("\n", "\r\n"), "utf-8"),
        (CLEAN.replace("\n", "\r"), "utf-8"),
        ("\n\n" + CLEAN.replace("\n", " \t\n\n").rstrip(), "utf-8"),
        (CLEAN.replace("é", "e\u0301"), "utf-8"),
        (CLEAN.encode("utf-16"), "utf-16"),
        (CLEAN.encode("cp1252"), "cp1252"),
        (CLEAN.encode("gbk"), "gbk"),
    ],
)
def test_a_file_as_people_save_it_reads_as_the_clean_one(write, content, encoding):
    assert load_corpus(write(content), encoding=encoding).checksum == load_corpus(write(CLEAN)).checksum


def test_the_locale_does_not_decide_the_encoding(write):
    code = "import sys, zoo; print(zoo.load_corpus(sys.argv[1]).checksum)"
    done = python(
        "-c", code, write(CLEAN), LC_ALL="C", PYTHONUTF8="0", PYTHONCOERCECLOCALE="0", PYTHONHASHSEED="7"
    )
    assert done.stdout.strip() == load_corpus(write(CLEAN)).checksum


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        (" \n\r\n", "is empty"),
        ("just one line\n", "at least 2"),
        (b"fine\ncaf\xe9\n", "line 2: byte 0xe9 is not valid utf-8.*--encoding"),
        (b"ab\x00\x01cd\nef", "binary"),
        (CLEAN.encode("utf-16"), "--encoding utf-16"),
        ("a\n" + "word " * 2000, "line 2: 2,000 tokens.*--max-length"),
        (b"a\rb\rcaf\xe9\r", "lines.txt, line 3"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(write, content, cause):
    with pytest.raises(ZooError, match=cause):
        load_corpus(write(content))


def test_input_past_a_limit_is_refused_where_it_passes_it(write, monkeypatch):
    assert load_corpus(write("a\n" + "b " * 1024)).shape.max_length == 1024
    wide = "".join(" ".join(map(str, range(first, first + 1000))) + "\n" for first in range(0, 201_000, 1000))
    for content, cause in [
        ("a\n" + "b " * 1025, "1,025 tokens"),
        ("a\n" + "b" * 100_001, "line 2: 100,001 characters"),
        (wide + "b " * 1025, "over 200,000 distinct tokens.*--tokenizer"),  # before the last line is reached
    ]:
        with pytest.raises(ZooError, match=cause):
            load_corpus(write(content))
    monkeypatch.setattr(reading, "MAX_BYTES", 1000)
    for path in (write("a\n" * 501), write(gzip.compress(b"a\n" * 501), "lines.txt.gz")):
        with pytest.raises(ZooError, match="GB of text, which is the limit"):
            load_corpus(path)


def test_bad_arguments_are_refused(write, tmp_path):
    for data, options, cause in [
        ("cocoa", {}, "no file cocoa.*coco"),
        (tmp_path, {}, "Cannot read"),
        (write(CLEAN, "a.csv"), {}, "Unknown column 'text'"),
        (write(CLEAN), {"encoding": "utf-9"}, "Unknown encoding"),
        (write(CLEAN), {"tokenizer": "bpe"}, "word, char, smiles"),
        (write(CLEAN), {"max_length": 0}, "from 1 to"),
        ("arithmetic", {"tokenizer": "word"}, "is fixed"),
    ]:
        with pytest.raises(ZooError, match=cause):
            load_corpus(data, **options)


def test_dropped_and_cut_lines_are_reported(write):
    corpus = load_corpus(write("a b c d e\n\n\nf\ng h\n"), max_length=3)
    assert [remark.split(": ", 1)[1] for remark in corpus.remarks] == [
        "blank lines skipped: 2.",
        "lines cut to 3 tokens: 1.",
    ]
    assert corpus.shape == TextShape(2 + 6, 3, 1)


def test_the_vocabulary_is_ordered_by_count_then_spelling():
    vocabulary = Vocabulary.of([["b", "c"], ["c", "a"]])
    assert vocabulary.tokens == ["c", "a", "b"]
    assert vocabulary.encode([["a", "zebra"], list("abcabc")], 3).tolist() == [[3, UNKNOWN, END], [3, 4, 2]]
    assert vocabulary.decode(np.array([[3, END, 4]])) == [["a"]]


def test_no_text_collides_with_a_reserved_id(write):
    corpus = load_corpus(write("<unk> <pad> ` END 0\n</s> <s> ` UNKNOWN 1\n"))
    ids = corpus.arrays(corpus.train)["ids"]
    assert ids.min() > UNKNOWN
    assert corpus.vocabulary.decode(ids) == corpus.train.samples


def test_validation_comes_out_of_the_training_lines(write):
    corpus = load_corpus(write("".join(f"line {n}\n" for n in range(200))))
    train, validation = ({tuple(row) for row in split.samples} for split in (corpus.train, corpus.validation))
    assert (len(train), len(validation), train & validation) == (190, 10, set())
    assert corpus.shape.min_length == corpus.shape.max_length == 2


def test_an_epoch_holds_every_row_and_a_batch_depends_only_on_its_step():
    arrays = {"ids": np.arange(10)[:, None]}
    batches = Batches(arrays, 4, [0])
    epochs = [
        np.concatenate([batches[3 * epoch + at]["ids"] for at in range(3)]).ravel().tolist()
        for epoch in (0, 1)
    ]
    assert set(epochs[0]) == set(epochs[1]) == set(range(10))
    assert epochs[0] != epochs[1]
    assert Batches(arrays, 4, [0])[4]["ids"].ravel().tolist() == epochs[1][4:8]
    assert Batches(arrays, 64, [0])[0]["ids"].shape == (64, 1)


def test_keras_batches_carry_labels_and_sources():
    corpus = load_corpus("scenes")
    dataset = corpus.batches(64)
    batch = next(iter(dataset))
    assert len(dataset) == 149
    sentences, questions = (corpus.vocabulary.decode(batch[name].numpy()) for name in ("ids", "source"))
    for sentence, question, label in zip(sentences, questions, batch["label"].numpy(), strict=True):
        assert corpus.judge.probability(sentence, corpus.labels[label].upper()) > 0
        assert question[3] == sentence[2]
