import os
import time

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its threads spin while another worker has the cores

import pytest
from helpers import counting_lines, counting_table, needs_table

import zoo

DEADLINE = time.monotonic() + 60 * float(os.environ.get("ZOO_TEST_MINUTES", "inf"))


def pytest_collection_modifyitems(items):
    """The recipes' scripts repeat most of what the rest checks, so a time limit drops them first."""
    items.sort(key=lambda item: item.path.name == "test_recipes.py")


def pytest_runtest_setup():
    if time.monotonic() > DEADLINE:
        pytest.skip("ZOO_TEST_MINUTES have passed")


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
    """The counting corpus, with labels and sources if the family called `name` needs them."""
    return labelled if needs_table(name) else counting


@pytest.fixture(scope="session")
def seqgan_run(counting_file, tmp_path_factory):
    """One whole small run, for every test that only reads it."""
    out = tmp_path_factory.mktemp("runs") / "seqgan"
    settings = {"mle_epochs": 8, "mle_rate": 0.03, "generator_rate": 0.003}
    return zoo.train("seqgan", counting_file, preset="smoke", out=out, settings=settings, verbose=False)
