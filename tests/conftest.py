import gc
import math
import os
import time

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its threads spin while another worker has the cores
if int(os.environ.get("HF_HUB_ETAG_TIMEOUT") or 0) > 86_400:  # past 2**31 ms, httpcore2 cannot connect
    os.environ["HF_HUB_ETAG_TIMEOUT"] = "86400"

os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each new process would compile TensorFlow's source again
# Tiny models spend their time compiling, and these halve it. `stock_compiler` runs without them.
os.environ.setdefault(
    "XLA_FLAGS",
    "--xla_backend_optimization_level=1 --xla_llvm_disable_expensive_passes=true "
    "--xla_backend_extra_options=xla_cpu_disable_new_fusion_emitters",
)

import pytest
from helpers import counting_lines, counting_table, needs_table

import zoo
from zoo.families.registry import FAMILIES

gc.set_threshold(100_000)  # as the command does: graphs are millions of lasting objects


def pytest_addoption(parser):
    parser.addoption(
        "--part", default="1/1", metavar="I/N", help="run the I-th of N equal parts of the tests"
    )
    parser.addoption(
        "--until", type=float, default=math.inf, help="skip what would start after this Unix time"
    )


def pytest_runtest_setup(item):
    if time.time() > item.config.getoption("until"):
        pytest.skip("the time is up")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    """The replicas and the recipes' scripts repeat much of what the rest checks, so they come last."""
    part, parts = map(int, config.getoption("part").split("/"))
    items.sort(key=lambda item: {"test_distribution.py": 1, "test_recipes.py": 2}.get(item.path.name, 0))
    items[:] = items[(part - 1) * len(items) // parts : part * len(items) // parts]


@pytest.fixture
def stock_compiler(monkeypatch):
    """For the processes that a test starts."""
    monkeypatch.delenv("XLA_FLAGS")


@pytest.fixture(scope="session")
def counting_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "counting.txt"
    path.write_text("\n".join(counting_lines(400)) + "\n")
    return path


@pytest.fixture(scope="session")
def counting(counting_file):
    return zoo.load_corpus(counting_file)


@pytest.fixture(scope="session")
def labelled():
    return zoo.load_corpus(counting_table(400), label_column="label", source_column="source")


@pytest.fixture
def corpus(name, counting, labelled):
    """The counting corpus, with whatever more the family called `name` needs."""
    if FAMILIES[name].ordered:
        return zoo.load_corpus(sorted(counting_lines(400)), ordered=True)  # so a line tells its neighbours
    return labelled if needs_table(name) else counting


@pytest.fixture(scope="session")
def seqgan_run(counting_file, tmp_path_factory):
    """One whole small run, for every test that only reads it."""
    out = tmp_path_factory.mktemp("runs") / "seqgan"
    settings = {"mle_epochs": 8, "mle_rate": 0.03, "generator_rate": 0.003}
    return zoo.train("seqgan", counting_file, preset="smoke", out=out, settings=settings, verbose=False)
