import csv
import json
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import python

import zoo

FORMULAS = ["=1+1", "+cmd", "-2 apples", "@sum(a1)", "1/2", "0012", "café, bar; =a1"]


@pytest.fixture
def sheet(tmp_path):
    (tmp_path / "ours.txt").write_text("\n".join(f"A DOG , number {n} ." for n in range(400)))
    (tmp_path / "real.txt").write_text(
        "\n".join(f"a café, number {n}." for n in range(400)), encoding="utf-8"
    )
    key = zoo.rating_sheet(
        [tmp_path / "ours.txt"], tmp_path / "s.csv", reference=tmp_path / "real.txt", n=400
    )
    return SimpleNamespace(key=key, rows=rows_of(tmp_path / "s.csv"), folder=tmp_path)


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def filled(
    sheet, rate, name="filled.csv", header=("text", "rating", "id"), above="", encoding="utf-8", **dialect
):
    path = sheet.folder / name
    with path.open("w", encoding=encoding, newline="") as file:
        file.write(above)
        csv.writer(file, **dialect).writerows(
            [header, *([text, rate(text), id_] for text, _, id_ in sheet.rows[1:])]
        )
    return path


def two_or_four(text):
    return 5 if "café" in text else 2 + 2 * (int(text[:-1].split()[-1]) % 2)


def test_a_table_gives_the_sheet_of_its_named_column(sheet):
    table, real = sheet.folder / "ours.csv", sheet.folder / "real.txt"
    table.write_text("id;said\n" + "".join(f"{n};A DOG , number {n} .\n" for n in range(400)))
    zoo.rating_sheet([table], sheet.folder / "t.csv", reference=real, n=400, text_column="said")
    assert sorted(row[0] for row in rows_of(sheet.folder / "t.csv")) == sorted(row[0] for row in sheet.rows)


def test_the_sheet_is_shuffled_and_does_not_give_away_its_writers(sheet):
    texts = [text for text, _, _ in sheet.rows[1:]]
    assert 150 < sum("dog" in text for text in texts[:400]) < 250
    assert "a dog, number 7." in texts
    assert "ours" not in str(sheet.rows)
    writers = json.loads(sheet.key.read_bytes())["writers"]
    assert all((writers[id_] == "ours.txt") == ("dog" in text) for text, _, id_ in sheet.rows[1:])


def test_scores_have_the_textbook_interval_and_raters_who_disagree_widen_it(sheet):
    one = filled(sheet, two_or_four)
    scores = zoo.score_ratings(sheet.key, [one])["scores"]
    assert scores["Real text"] == {"mean": 5, "interval": [5, 5], "ratings": 400}
    assert scores["ours.txt"]["mean"] == 3
    assert scores["ours.txt"]["interval"] == pytest.approx([3 - 1.96 / 20, 3 + 1.96 / 20], abs=0.012)
    both = zoo.score_ratings(sheet.key, [one, filled(sheet, lambda _: 1, "harsh.csv")])["scores"]["ours.txt"]
    assert both["mean"] == 2
    assert np.ptp(both["interval"]) > 1.5


@pytest.mark.parametrize(
    "saved",
    [
        {"delimiter": ";", "encoding": "cp1252"},
        {"delimiter": "\t", "lineterminator": "\n"},
        {"encoding": "utf-8-sig", "header": ("Text", " Rating", "ID")},
        {"above": "My ratings,,\r\n,,\r\n\r\n"},
    ],
)
def test_a_sheet_scores_the_same_however_it_was_saved(sheet, saved):
    clean = zoo.score_ratings(sheet.key, [filled(sheet, two_or_four)])
    sheet.rows[1:] = sheet.rows[:0:-1]
    path = filled(sheet, lambda text: f"{two_or_four(text)},0", **saved)
    assert zoo.score_ratings(sheet.key, [path]) == clean


@pytest.mark.parametrize(
    ("rating", "cause"),
    [("7", "row 2.*not '7'"), ("good", "not 'good'"), ("nan", "not 'nan'"), ("", "no ratings")],
)
def test_a_bad_rating_is_named(sheet, rating, cause):
    with pytest.raises(zoo.ZooError, match=cause):
        zoo.score_ratings(sheet.key, [filled(sheet, lambda _: rating)])


def test_another_sheets_key_is_refused_and_no_sheet_is_overwritten(sheet):
    arguments = {"models": [sheet.folder / "ours.txt"], "reference": sheet.folder / "real.txt", "seed": 1}
    with pytest.raises(zoo.ZooError, match="already exists"):
        zoo.rating_sheet(out=sheet.folder / "s.csv", **arguments)
    other = zoo.rating_sheet(out=sheet.folder / "other.csv", **arguments)
    with pytest.raises(zoo.ZooError, match="another sheet"):
        zoo.score_ratings(other, [filled(sheet, two_or_four)])


def test_the_commands_keep_formulas_as_text(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "f.txt").write_text("\n".join(FORMULAS), encoding="utf-8")
    options = ["--reference", "f.txt", "--tokenizer", "char", "-n", len(FORMULAS)]
    assert python("-m", "zoo", "ratings", "sheet", "f.txt", *options).stdout == "ratings.csv\n"
    sheet = SimpleNamespace(rows=rows_of(tmp_path / "ratings.csv"), folder=tmp_path)
    assert {row[0] for row in sheet.rows[1:]} == {*(f"'{text}" for text in FORMULAS[:-1]), FORMULAS[-1]}
    done = python("-m", "zoo", "ratings", "score", "ratings.key.json", filled(sheet, lambda _: 4))
    assert done.stdout.splitlines()[2].split() == ["f.txt", "4.000", "4.000", "4.000", "7"]
