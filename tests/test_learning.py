"""Every family learns a small language from its own compiled schedule."""

import dataclasses

import pytest
from helpers import counts

import zoo
from zoo.families.registry import FAMILIES, get_family
from zoo.training.display import Display
from zoo.training.folder import RunFolder
from zoo.training.runner import Runner

PRETRAINED = {"mle_epochs": 30, "mle_rate": 0.03}
GENTLE = PRETRAINED | {"generator_rate": 1e-3}
AUTOENCODED = {"mle_epochs": 40, "mle_rate": 0.02, "code_noise": 0.7, "iterations": 20}
# Those that pretrain count at `smoke` size, and the game must not undo it. The rest learn arithmetic.
COUNTING = {
    "mle": PRETRAINED,
    **dict.fromkeys(["seqgan", "leakgan", "maligan", "relgan", "meta-cotgan"], GENTLE),
    **dict.fromkeys(["textgan", "fmgan"], AUTOENCODED),
}
ARITHMETIC = {
    "gsgan": {},
    "wgan-gp": {"iterations": 400},
    "sobolev-gan": {"iterations": 400},
    "agnl": {"iterations": 400},
    "altgan": {"iterations": 800},
    "jsdgan": {"iterations": 300},
    "dgsan": {"iterations": 300},
    "cot": {"iterations": 200},
}


def trained(name, corpus, preset, settings, folder):
    """The generator's samples before and after."""
    family = get_family(name)(corpus.shape, preset=preset, **settings)
    family.compile(epoch_steps=corpus.epoch_steps(family.settings.batch_size))
    runner = Runner(family, dataclasses.replace(corpus, judge=None), RunFolder(folder), Display(False))
    before = runner.model.generate(1000, seed=0)
    runner.run()
    return before, runner.model.generate(1000, seed=0)


def test_every_family_is_here():
    assert {*COUNTING, *ARITHMETIC} == FAMILIES.keys()


@pytest.mark.full
@pytest.mark.parametrize("name", COUNTING)
def test_a_pretrained_family_learns_to_count(name, counting, tmp_path):
    _, texts = trained(name, counting, "smoke", COUNTING[name], tmp_path)
    assert sum(map(counts, texts)) > 900
    assert len(set(filter(counts, texts))) >= 18  # of 20


@pytest.mark.full
@pytest.mark.parametrize("name", ARITHMETIC)
def test_a_family_with_no_pretraining_learns_a_grammar(name, tmp_path):
    corpus = zoo.load_corpus("arithmetic")
    before, after = map(corpus.judge.judge, trained(name, corpus, "compact", ARITHMETIC[name], tmp_path))
    assert before["valid_distinct"] < 0.01
    assert after["valid"] > 0.8
    assert after["valid_distinct"] > 0.04
