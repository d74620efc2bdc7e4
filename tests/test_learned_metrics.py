"""The metrics of vectors and of likelihood, and those that train a judge."""

import math

import numpy as np
import pytest
import scipy.linalg
import scipy.stats
from helpers import WORDS, counting_lines, needs_hub, toy_encoder
from sklearn.neighbors import KernelDensity

import zoo
from zoo.data.vocabulary import Vocabulary
from zoo.evaluation.encoder import DEFAULT_ENCODER, Encoder
from zoo.evaluation.word_vectors import skip_gram
from zoo.metrics import vectors

RNG = np.random.default_rng(0)
A, B = RNG.normal(size=(60, 5)), RNG.normal(size=(80, 5)) @ RNG.normal(size=(5, 5)) + 1


def test_frechet_distance_equals_the_textbook_formula():
    first, second = np.cov(A.T), np.cov(B.T)
    root = scipy.linalg.sqrtm(first @ second).real
    expected = np.sum((A.mean(0) - B.mean(0)) ** 2) + np.trace(first + second - 2 * root)
    assert vectors.frechet_distance(A, B) == pytest.approx(expected)
    assert vectors.frechet_distance(A, A + 2) == pytest.approx(5 * 2**2)
    one_point = np.sum((A[0] - B.mean(0)) ** 2) + np.trace(second)
    assert vectors.frechet_distance(A[[0] * 9], B) == pytest.approx(one_point)


def test_kde_equals_scikit_learn():
    width = np.median(scipy.spatial.distance.pdist(B, "sqeuclidean")) ** 0.5
    expected = -KernelDensity(bandwidth=width).fit(B).score_samples(A).mean()
    assert vectors.kernel_density_nll(A, B) == pytest.approx(expected)


def test_bert_score_takes_the_best_reference():
    x, y, z = np.eye(3)
    # Against [x, z, z]: precision 1/2 and recall 1/3. Against [3y]: precision 1/2 and recall 1.
    references = [np.array([x, z, z]), np.array([3 * y])]
    assert vectors.bert_score([np.array([x, y])], references[:1]) == pytest.approx(0.4)
    assert vectors.bert_score([np.array([x, y]), np.zeros((0, 3))], references) == pytest.approx(1 / 3)


def test_emb_sim_equals_the_whole_matrices():
    ours, theirs = (1 - scipy.spatial.distance.cdist(x, x, "cosine") for x in (A, B[:60]))
    cosines = [1 - scipy.spatial.distance.cosine(*rows) for rows in zip(ours, theirs, strict=True)]
    assert vectors.embedding_similarity(A, B[:60]) == pytest.approx(math.log10(np.mean(cosines)))


def test_content_cosine_pools_mean_minimum_and_maximum():
    # (2, 1, 3) against (1, 1, 1).
    assert vectors.content_cosine(np.array([[1.0], [3]]), np.array([[1.0]])) == pytest.approx(6 / 42**0.5)


def test_skip_gram_draws_words_with_the_same_neighbours_together():
    lines = [[left, middle, right] for left, *middles, right in ("abcd", "efgh") for middle in middles] * 2000
    vocabulary = Vocabulary.of(lines)
    b, c, f = vectors.unit(skip_gram(lines, vocabulary, 8)[vocabulary.ids("bcf")])
    first = vectors.unit(skip_gram([], vocabulary, 8)[vocabulary.ids("bcf")])
    assert b @ c - b @ f > max(0.5, first[0] @ first[1] - first[0] @ first[2] + 0.5)
    np.testing.assert_array_equal(
        skip_gram(lines[:50], vocabulary, 8), skip_gram(lines[49::-1], vocabulary, 8)
    )


def test_the_encoder_averages_all_pieces_and_keeps_the_texts_own(tmp_path):
    table = toy_encoder(tmp_path, ["a", "b"])
    sentences, tokens = Encoder(str(tmp_path)).encode(["a b", "b", "a a"])
    np.testing.assert_allclose(tokens[1], np.tanh(table[[1, 3]].cumsum(axis=0) / 2)[1:], rtol=1e-5)
    expected = np.tanh(table[[1, 2, 3]].cumsum(axis=0) / 2).mean(axis=0)
    np.testing.assert_allclose(sentences[0], expected / np.linalg.norm(expected), rtol=1e-5)


def test_a_missing_encoder_says_what_to_give(tmp_path):
    with pytest.raises(zoo.ZooError, match=r"tokenizer\.json"):
        zoo.evaluate_samples(["x+x"], "arithmetic", metrics=["bert_score"], encoder=str(tmp_path))


@pytest.mark.full
@needs_hub
def test_the_real_encoder_knows_a_paraphrase():
    texts = ["A man is playing a guitar.", "Someone strums an instrument.", "The stock market fell."]
    (first, same, other), tokens = Encoder(DEFAULT_ENCODER).encode(texts)
    assert first @ same > 0.4 > 0.15 > first @ other
    assert vectors.bert_score(tokens[:1], tokens[1:2]) > vectors.bert_score(tokens[:1], tokens[2:]) + 0.15


def test_the_papers_likelihoods_divide_by_every_position(seqgan_run, counting, counting_file, tmp_path):
    model, backward = seqgan_run.model, tmp_path / "backward.txt"
    backward.write_text("three two one\nfour three two one\n")
    scores = zoo.evaluate(
        model, backward, training=counting_file, metrics=["nll", "nll_gen", "nll_div"], n=300
    )
    ids = counting.vocabulary.encode([line.split() for line in counting_lines(400)], 6)
    assert scores["nll_gen"] == pytest.approx(-model.sampler.log_probs(ids).sum() / (400 * 6))
    assert scores["nll"] > 3 * scores["nll_gen"]  # words out of order
    own = counting.vocabulary.encode([text.split() for text in model.generate(300, seed=0)], 6)
    assert scores["nll_div"] == pytest.approx(-model.sampler.log_probs(own).sum() / (300 * 6))
    cooled = zoo.evaluate(model, metrics=["nll_div"], n=300, temperature=0.5)
    assert cooled["nll_div"] < scores["nll_div"] - 0.05
    one_line = zoo.evaluate(model, metrics=["nll_div"], n=300, temperature=0.001)
    assert one_line["nll_div"] < 0.01


@pytest.mark.full
def test_the_language_models_approach_the_entropy_of_a_known_source(tmp_path):
    """Four fair coins and a certain end: 4 log 2 nats over 5 tokens."""
    lines = [" ".join(row) for row in np.random.default_rng(0).choice(["heads", "tails"], (3000, 4))]
    (tmp_path / "real.txt").write_text("\n".join(lines[:1500]))
    scores = zoo.evaluate_samples(
        lines[1500:],
        tmp_path / "real.txt",
        training=tmp_path / "real.txt",
        metrics=["lm_score", "reverse_lm_score"],
    )
    assert [scores["lm_score"], scores["reverse_lm_score"]] == pytest.approx(
        [0.8 * math.log(2)] * 2, abs=0.02
    )


@pytest.fixture
def reviews(tmp_path):
    lines = [f"the {dish} was {word}" for dish in ("soup", "tea", "pie") * 8 for word in ("great", "awful")]
    (tmp_path / "train.txt").write_text("\n".join(lines))
    (tmp_path / "labels.txt").write_text("up\ndown\n" * 24)
    return {"training": tmp_path / "train.txt", "training_labels": tmp_path / "labels.txt"}


def test_the_classifier_scores_labels_and_transfer(reviews):
    samples, sources = ["great pie", "awful tea", "great soup", ""], ["awful pie", "great tea"] * 2
    scores = zoo.evaluate_samples(samples, labels=["up", "down", "down", "down"], sources=sources, **reviews)
    assert scores["label_accuracy"] == scores["transfer_strength"] == 0.5
    assert scores["transfer_strength_of_sources"] == 0.25
    assert scores["protocol"]["classifier"] == {"trained_on": 44, "accuracy_on_real_text": 1}


def test_an_unknown_label_lists_the_valid_ones(reviews):
    with pytest.raises(zoo.ZooError, match="down, up"):
        zoo.evaluate_samples(["great"], labels=["sideways"], **reviews)


@pytest.mark.full
@needs_hub
def test_the_pretrained_sentiment_classifier_gives_its_published_answer():
    from scipy.special import softmax

    from zoo.evaluation.sentiment import Sentiment

    # The example in the documentation of the transformers library, which runs this model by default.
    chances = softmax(
        Sentiment().logits(
            ["I've been waiting for a HuggingFace course my whole life.", "I hate this so much!"]
        ),
        axis=1,
    )
    assert [chances[0, 1], chances[1, 0]] == pytest.approx([0.9598, 0.9995], abs=1e-4)
    texts, labels = (
        ["a wonderful meal", "a dreadful meal", "a dreadful meal", ""],
        ["Positive", "negative", "positive", "positive"],
    )
    assert (
        zoo.evaluate_samples(texts, labels=labels, metrics=["sentiment_accuracy"])["sentiment_accuracy"]
        == 0.5
    )


def test_relevance_is_high_for_echoes_and_nothing_for_one_stock_reply(tmp_path):
    toy_encoder(tmp_path, WORDS)
    sources = counting_lines(200)
    echoes, stock = (
        zoo.evaluate_samples(replies, sources=sources, metrics=["relevance"], encoder=str(tmp_path))[
            "relevance"
        ]
        for replies in (sources, ["two three"] * 200)
    )
    assert echoes > 0.2
    assert stock == pytest.approx(0, abs=1e-5)
