import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pandas
import pytest
from helpers import counting_lines, counting_table, needs_corpora, needs_hub, python

import zoo

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def examples(page, language="python"):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def commands(page):
    """Those of `zoo` and the recipes. Workers listen on the network, so test_distribution.py runs those."""
    lines = [
        shlex.split(line, comments=True) for block in examples(page, "sh") for line in block.splitlines()
    ]
    ours = [words for words in lines if words[0] == "zoo" or words[1].startswith("recipes/")]
    return [words for words in ours if "multi-worker" not in words]


def run_commands(page):
    for program, verb, *options in commands(page):
        small = {"augment": ["--preset=smoke", "--seeds=1"], "compare": ["-n", 200, "--temperatures=0.8,1"]}
        small |= {"evaluate": ["-n", 200] * ("--samples" not in options)}
        if verb in ("train", "recipe") or program == "python":
            options.append("--preset=smoke")
        if options[0] == "score":
            for sheet in options[2:]:
                pandas.read_csv("ratings.csv", encoding="utf-8-sig").assign(rating=3).to_csv(
                    sheet, index=False
                )
        start = ["-m", "zoo", verb] if program == "zoo" else [ROOT / verb]
        done = python(*start, *options, *small.get(verb, []))
        assert done.returncode == 0, (verb, options, done.stderr[-3000:])


@pytest.fixture
def users_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lines, table = counting_lines(600), pandas.DataFrame(counting_table(200))
    files = dict.fromkeys(["reviews.txt", "held_out.txt", "slogans.txt"], lines)
    files |= {
        "theirs.txt": [f"a man has {line}." for line in lines],
        "mine.smi": ["CCO", "c1ccccc1", "CCCl"] * 20,
    }
    files |= {"scoring.py": ["def brevity(text):", "    return 1 / len(text.split())"]}
    for name, content in files.items():
        Path(name).write_text("\n".join(content) + "\n")
    table.assign(stars=table.label.map({"low": 1, "high": 5})).to_csv("reviews.csv", index=False)
    tickets = {"body": table.text, "topic": table.label.map({"low": "billing", "high": "delivery"})}
    pandas.DataFrame(tickets).to_csv("tickets.csv", index=False)


@pytest.mark.full
@needs_corpora
@needs_hub
@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if commands(page) and page.name != "deployment.md"],
    ids=lambda page: page.name,
)
def test_a_pages_commands_run_in_order_at_toy_size(page, users_files, request):
    if page.name == "evaluation.md":
        shutil.copytree(request.getfixturevalue("seqgan_run").folder, "runs/reviews")
    run_commands(page)


@pytest.mark.full
@pytest.mark.parametrize("page", [*filter(examples, PAGES)], ids=lambda page: page.name)
def test_a_pages_python_examples_run_in_order(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if page.name == "deployment.md":
        run_commands(page)
    for code in examples(page):
        done = python("-c", code)
        assert done.returncode == 0, done.stderr[-3000:]
        assert done.stdout


@pytest.mark.full
@needs_hub
@pytest.mark.skipif(not shutil.which("npm"), reason="Node is not installed")
def test_the_node_example_writes_captions(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (model := zoo.load("leakgan-coco")).export("leakgan.onnx")
    subprocess.run(["npm", "install", "--ignore-scripts", "--prefix=.", "onnxruntime-node"], check=True)
    (code,) = examples(ROOT / "docs/deployment.md", "js")
    lines = subprocess.check_output(["node", "-e", code], text=True).splitlines()
    assert len(set(lines)) == 5
    assert {token for line in lines for token in model.header.tokenizer.split(line)} <= {*model.header.tokens}


def test_every_link_leads_somewhere():
    for page in [*PAGES, *ROOT.glob("exported/*/README.md")]:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
            target = page.parent / path if path else page
            assert target.exists(), f"{page} links to {path}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
                assert anchor in [heading.lower().replace(" ", "-") for heading in headings], (page, anchor)
