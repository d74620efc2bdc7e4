"""Three ways to get a good score without writing well, and which metrics see through each."""

import random

import pytest
from helpers import counting_lines, needs_hub, toy_encoder

import zoo
from zoo.data.oracle import Oracle
from zoo.data.scenes import draw_scenes
from zoo.data.tokenizers import WORD
from zoo.evaluation.api import METRICS
from zoo.models.code_scores import CODE_METRICS

COUNT = 600
TRAINING, HELD_OUT, FRESH = (draw_scenes(COUNT, seed) for seed in (5, 6, 7))
SAMPLES = {
    "honest": FRESH.samples,
    "repeated": FRESH.samples[:1] * COUNT,
    "copied": TRAINING.samples,
    "shuffled": [random.Random(at).sample(line, len(line)) for at, line in enumerate(FRESH.samples)],
}

# For each score: whether higher is better, and the cheats that must do clearly worse than honest text.
# No metric of samples alone can tell a copy from real text; only those that read the training text can.
SEES = {
    "bleu": ("bleu_4", +1, ["shuffled"]),
    "self_bleu": ("self_bleu_4", -1, ["repeated"]),
    "backward_bleu": ("backward_bleu_4", +1, ["repeated", "shuffled"]),
    "harmonic_bleu": ("harmonic_bleu_4", +1, ["repeated", "shuffled"]),
    "ms_jaccard": ("ms_jaccard_3", +1, ["repeated", "shuffled"]),
    "unique": ("unique", +1, ["repeated"]),
    "copied": ("copied", -1, ["copied"]),
    "distinct": ("distinct_2", +1, ["repeated"]),
    "in_test": ("in_test_3", +1, ["shuffled"]),
    "coverage": ("coverage_3", +1, ["repeated", "shuffled"]),
    "word_js": ("word_js", -1, ["repeated"]),
    "char_js": ("char_js_4", -1, ["repeated", "shuffled"]),
    "novelty": ("novelty", +1, ["copied"]),
    "diversity": ("diversity", +1, ["repeated"]),
    "rouge": ("rouge_2", +1, ["shuffled"]),
    "pos_bleu": ("pos_bleu_5", +1, ["shuffled"]),
    "word_overlap": ("word_overlap", +1, ["repeated", "copied"]),
    "content_cosine": ("content_cosine", +1, ["repeated", "copied"]),
    "label_accuracy": ("label_accuracy", +1, ["repeated", "copied"]),
    "transfer_strength": ("transfer_strength", +1, ["repeated", "copied"]),
    "emb_sim": ("emb_sim", +1, ["repeated", "shuffled"]),
    "frechet": ("frechet", -1, ["repeated", "shuffled"]),
    "bert_score": ("bert_score", +1, ["shuffled"]),
    "kde": ("kde", -1, ["shuffled"]),
    "lm_score": ("lm_score", -1, ["shuffled"]),
    "reverse_lm_score": ("reverse_lm_score", -1, ["repeated", "shuffled"]),
}
SLOW = ["lm_score", "reverse_lm_score"]


@pytest.fixture(scope="module")
def score(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cheats")
    for name, split in {"training": TRAINING, "held_out": HELD_OUT}.items():
        (folder / f"{name}.txt").write_text("\n".join(map(WORD.join, split.samples)))
    (folder / "labels.txt").write_text("\n".join(TRAINING.labels))
    toy_encoder(folder, sorted({word for line in HELD_OUT.samples for word in line}))

    def score(cheat, metrics=None, encoder=str(folder)):
        return zoo.evaluate_samples(
            list(map(WORD.join, SAMPLES[cheat])) if cheat else counting_lines(COUNT),
            folder / "held_out.txt",
            training=folder / "training.txt",
            training_labels=folder / "labels.txt",
            labels=FRESH.labels,
            sources=list(map(WORD.join, FRESH.samples)),
            tagger=lambda tokens: [token[-1] for token in tokens],
            encoder=encoder,
            metrics=metrics,
        )

    return score


def check(score, metrics, **options):
    scores = {cheat: score(cheat, metrics, **options) for cheat in SAMPLES}
    for name, sign, cheats in map(SEES.get, metrics):
        honest = scores["honest"][name]
        for cheat in cheats:
            assert sign * (honest - scores[cheat][name]) > (0.01 if name == "kde" else 0.02 * abs(honest)), (
                name,
                cheat,
            )
        if "copied" not in cheats:  # training text is real text, so a metric of text alone must like it
            assert scores["copied"][name] == pytest.approx(honest, rel=0.3, abs=0.01), name


OF_CONDITIONS = ["filled", "relevance", "sentiment_accuracy"]  # each has a test of its own


def test_every_metric_of_samples_is_tried():
    assert METRICS.keys() - SEES.keys() == {
        "length",
        "valid",
        "oracle_nll",
        "nll",
        "nll_gen",
        "nll_div",
        *OF_CONDITIONS,
        *CODE_METRICS,
    }


def test_each_metric_sees_its_cheats(score):
    check(score, [name for name in SEES if name not in SLOW])


@pytest.mark.full
def test_the_language_models_see_their_cheats(score):
    check(score, SLOW)


@pytest.mark.full
@needs_hub
def test_the_real_encoder_sees_its_cheats(score):
    check(score, ["frechet", "bert_score"], encoder=None)


@pytest.mark.full
@needs_hub
def test_kde_on_the_real_encoder_sees_the_topic_and_not_the_order(score):
    honest, shuffled, numbers = (
        score(lines, ["kde"], encoder=None)["kde"] for lines in ("honest", "shuffled", None)
    )
    assert numbers - honest > 0.05 > abs(shuffled - honest)


@pytest.mark.parametrize(
    ("cheat", "alarm"), [("repeated", "Collapse"), ("copied", "Copying"), ("shuffled", "No word order")]
)
def test_the_default_report_names_each_cheat(score, cheat, alarm):
    (warning,) = score(cheat)["protocol"]["warnings"]
    assert warning.startswith(alarm)


def test_honest_text_raises_no_alarm_even_where_real_text_repeats_itself(score):
    assert "warnings" not in score("honest")["protocol"]
    strings = list(map("".join, zoo.load_corpus("arithmetic").train.samples))
    assert "warnings" not in zoo.evaluate_samples(strings, "arithmetic")["protocol"]


def test_a_grammar_and_an_oracle_see_shuffled_words():
    scenes = {
        cheat: zoo.evaluate_samples(list(map(WORD.join, SAMPLES[cheat])), "scenes") for cheat in SAMPLES
    }
    assert scenes["shuffled"]["valid"] < 0.01 < 0.99 < scenes["honest"]["valid"]
    assert scenes["repeated"]["valid_distinct"] == 1 / COUNT
    oracle = Oracle.random(seed=0)
    lines = oracle.sample(50, seed=0)
    assert oracle.judge([line[::-1] for line in lines])["oracle_nll"] > oracle.judge(lines)["oracle_nll"] + 1
