import json
import os
import subprocess
import sys

import pytest
from helpers import python

from zoo.cli.main import main
from zoo.data.scenes import draw_scenes
from zoo.families.registry import FAMILIES


@pytest.fixture
def zoo(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main(list(map(str, arguments)))
        return stop.value.code, *capsys.readouterr()

    return run


def test_list_names_everything(zoo):
    listed = json.loads(zoo("list", "--json")[1])
    assert [row["name"] for row in listed["families"]] == list(FAMILIES)
    assert "leakgan_coco" in listed["recipes"]
    assert "scenes" in listed["datasets"]
    assert "leakgan-coco" in [row["name"] for row in listed["pretrained"]]
    assert "leakgan-coco" in zoo("list")[1]


def test_generate_prints_samples_and_nothing_else(zoo, seqgan_run):
    expected = seqgan_run.model.generate(4, seed=2, prompt="two", temperature=0.8, top_k=3, top_p=0.99)
    options = ["-n4", "--seed=2", "--prompt=two", "--temperature=0.8", "--top-k=3", "--top-p=0.99"]
    assert zoo("generate", seqgan_run.folder, *options) == (0, "\n".join(expected) + "\n", "")
    assert json.loads(zoo("generate", seqgan_run.folder / "model.onnx", *options, "--json")[1]) == expected


def test_a_model_and_its_samples_get_the_same_scores(zoo, seqgan_run, counting_file):
    common = ["--reference", counting_file, "--json"]
    of_model = json.loads(zoo("evaluate", seqgan_run.folder, "-n", 200, *common)[1])
    of_file = json.loads(zoo("evaluate", "--samples", seqgan_run.folder / "samples.txt", *common)[1])
    assert {
        "bleu_2",
        "bleu_5",
        "self_bleu_2",
        "self_bleu_5",
        "unique",
        "copied",
        "protocol",
    } <= of_file.keys()
    assert of_model.keys() - of_file.keys() == {"nll", "perplexity"}
    assert all(of_model[name] == value for name, value in of_file.items() if name != "protocol")
    assert "self_bleu_5" in zoo("evaluate", "--samples", counting_file)[1]


def test_export_writes_a_file_that_generates(zoo, seqgan_run):
    assert zoo("export", seqgan_run.folder, "--format", "onnx", "--out", "new/m.onnx")[:2] == (
        0,
        "new/m.onnx\n",
    )
    assert zoo("generate", "new/m.onnx", "--seed", 0)[1].splitlines() == seqgan_run.model.generate(10, seed=0)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("train seqgn", "Did you mean 'seqgan'"),
        ("train mle --data nowhere.txt", "no file nowhere.txt"),
        ("train mle --preset tiny", "paper, compact, smoke"),
        ("train mle --set hiden=3", "Did you mean 'hidden'"),
        ("train mle --set hidden", "KEY=VALUE"),
        ("train mle --seed -1", "seed"),
        ("train mle --init nothing", "no model at nothing"),
        ("train mle --colour red", "--colour"),
        ("recipe leakgan_koko", "Did you mean 'leakgan_coco'"),
        ("generate leakgan", "leakgan-coco"),
        ("generate . -n 1", "no finished model"),
        ("generate RUN --temperature -1", "temperature"),
        ("generate RUN --prompt zebra", "'zebra'"),
        ("generate RUN/saved_model", "SavedModel"),
        ("generate RUN/log.jsonl", "damaged"),
        ("interpolate RUN one two", "no latent space"),
        ("train mle --score-column stars", "These do: fcgan"),
        ("evaluate", "MODEL or --samples"),
        ("evaluate RUN --metrics bleu", "--reference"),
        ("evaluate RUN --reference arithmetic", "split by char"),
        ("export RUN/model.onnx --out copy.onnx", "cannot be exported"),
        ("export RUN --out RUN/samples.txt/m.onnx", "samples.txt"),
    ],
)
def test_a_mistake_gets_one_line_and_status_2(zoo, seqgan_run, tmp_path, command, cause):
    status, out, error = zoo(*(word.replace("RUN", str(seqgan_run.folder)) for word in command.split()))
    assert (status, out, error.count("\n")) == (2, "", 1)
    assert cause in error
    assert not list(tmp_path.iterdir())


def test_the_light_commands_need_no_tensorflow(seqgan_run, tmp_path):
    (tmp_path / "scenes.txt").write_text("\n".join(map(" ".join, draw_scenes(50, seed=9).samples)))
    code = "import sys; sys.modules['tensorflow'] = sys.modules['keras'] = None; import zoo.__main__"
    for arguments in (
        ["--help"],
        ["list"],
        ["evaluate", "--samples", tmp_path / "scenes.txt", "--reference", "scenes"],
        ["generate", seqgan_run.folder / "model.onnx"],
    ):
        done = python("-c", code, *arguments)
        assert (done.returncode, done.stderr) == (0, "")


def test_a_closed_pipe_ends_quietly(seqgan_run):
    command = [sys.executable, "-m", "zoo", "generate", seqgan_run.folder / "model.onnx", "-n", "1000000"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline()
        process.stdout.close()
        assert process.stderr.read() == b""


def test_a_pipe_that_nobody_reads_ends_a_short_command_quietly():
    read, write = os.pipe()
    os.close(read)
    command = [
        sys.executable,
        "-m",
        "zoo",
        "evaluate",
        "--samples",
        __file__,
        "--metrics",
        "unique",
        "--json",
    ]
    done = subprocess.run(
        command, stdout=write, stderr=subprocess.PIPE, env=os.environ | {"PYTHONUNBUFFERED": ""}, check=False
    )
    os.close(write)
    assert (done.returncode, b"Error" in done.stderr) == (1, False)
