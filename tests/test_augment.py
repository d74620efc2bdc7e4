import csv
import json
import random

import pytest
from helpers import python

import zoo
from zoo.evaluation import augmentation

QUICK = {"preset": "smoke", "settings": {"mle_epochs": 25, "mle_rate": 0.03}}
MOODS = {"1": ["=good", "fine", "great", "nice"], "0": ["=bad", "poor", "awful", "dull"]}


@pytest.fixture
def table(tmp_path):
    rng, path = random.Random(0), tmp_path / "reviews.csv"
    labels = ["1"] * 120 + ["0"] * 40
    rows = [[number, " ".join(rng.choices(MOODS[label], k=4)), label] for number, label in enumerate(labels)]
    with path.open("w", newline="") as file:
        csv.writer(file, delimiter=";").writerows([["id", "Text", "Label"], *rows, [160, "two\nlines", ""]])
    return path


@pytest.mark.full
def test_rows_are_added_marked_new_and_inert_and_the_generator_never_sees_held_out_ones(table, monkeypatch):
    seen, tested, trained = [], [], augmentation._trained
    fit = augmentation.train_classifier

    class Watched:
        def __init__(self, *given):
            self.inner = fit(*given)

        def score(self, lines, labels):
            tested.append(set(lines))
            return self.inner.score(lines, labels)

    def watched(family, name, tokenizer, rows, *rest):
        seen.append(set(map(tuple, rows.samples)))
        return trained(family, name, tokenizer, rows, *rest)

    monkeypatch.setattr(augmentation, "_trained", watched)
    monkeypatch.setattr(augmentation, "train_classifier", Watched)
    before, out = table.read_bytes(), table.with_name("more.csv")
    results = zoo.augment(table, out, n=60, balance=True, seeds=2, **QUICK)
    assert table.read_bytes() == before
    assert not any(rows & held_out for rows, held_out in zip(seen, tested[::2], strict=True))
    assert tested[0] == tested[1] != tested[2]
    assert results["with"]["mean"] > 0.9
    assert results["seeds"][0]["copies"] > 0

    header, *rows = csv.reader(out.open(encoding="utf-8-sig", newline=""), delimiter=";")
    real, new = rows[:161], rows[161:]
    assert (header, real[160]) == (["id", "Text", "Label", "generated"], ["160", "two\nlines", "", "False"])
    assert len(new) == results["generated"] > 50
    assert {(id_, label, mark) for id_, _, label, mark in new} == {("", "0", "True")}
    texts = [row[1].replace(" ", "") for row in new]
    assert len({*texts} - {row[1].replace(" ", "") for row in real}) == len(new)
    assert any(text.startswith("'=") for text in texts)
    assert not any(row[1].startswith("=") for row in rows)


def test_labels_follow_the_table_or_even_it_out():
    labels = ["a"] * 6 + ["b"] * 3
    assert sorted(augmentation._labels_wanted(labels, 6, balance=False)) == [*"aaaabb"]
    assert sorted(augmentation._labels_wanted(labels, 5, balance=True)) == [*"abbbb"]


@pytest.mark.parametrize(
    ("out", "options", "cause"),
    [
        ("reviews.csv", {}, "already exists"),
        ("more.xlsx", {}, "must end in"),
        ("more.csv", {"family": "seqgan"}, "These do: mle, agnl, sentigan, csgan, ctgan, catgan, fagan"),
        ("more.csv", {"label_column": "stars"}, "id, Text, Label"),
        ("more.csv", {"seeds": 0}, "one seed or more"),
    ],
)
def test_a_bad_request_is_refused_before_training(table, out, options, cause):
    with pytest.raises(zoo.ZooError, match=cause):
        zoo.augment(table, table.with_name(out), **options)
    assert [*table.parent.iterdir()] == [table]


@pytest.mark.full
def test_the_command_writes_json_lines_with_a_family_that_reads_rows(table):
    out = table.with_name("more.jsonl")
    done = python(
        "-m",
        "zoo",
        "augment",
        table,
        "--out",
        out,
        "--family",
        "fagan",
        "--preset",
        "smoke",
        "--seeds",
        1,
        "-n",
        20,
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.split()[:3] == ["without", "with", "gain"]
    assert "rows with no label skipped: 1" in done.stderr
    assert [json.loads(line)["generated"] for line in out.read_text().splitlines()] == [False] * 161 + [
        True
    ] * 20
