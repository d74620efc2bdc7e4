import json
import shutil
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import counting_lines, python, scramble, tiny

import zoo
from zoo.data.scenes import draw_scenes
from zoo.data.tokenizers import WORD
from zoo.evaluation.report import COLUMNS, check_destination
from zoo.evaluation.sweep import Point, gap_to_curve
from zoo.metrics.trial import Reference, Trial

ATTACK = "one two <script>document.title = 'ran'</script> <img src=x> & $\\frac$"
NAME = "<i>$x^$ _theirs.txt"


def fixed(self_bleu, bleu, wobble=(0, 0)):
    scores = {"self_bleu_5": self_bleu, "bleu_5": bleu}
    return SimpleNamespace(
        scores=scores, replicates={name: scores[name] + np.array(wobble) for name in scores}
    )


def test_the_gap_is_measured_from_the_straight_line_between_two_points():
    curve = [fixed(0.8, 0.35), fixed(0.4, 0.2), fixed(0.6, 0.3)]
    assert gap_to_curve(fixed(0.45, 0.24), curve)[0] == pytest.approx(0.24 - 0.225)
    assert gap_to_curve(fixed(0.3, 0.24), curve) is None
    # Both scores move by 0.02 and the slope is a half, so the gap moves by 0.01.
    gap, interval = gap_to_curve(fixed(0.5, 0.25, (-0.02, 0.02)), curve)
    assert (gap, *interval) == pytest.approx((0, -1.96 * 0.01 * 2**0.5, 1.96 * 0.01 * 2**0.5))


def test_intervals_match_the_spread_of_fresh_draws():
    reference = Reference(WORD, "test", draw_scenes(300, seed=0).samples)
    points = [
        Point(Trial(reference, list(map(" ".join, draw_scenes(300, seed).samples)))) for seed in range(1, 41)
    ]
    for name in ("bleu_5", "self_bleu_5", "harmonic_bleu_5"):
        margin = np.mean([np.ptp(point.intervals()[name]) / 2 for point in points[:3]])
        assert 0.75 < margin / (1.96 * np.std([point.scores[name] for point in points], ddof=1)) < 1.5


@pytest.fixture(scope="module")
def compared(seqgan_run, counting, counting_file, tmp_path_factory):
    folder = tmp_path_factory.mktemp("compared")
    (folder / NAME).write_text("\n".join([ATTACK, *counting_lines(149)]))
    (folder / "held_out.txt").write_text("\n".join(counting_lines(500)[400:]))
    leakgan = tiny("leakgan", counting.shape)
    scramble(leakgan.generator)
    models = [seqgan_run.folder, zoo.TextGenerator.of(leakgan, counting), folder / NAME]
    results = zoo.compare(
        models,
        folder / "report.html",
        reference=folder / "held_out.txt",
        training=counting_file,
        baseline=seqgan_run.folder / "before.npz",
        temperatures=[0.3, 3],
    )
    return SimpleNamespace(folder=folder, results=results, entries={e["name"]: e for e in results["entries"]})


def test_the_numbers_are_those_of_evaluate_at_the_shortest_files_count(compared, seqgan_run):
    entry = compared.entries["seqgan"]
    assert [point["temperature"] for point in entry["curve"]] == [0.3, 1, 3]
    direct = zoo.evaluate(seqgan_run.model, compared.folder / "held_out.txt", n=150, temperature=3)
    assert entry["curve"][2]["bleu_5"] == direct["bleu_5"]
    assert entry["curve"][0]["self_bleu_5"] > entry["curve"][2]["self_bleu_5"]
    base = sorted(
        (point["self_bleu_5"], point["bleu_5"]) for point in compared.entries["before.npz"]["curve"]
    )
    on_the_curve = np.interp(entry["scores"]["self_bleu_5"], *zip(*base, strict=True))
    assert entry["scores"]["gap"] == pytest.approx(entry["scores"]["bleu_5"] - on_the_curve)
    assert entry["intervals"].keys() >= COLUMNS.keys() - {"temperature"}
    assert {line["phase"] for line in entry["log"]} == {"mle", "discriminator", "adversarial"}
    assert "curve" not in compared.entries[NAME]
    assert compared.entries["Held-out text"]["samples"] == []
    assert json.loads((compared.folder / "report.json").read_bytes()) == compared.results
    assert (compared.folder / "report.pdf").read_bytes().startswith(b"%PDF")
    assert str(compared.folder) not in (compared.folder / "report.html").read_text(encoding="utf-8")


def test_the_feature_trace_starts_from_one_place(compared):
    trace = compared.entries["leakgan"]["feature_trace"]
    assert all(path[0] == pytest.approx(trace["mean_path"][0], abs=0.002) for path in trace["paths"])
    assert trace["distances"][-1] < trace["distances"][0]
    assert "feature_trace" not in compared.entries["seqgan"]


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on PATH")
def test_the_page_in_a_browser(compared):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page, requests, faults = browser.new_context(offline=True).new_page(), [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", faults.append)
        page.goto((compared.folder / "report.html").as_uri())
        assert (len(requests), faults) == (1, [])
        assert ATTACK in page.locator("#samples td").all_inner_texts()
        assert page.title() != "ran"
        assert page.locator("script").count() == 1
        assert page.locator("i, img").count() == 0
        assert NAME in page.locator("#curves").text_content()
        assert page.locator(".training svg").count() == page.locator(".trace svg").count() == 1
        marked = [s["text"] for e in compared.entries.values() for s in e["samples"] if s["copied"]]
        assert sorted(page.locator("#samples mark").all_inner_texts()) == sorted(marked) != []
        for descending in (True, False):
            page.get_by_role("button", name="Self-BLEU-5").click()
            shown = [
                float(text.split()[0]) for text in page.locator("#scores td:nth-child(6)").all_inner_texts()
            ]
            assert shown == sorted(shown, reverse=descending)
            assert len(set(shown)) > 2
        browser.close()


def test_a_comparison_replaces_only_an_earlier_one(compared, tmp_path):
    check_destination(compared.folder / "report.html")
    (tmp_path / "report.json").write_text("mine")
    with pytest.raises(zoo.ZooError, match=r"report\.json exists"):
        zoo.compare(["mle-coco"], tmp_path / "report.html")


def test_what_cannot_be_compared_is_refused(seqgan_run, tmp_path):
    (tmp_path / "few.txt").write_text("x+x\n" * 50)
    onnx = seqgan_run.folder / "model.onnx"
    with pytest.raises(zoo.ZooError, match="--reference"):
        zoo.compare([onnx])
    with pytest.raises(zoo.ZooError, match="split text differently"):
        zoo.compare([onnx], reference="arithmetic", tokenizer="char")
    with pytest.raises(zoo.ZooError, match="at least 100 samples"):
        zoo.compare([tmp_path / "few.txt"], reference="arithmetic")


def test_the_command_compares_files_alone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.txt").write_text("\n".join(map(" ".join, draw_scenes(120, seed=3).samples)))
    done = python("-m", "zoo", "compare", "a.txt", "--reference", "scenes")
    assert done.returncode == 0, done.stderr
    assert "no MLE curve" in done.stderr
    assert [line.split()[0] for line in done.stdout.splitlines()[1:4]] == ["a.txt", "Training", "Held-out"]
    assert (tmp_path / "report.html").exists()


def test_tables_compare_as_their_named_column(tmp_path):
    for name, seed in [("theirs", 3), ("real", 4)]:
        lines = [" ".join(sample) for sample in draw_scenes(120, seed=seed).samples]
        (tmp_path / f"{name}.txt").write_text("\n".join(lines))
        (tmp_path / f"{name}.csv").write_text("".join(f"7;{line}\n" for line in lines))
    plain, tables = (
        zoo.compare([tmp_path / f"theirs.{kind}"], reference=tmp_path / f"real.{kind}", **options)["entries"]
        for kind, options in [("txt", {}), ("csv", {"text_column": "column2"})]
    )
    assert tables[0]["scores"] == plain[0]["scores"]
    with pytest.raises(zoo.ZooError, match="no file here is CSV"):
        zoo.compare([tmp_path / "theirs.txt"], reference=tmp_path / "real.txt", text_column="column2")
