import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from helpers import needs_hub, python

import zoo

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def examples(page, language="python"):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


@pytest.mark.full
@pytest.mark.parametrize("page", [*filter(examples, PAGES)], ids=lambda page: page.name)
def test_a_pages_python_examples_run_in_order(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if page.name == "deployment.md":
        for command in examples(page, "sh")[0].splitlines():
            assert python("-m", *shlex.split(command)).returncode == 0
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
