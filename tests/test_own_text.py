"""Awkward files, from the user's disk to the exported model's samples."""

import os
from pathlib import Path

import pytest
from helpers import needs_corpora, python

import zoo

MIXED = ["秦川雄帝宅，函谷壮皇居。", "مرحبا بالعالم، كيف حالك؟", "so good 👩‍🎨 🇫🇷", "<s> <unk> ` END </s>"]
ASCII = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}


@pytest.mark.full
@pytest.mark.parametrize(
    ("lines", "encoding", "options"),
    [
        (MIXED, "utf-8-sig", []),
        (["aB 9!", "Ab 9?", "é\x85É"], "latin-1", ["--encoding=latin-1", "--tokenizer=char"]),
    ],
)
def test_a_model_learns_its_few_lines_and_writes_them_as_they_were(lines, encoding, options, tmp_path):
    (tmp_path / "mine.txt").write_bytes("\r\n".join(lines * 10).encode(encoding))
    settings = ["--set=mle_epochs=150", "--set=mle_rate=0.03", "--preset=smoke", "--out", tmp_path / "run"]
    done = python("-m", "zoo", "train", "mle", "--data", tmp_path / "mine.txt", *settings, *options, **ASCII)
    assert done.returncode == 0, done.stderr[-3000:]
    written = python("-m", "zoo", "generate", tmp_path / "run/model.onnx", "-n", 200, "--top-p=0.95", **ASCII)
    assert set(written.stdout.split("\n")[:-1]) == set(lines)


@needs_corpora
def test_awkward_real_files_are_read_or_say_which_option_they_need():
    def found(pattern):
        return min(Path(os.environ["ZOO_DATA"]).glob(pattern))

    with pytest.raises(zoo.ZooError, match="--encoding"):
        zoo.load_corpus(reviews := found("mr/*.pos"))
    with pytest.raises(zoo.ZooError, match="--text-column column2"):
        zoo.load_corpus(news := found("ag_news/*.csv"))
    corpora = [
        zoo.load_corpus(reviews, encoding="latin-1"),
        zoo.load_corpus(news, text_column="column2", label_column="column1"),
    ]
    assert [len(each.train) + len(each.validation) for each in corpora] == [5331, 7600]
    assert sorted(corpora[1].labels) == list("1234")
    assert not {"\ufeff", "\r"} & {*"".join(zoo.load_corpus(found("book/*.txt")).vocabulary.tokens)}
