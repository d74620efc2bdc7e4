"""Every family learns a small language from its own compiled schedule."""

import dataclasses

import pytest
from helpers import WORDS, counting_table, counts, needs_table

import zoo
from zoo.families.registry import FAMILIES, get_family
from zoo.training.display import Display
from zoo.training.folder import RunFolder
from zoo.training.runner import Runner

PRETRAINED = {"mle_epochs": 30, "mle_rate": 0.03}
GENTLE = PRETRAINED | {"generator_rate": 1e-3}
AUTOENCODED = {"mle_epochs": 40, "mle_rate": 0.02, "code_noise": 0.7, "iterations": 20}
ON_CODES = {
    "mle_epochs": 40,
    "iterations": 600,
    "code_hidden": 32,
    "generator_rate": 2e-3,
    "critic_rate": 2e-3,
}
VARIATIONAL = {"mle_epochs": 60, "mle_rate": 0.02, "word_dropout": 0.0, "dropout": 0.0, "one_cycle": True}
# Those that pretrain count at `smoke` size, and the game must not undo it. The rest learn arithmetic.
COUNTING = {
    "mle": PRETRAINED,
    **dict.fromkeys(["seqgan", "leakgan", "maligan", "relgan", "meta-cotgan"], GENTLE),
    **dict.fromkeys(["textgan", "fmgan"], AUTOENCODED),
    **dict.fromkeys(["sentigan", "csgan", "ctgan", "catgan", "bfgan"], GENTLE),
    **dict.fromkeys(["rankgan", "organ", "irl", "dpgan", "regan", "vgan", "qugan", "c-seqgan"], GENTLE),
    **dict.fromkeys(["tg-seqgan", "sal", "fggan"], GENTLE),
    **dict.fromkeys(["trangan", "textgail"], PRETRAINED),
    "maskgan": GENTLE | {"mle_epochs": 60, "dropout": 0.0, "open_share": 0.7},
    **dict.fromkeys(["arae", "concretegan", "latextgan", "stgan", "fcgan"], ON_CODES),
    **dict.fromkeys(["vae", "dilated-vae", "hybrid-vae", "sa-vae", "skip-vae", "vmf-vae"], VARIATIONAL),
    "arn": GENTLE | {"mle_epochs": 40},
}
FROM_SOURCES = ["c-sentigan", "fagan", "cdgan", "dialogue-gan", "actor-critic"]
ARITHMETIC = {
    "gsgan": {},
    "wgan-gp": {"iterations": 400},
    "sobolev-gan": {"iterations": 400},
    "textkd-gan": {"iterations": 900},
    "agnl": {"iterations": 400},
    "altgan": {"iterations": 800},
    "jsdgan": {"iterations": 300},
    "dgsan": {"iterations": 300},
    "cot": {"iterations": 200},
    "bgan": {"iterations": 1500},
    "scratchgan": {"iterations": 500},
}


def trained(name, corpus, preset, settings, folder, **asked):
    """The generator's samples before and after."""
    family = get_family(name)(corpus.shape, preset=preset, **settings)
    family.prepare(corpus)
    family.compile(epoch_steps=corpus.epoch_steps(family.settings.batch_size))
    runner = Runner(family, dataclasses.replace(corpus, judge=None), RunFolder(folder), Display(False))
    before = runner.model.generate(1000, seed=0, **asked)
    runner.run()
    return before, runner.model.generate(1000, seed=0, **asked)


def test_every_family_is_here():
    assert {*COUNTING, *FROM_SOURCES, *ARITHMETIC} == FAMILIES.keys()


@pytest.mark.full
@pytest.mark.parametrize("name", COUNTING)
def test_a_pretrained_family_learns_to_count(name, corpus, tmp_path):
    asked = {"label": ["low", "high"] * 500} if needs_table(name) else {}
    _, texts = trained(name, corpus, "smoke", COUNTING[name], tmp_path, **asked)
    if asked:
        assert (
            sum(
                (text.split()[0] in WORDS[:2]) == (label == "low")
                for text, label in zip(texts, asked["label"], strict=True)
            )
            > 950
        )
    assert sum(map(counts, texts)) > 900
    assert len(set(filter(counts, texts))) >= 18  # of 20


@pytest.mark.full
@pytest.mark.parametrize("name", FROM_SOURCES)
def test_a_family_that_reads_a_source_starts_where_it_says(name, corpus, tmp_path):
    table = counting_table(1000)
    asked = {"source": table["source" if name in ("c-sentigan", "dialogue-gan") else "text"]}
    asked |= {"label": table["label"]} if "label" in FAMILIES[name].takes else {}
    _, texts = trained(name, corpus, "smoke", GENTLE, tmp_path, **asked)
    assert sum(map(counts, texts)) > 900
    assert (
        sum(ours.split()[0] == real.split()[0] for ours, real in zip(texts, table["text"], strict=True)) > 850
    )


@pytest.mark.full
@pytest.mark.parametrize("name", ARITHMETIC)
def test_a_family_with_no_pretraining_learns_a_grammar(name, tmp_path):
    corpus = zoo.load_corpus("arithmetic")
    before, after = map(corpus.judge.judge, trained(name, corpus, "compact", ARITHMETIC[name], tmp_path))
    assert before["valid_distinct"] < 0.01
    assert after["valid"] > 0.8
    assert after["valid_distinct"] > 0.04
