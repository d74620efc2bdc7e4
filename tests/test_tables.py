"""Tables as people save them."""

import gzip
import json

import pandas
import pytest

import zoo
from zoo.data.corpus import Corpus, Split
from zoo.data.tables import read_table, table_of, write_table
from zoo.data.tokenizers import WORD

ROWS = [
    ('Good, "really" good', "yes"),
    ("two\nlines; café", "no"),
    ("plain", "yes"),
    ("more", "no"),
    ("last", "yes"),
]
CLEAN = 'text,label\n"Good, ""really"" good",yes\n"two\nlines; café",no\nplain,yes\nmore,no\nlast,yes\n'
SEMICOLONS = 'id;Label;TEXT\n1;yes;"Good, ""really"" good"\n2;no;"two\nlines; café"\n'
SEMICOLONS += "3;yes;plain\n4;no;more\n5;yes;last\n"
TABS = 'text\tlabel\nGood, "really" good\tyes\ntwo lines; café\tno\nplain\tyes\nmore\tno\nlast\tyes'
JSON_LINES = "".join(json.dumps({"label": label, "text": text}) + "\n" for text, label in ROWS)


@pytest.fixture
def load(tmp_path):
    def saved_and_loaded(content, name="a.csv", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return zoo.load_corpus(tmp_path / name, **{"label_column": "label"} | options)

    return saved_and_loaded


def rows_of(corpus):
    splits = (corpus.train, corpus.validation)
    return sorted(
        (WORD.join(tokens), label)
        for part in splits
        for tokens, label in zip(part.samples, part.labels, strict=True)
    )


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (CLEAN, "a.csv"),
        ("\ufeff" + CLEAN.replace("\n", "\r\n"), "A.CSV"),
        (CLEAN.replace("\n", "\r"), "a.csv"),
        ("Text\n,\n" + CLEAN.replace("plain", "\n,\nplain") + "\n\n", "a.csv"),
        (
            CLEAN.replace("text,label", " Text , LABEL ")
            .replace("more,no", "more , NO")
            .replace("last,yes", "last, Yes"),
            "a.csv",
        ),
        ("sep=;\n" + SEMICOLONS, "a.csv"),
        (TABS, "a.tsv"),
        (TABS, "a.txt"),
        (CLEAN.replace(",l", "\tl").replace(",y", "\ty").replace(",n", "\tn").replace("\n", "\r\n"), "a.tsv"),
        (CLEAN.replace("plain", "text,label\nplain"), "a.csv"),
        (gzip.compress(CLEAN.encode()), "a.csv.gz"),
        ("\ufeff" + JSON_LINES.replace("\n", "\r\n\r\n"), "a.jsonl"),
        (gzip.compress(JSON_LINES.encode()), "a.jsonl.gz"),
    ],
    ids=lambda value: value if len(value) < 12 else "",
)
def test_a_table_as_people_save_it_reads_as_the_clean_one(load, content, name):
    assert rows_of(load(content, name)) == sorted((text.replace("\n", " "), label) for text, label in ROWS)


def test_python_data_reads_as_the_file(load):
    frame = pandas.DataFrame(ROWS, columns=["Review", "label"], index=[5, 3, 9, 1, 1])
    for data in (frame, frame.to_dict("list"), frame.reset_index().to_dict(), frame.to_dict("records")):
        assert (
            zoo.load_corpus(data, text_column="review", label_column="label").checksum == load(CLEAN).checksum
        )
    for texts in (frame["Review"], frame["Review"].tolist()):
        assert zoo.load_corpus(texts).checksum == load(CLEAN, label_column=None).checksum


def test_gaps_in_a_frame_are_empty_and_leave_numbers_whole(load):
    frame = pandas.DataFrame({"text": ["a", None, "c", "d", "e"], "stars": [1, 5, None, 5, 5]})
    for data in (frame, frame.convert_dtypes()):
        assert rows_of(zoo.load_corpus(data, label_column="stars")) == [("a", "1"), ("d", "5"), ("e", "5")]
    assert rows_of(load(frame.to_csv(), label_column="stars")) == [("a", "1"), ("d", "5"), ("e", "5")]


def test_quotation_marks_in_an_unquoted_tsv_do_not_swallow_rows(load):
    assert len(rows_of(load('Title\ntext\tlabel\n"So\ta\nfar\ta\ngood"\ta\n', "a.tsv"))) == 3


def test_what_is_skipped_cut_or_merged_is_counted(load):
    table = "text,label,ask\na b c,x,q\n,,\n,x,q\na,,q\nb,X,q r s\nc,x,\nd,x,q\n"
    corpus = load(table, source_column="ask", max_length=2)
    assert [remark.split(": ", 1)[1] for remark in corpus.remarks] == [
        "empty rows skipped: 1.",
        "rows with no text or no source skipped: 2.",
        "cells cut to 2 tokens: 2.",
        "labels given their commonest spelling: 1.",
        "rows with no label skipped: 1.",
    ]
    assert rows_of(corpus) == [("a b", "x"), ("b", "x"), ("d", "x")]
    kept = load(table, keep_unlabelled=True)
    assert sorted(kept.arrays(kept.train)["label"])[:2] == [-1, 0]


@pytest.mark.parametrize(
    ("content", "name", "options", "cause"),
    [
        (CLEAN, "a.csv", {"label_column": "lable"}, "Did you mean 'label'.*text, label"),
        ("A title\n" + SEMICOLONS, "a.csv", {"text_column": "body", "label_column": None}, "id, Label, TEXT"),
        (CLEAN, "a.csv", {"label_column": "Text"}, "different columns"),
        ("text,label,Text\na,b,c\n", "a.csv", {}, "two columns"),
        (CLEAN + "stray, comma,yes\n", "a.csv", {}, "row 7 has more cells"),
        (CLEAN + '"open,yes\nnext,no\n', "a.csv", {}, "row 7: a quotation"),
        (CLEAN + "word " * 2000 + ",no\n", "a.csv", {}, "row 7: 2,000 tokens"),
        ("body,kind\nhi,voice\nho,text\nha,mail\n", "a.csv", {"label_column": None}, "body, kind"),
        ("text,label,note\na,x,\nb, c,x,\nd,x,\n", "a.csv", {}, "row 3 has more cells"),
        ('text\na\n"b\nc\n', "a.csv", {"label_column": None}, "row 3: a quotation"),
        ("text,label\n", "a.csv", {}, "no rows"),
        ("", "a.csv", {}, "is empty"),
        ("text,label\n" + "".join(f"a,{n}\n" for n in range(50)), "a.csv", {}, "label of its own"),
        ("text,label\n" + "".join(f"a,{n // 2}\n" for n in range(2002)), "a.csv", {}, "1,001 labels"),
        (JSON_LINES + "{oops\n", "a.jsonl", {}, "line 6: this is not JSON"),
        (JSON_LINES + '{"text": ["a"]}\n', "a.jsonl", {}, "row 6: text must be one value"),
        (gzip.compress(CLEAN.encode())[:-9], "a.csv.gz", {}, "whole gzip"),
        (CLEAN.encode("cp1252"), "a.csv", {}, "--encoding"),
        (b"PK", "a.xlsx", {}, "Save it as"),
    ],
    ids=lambda value: "",
)
def test_a_bad_table_is_refused_with_its_cause(load, content, name, options, cause):
    with pytest.raises(zoo.ZooError, match=cause):
        load(content, name, **options)


def test_a_rare_label_is_never_only_in_validation():
    for place in range(40):
        corpus = Corpus.of(
            "a", WORD, Split([["a"]] * 40, ["rare" if row == place else "common" for row in range(40)])
        )
        assert (corpus.labels, len(corpus.validation)) == (["common", "rare"], 2)


@pytest.mark.parametrize("name", ["a.csv", "a.tsv.gz"])
def test_a_written_table_holds_no_formula_and_keeps_its_numbers(tmp_path, name):
    write_table(tmp_path / name, ["=a", "b"], [[" =1+1", "-2.5"], ["@x\ny", "-2+3"]])
    table = read_table(tmp_path / name, ["b"])
    assert list(table.rows.values()) == [[" =1+1", "-2.5"], ["@x\ny", "-2+3"]]
    opened = pandas.read_csv(tmp_path / name, sep=table.separator, header=None, dtype=str)
    assert opened.to_numpy().tolist() == [["'=a", "b"], ["' =1+1", "-2.5"], ["'@x\ny", "'-2+3"]]


def test_a_frames_own_values_are_written_as_json(tmp_path):
    frame = pandas.DataFrame(
        {"n": pandas.array([1, None], "Int64"), "day": pandas.to_datetime(["2020-01-02", None])}
    )
    table = table_of(frame)
    write_table(tmp_path / "a.jsonl", table.header, list(table.rows.values()))
    written = [*map(json.loads, (tmp_path / "a.jsonl").read_text().splitlines())]
    assert written == [{"n": 1, "day": "2020-01-02 00:00:00"}, {"n": None, "day": None}]


def test_a_column_that_a_family_cannot_use_or_lacks_is_named():
    data = {"text": ["a", "b", "c"], "label": ["x"] * 3}
    with pytest.raises(zoo.ZooError, match=r"seqgan reads no label column\. These do: mle, agnl, sentigan"):
        zoo.train("seqgan", data, label_column="label")
    for family, column in {"csgan": "label", "dialogue-gan": "source"}.items():
        with pytest.raises(zoo.ZooError, match=f"--{column}-column"):
            zoo.train(family, data)


def test_a_table_with_no_header_is_read_by_place_and_loses_no_row(load):
    bare = CLEAN.partition("\n")[2]
    with pytest.raises(zoo.ZooError, match=r"has no header.*--text-column column2"):
        load(bare)
    by_place = {"text_column": "column1", "label_column": "Column2"}
    for content in (bare, "Column1,Column2\n" + bare):
        assert rows_of(load(content, **by_place)) == rows_of(load(CLEAN))
    tabs = load("good, cheap, fast\tyes\nbad, dear, slow\tno\n" * 3, "a.tsv", **by_place)
    assert set(rows_of(tabs)) == {("good, cheap, fast", "yes"), ("bad, dear, slow", "no")}
    with pytest.raises(zoo.ZooError, match="Choose from: column1, column2"):
        load(bare, text_column="column3", label_column="column2")


def test_rows_above_the_header_are_counted(load):
    (remark,) = load("a\nb\ntext\nc\nd\n", label_column=None).remarks
    assert remark.endswith("rows above the header skipped: 2.")


@pytest.mark.parametrize(("content", "name"), [(SEMICOLONS, "a.csv"), (JSON_LINES, "a.jsonl")])
def test_a_table_of_samples_scores_as_its_lines_do(content, name, tmp_path):
    (tmp_path / name).write_text(content, encoding="utf-8")
    texts, labels = zip(*ROWS, strict=True)
    options = {
        "training": tmp_path / name,
        "label_column": "label",
        "metrics": ["self_bleu", "label_accuracy"],
    }
    scores = zoo.evaluate_samples(tmp_path / name, **options)
    assert scores == zoo.evaluate_samples(texts, labels=labels, **options)
    assert "label_accuracy" in scores


def test_empty_rows_among_samples_are_counted(tmp_path):
    (tmp_path / "a.csv").write_text('text\none\n""\n\ntwo\n')
    assert (
        zoo.evaluate_samples(tmp_path / "a.csv", metrics=["unique"])["protocol"]["blank_lines_skipped"] == 2
    )
