"""Each shipped model against its card, and each card against its target."""

import json
import re

import numpy as np
import pytest
from helpers import needs_corpora, slow_unless

import zoo
from zoo.families.registry import FAMILIES
from zoo.models.loading import pretrained

ORDERS = ["bleu_2", "bleu_3", "bleu_4", "bleu_5"]


def card(name):
    return json.loads((pretrained()[name] / "card.json").read_bytes())


@pytest.mark.parametrize(
    "name", slow_unless("mle-coco", "leakgan-coco", "relgan-coco", "arae-coco", among=pretrained())
)
def test_a_model_writes_the_samples_on_its_card(name):
    samples = zoo.load(name).generate(8, seed=0)
    assert len(set(samples) & set(card(name)["samples"])) >= 7  # rounding may turn one on another processor
    assert (pretrained()[name] / "model.npz").stat().st_size < 10e6


@pytest.mark.full
@needs_corpora
@pytest.mark.parametrize("name", pretrained())
def test_a_model_has_the_scores_on_its_card(name):
    scores, promised = zoo.evaluate(name), card(name)["scores"]
    for metric in [
        *ORDERS,
        "self_bleu_5",
        "unique",
        "copied",
        *{"nll", "reconstruction", "kl"} & {*promised},
    ]:
        assert scores[metric] == pytest.approx(promised[metric], abs=0.002)


@pytest.mark.parametrize(
    ("name", "least_bleu", "most_self_bleu"),
    [
        ("leakgan-coco", [0.78, 0.57, 0.38, 0.245], 0.62),
        ("seqgan-coco", [0.745, 0.498, 0.294, 0.180], 0.489),
        ("rankgan-coco", [0.743, 0.467, 0.264, 0.156], 0.618),
        ("maligan-coco", [0.673, 0.432, 0.257, 0.159], 0.437),
        pytest.param(
            "relgan-coco",
            [0.82, 0, 0, 0.31],
            0.82,
            marks=pytest.mark.xfail(strict=True, reason="a known miss"),
        ),
    ],
)
def test_a_gan_meets_its_target(name, least_bleu, most_self_bleu):
    scores = card(name)["scores"]
    assert all(scores[order] > least for order, least in zip(ORDERS, least_bleu, strict=True))
    assert scores["self_bleu_5"] <= most_self_bleu


@pytest.mark.parametrize("name", [name for name in pretrained() if "before" in card(name)])
def test_a_gan_had_real_adversarial_training_and_copies_little(name):
    scores, seconds, before = (card(name)[part] for part in ("scores", "seconds", "before"))
    assert scores["copied"] <= 0.05
    assert seconds["adversarial"] >= seconds["total"] / 3
    if "nll" not in scores:  # a GAN on codes has no likelihood, and its critic starts untrained
        assert scores["ms_jaccard_4"] > 1.2 * before["scores"]["ms_jaccard_4"]
        return
    moved = card(name)["movement"]
    assert moved["kl_from_start"] > 3 * moved["kl_error"]
    if name != "dgsan-coco":  # it has no critic
        assert (
            moved["start_critic_after"] - moved["start_critic_before"] > 3 * moved["start_critic_gain_error"]
        )


def test_every_group_has_a_model():
    assert {FAMILIES[card(name)["family"]].group for name in pretrained()} == {
        entry.group for entry in FAMILIES.values()
    }


def test_arae_meets_its_targets_after_a_real_game():
    scores, before = (card("arae-coco")[part] for part in ("scores", "before"))
    assert scores["reconstruction"] >= 0.8
    assert scores["bleu_2"] >= 0.7
    assert scores["self_bleu_5"] <= 0.7 < before["scores"]["self_bleu_5"]
    ends = ["a man riding a motorcycle on a street.", "a cat sitting on a toilet in a bathroom."]
    texts = zoo.load("arae-coco").interpolate(*ends)
    assert [texts[0], texts[-1]] == ends
    assert len(set(texts)) > 2


def test_the_shipped_vae_uses_its_code():
    scores = card("skip-vae-coco")["scores"]
    assert scores["kl"] > 10
    assert scores["active_units"] > 16
    assert scores["copied"] <= 0.05


def test_the_conditional_models_keep_their_promises():
    filled = zoo.load("maskgan-coco").generate(100, source="a ___ on the ___ .", seed=0)
    assert all(re.fullmatch(r"a ?\S+ on the ?\S+\.", text) for text in filled)
    held = zoo.load("bfgan-coco").generate(100, keywords="red umbrella", seed=0)
    assert all("red umbrella" in text for text in held)
    assert min(len(set(filled)), len(set(held))) > 50  # two blanks leave fewer ways than a whole sentence
    assert card("csgan-sst")["scores"]["label_accuracy"] > 0.85


def test_organs_molecules_beat_its_start_and_stay_valid_and_varied():
    scores, before = card("organ-qm9")["scores"], card("organ-qm9")["before"]["scores"]
    assert scores["objective"] > 1.1 * before["objective"]
    assert scores["valid"] > before["valid"]
    assert scores["unique"] > 0.9


def test_the_baseline_lies_on_the_curve_of_a_tuned_lstm():
    scores = card("mle-coco")["scores"]
    self_bleu, bleu = [0.422, 0.559, 0.688], [0.213, 0.254, 0.289]  # a reference LSTM at 1.0, 0.9 and 0.8
    assert self_bleu[0] <= scores["self_bleu_5"] <= self_bleu[-1]
    assert scores["bleu_5"] >= np.interp(scores["self_bleu_5"], self_bleu, bleu) - 0.005
    assert scores["copied"] <= 0.05
