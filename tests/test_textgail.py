"""TextGAIL's updates, published weights in our Transformers, and repair by a masked language model."""

import json

import numpy as np
import pytest
import safetensors.numpy
import tensorflow as tf
import tokenizers
from helpers import (
    SHAPE,
    assert_near,
    gradient_of,
    needs_hub,
    python,
    random_ids,
    scramble,
    tiny,
    traced,
    update_of,
)
from scipy.special import erf, log_softmax, softmax

import zoo
from zoo.data.vocabulary import TextShape, Vocabulary
from zoo.losses.policy import clipped_surrogate
from zoo.networks.pretrained import load_gpt2
from zoo.networks.transformer import TransformerGenerator
from zoo.ops.noise import Noise

IDS = tf.constant(random_ids(8))
PIECES = ["<s>", "</s>", "<|endoftext|>", *(f"w{id_}" for id_ in range(8, 1, -1))]  # wi is piece 11 - i


def test_ppo_follows_the_policy_gradient_until_the_ratio_leaves_its_reach():
    log_ratios = tf.Variable(np.log(np.float32([1, 1.1, 1.3, 1.3, 0.7, 0.7])))
    with tf.GradientTape() as tape:
        loss = clipped_surrogate(log_ratios, tf.constant([2.0, 1, 1, -1, 1, -1]), 0.2)
    np.testing.assert_allclose(-6 * tape.gradient(loss, log_ratios), [2, 1.1, 0, -1.3, 0.7, 0], rtol=1e-5)


def test_the_buffer_holds_standardised_contrasts_and_fewer_and_fewer_real_texts():
    gan, real, fake = tiny("textgail", real_share=0.5), random_ids(400), tf.constant(random_ids(400, seed=1))
    scramble(gan.critic, 0.5)
    gan.fake_text, fill = (
        lambda *_: fake,
        traced(lambda: gan.fill_buffer({"ids": tf.constant(real)}, Noise(0))),
    )
    contrasts = softmax(
        np.hstack([traced(gan.critic.logits)(tf.constant(ids)) for ids in (real, fake)]), axis=1
    )[:, 1]
    for updates, share in [(0, 0.5), (4, 0.25), (8, 0)]:
        gan.learners["generator"].optimizer.iterations.assign(updates)
        ids, advantages = (x.numpy() for x in fill()[:2])
        replayed = advantages == 2
        assert replayed.mean() == pytest.approx(share, abs=0.06)
        np.testing.assert_array_equal(ids, np.where(replayed[:, None], real, fake))
        standard = (contrasts - contrasts.mean()) / contrasts.std()
        np.testing.assert_allclose(advantages[~replayed], standard[~replayed], atol=0.01)


def test_a_later_part_of_the_buffer_is_held_against_the_generator_that_drew_it():
    """The first part's large step takes the ratio out of reach, so the second adds nothing."""
    gan, ids = tiny("textgail"), tf.tile(IDS[2:3], [2, 1])
    gan.fill_buffer = lambda *_: (ids, tf.fill([2], 0.01), {})
    once = gradient_of(lambda: 0.01 * gan.likelihood(ids[:1]), gan.generator.weights)
    assert_near(update_of(gan, "generator_step", "generator", {"ids": ids})[0], once, 1e-3)


def checkpoint(folder, config, shapes):
    rng = np.random.default_rng(0)
    arrays = {name: rng.normal(0, 0.4, shape).astype(np.float32) for name, shape in shapes.items()}
    safetensors.numpy.save_file(arrays, folder / "model.safetensors")
    tokenizer = tokenizers.Tokenizer(
        tokenizers.models.WordLevel({piece: at for at, piece in enumerate(PIECES)}, "<s>")
    )
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
    tokenizer.save(str(folder / "tokenizer.json"))
    (folder / "config.json").write_text(json.dumps(config))
    return arrays


def layers(prefix, **kernels):
    shapes = {f"{prefix}{name}.weight".replace("__", "."): shape for name, (shape, _) in kernels.items()}
    return shapes | {f"{prefix}{name}.bias".replace("__", "."): size for name, (_, size) in kernels.items()}


def normed(values, arrays, name):
    standard = (values - values.mean(-1, keepdims=True)) / np.sqrt(values.var(-1, keepdims=True) + 1e-5)
    return standard * arrays[f"{name}.weight"] + arrays[f"{name}.bias"]


def attention(query, key, value, hidden=0):
    heads = zip(*(np.split(part, 2, axis=1) for part in (query, key, value)), strict=True)
    return np.hstack([softmax(q @ k.T / np.sqrt(q.shape[1]) + hidden, axis=1) @ v for q, k, v in heads])


def test_gpt2s_weights_give_gpt2s_equations(tmp_path):
    block = {
        "attn__c_attn": ((16, 48), 48),
        "attn__c_proj": ((16, 16), 16),
        "ln_1": (16, 16),
        "ln_2": (16, 16),
    }
    block |= {"mlp__c_fc": ((16, 64), 64), "mlp__c_proj": ((64, 16), 16)}
    shapes = {
        "wte.weight": (10, 16),
        "wpe.weight": (9, 16),
        **layers("h.0.", **block),
        **layers("", ln_f=(16, 16)),
    }
    own = checkpoint(tmp_path, {"n_embd": 16, "n_layer": 1, "n_head": 2}, shapes)
    dense = lambda values, name: values @ own[f"h.0.{name}.weight"] + own[f"h.0.{name}.bias"]  # noqa: E731
    states = own["wte.weight"][[2, 11 - 5, 11 - 3]] + own["wpe.weight"][:3]
    parts = np.split(dense(normed(states, own, "h.0.ln_1"), "attn.c_attn"), 3, axis=1)
    states += dense(attention(*parts, hidden=np.triu(np.full((3, 3), -np.inf), 1)), "attn.c_proj")
    wide = dense(normed(states, own, "h.0.ln_2"), "mlp.c_fc")
    states += dense(wide / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (wide + 0.044715 * wide**3))), "mlp.c_proj")
    expected = log_softmax((normed(states, own, "ln_f") @ own["wte.weight"].T)[:, 2:], axis=1)
    found = tiny("textgail", weights=str(tmp_path)).generator.log_probs(tf.constant([[5, 3, 0, 0, 0, 0, 0]]))
    np.testing.assert_allclose(found[0, 1:3], [expected[1, 11 - 3 - 2], expected[2, 0]], atol=1e-4)
    with pytest.raises(zoo.ZooError, match="Add: --set hidden=16 --set layers=1 --set heads=2"):
        tiny("textgail", weights=str(tmp_path), heads=4)
    with pytest.raises(zoo.ZooError, match="9 positions"):
        tiny("textgail", TextShape(9, 12), weights=str(tmp_path))
    with pytest.raises(zoo.ZooError, match="not the kind of model"):
        tiny("textgail", critic_weights=str(tmp_path))
    (tmp_path / "model.safetensors").write_text("damaged")
    with pytest.raises(zoo.ZooError, match=r"Cannot read model\.safetensors"):
        tiny("textgail", weights=str(tmp_path))


def test_robertas_weights_give_robertas_equations(tmp_path):
    block = {f"attention__self__{name}": ((8, 8), 8) for name in ("query", "key", "value")}
    block |= {
        "attention__output__dense": ((8, 8), 8),
        "intermediate__dense": ((32, 8), 32),
        "output__dense": ((8, 32), 8),
    }
    block |= {"attention__output__LayerNorm": (8, 8), "output__LayerNorm": (8, 8)}
    shapes = {
        f"embeddings.{name}_embeddings.weight": (rows, 8)
        for name, rows in [("word", 10), ("position", 12), ("token_type", 1)]
    }
    shapes |= layers("layer.0.", **block) | layers("embeddings.", LayerNorm=(8, 8))
    own = checkpoint(tmp_path, {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2}, shapes)
    dense = lambda values, name: values @ own[f"layer.0.{name}.weight"].T + own[f"layer.0.{name}.bias"]  # noqa: E731
    words, places, kinds = (own[name] for name in list(shapes)[:3])
    states = normed(words[[0, 11 - 5, 11 - 3, 1]] + places[2:6] + kinds, own, "embeddings.LayerNorm")
    attended = attention(*(dense(states, f"attention.self.{name}") for name in ("query", "key", "value")))
    states = normed(
        states + dense(attended, "attention.output.dense"), own, "layer.0.attention.output.LayerNorm"
    )
    wide = dense(states, "intermediate.dense")
    states = normed(
        states + dense(wide / 2 * (1 + erf(wide / 2**0.5)), "output.dense"), own, "layer.0.output.LayerNorm"
    )
    critic = tiny("textgail", SHAPE, critic_weights=str(tmp_path)).critic
    found = critic.features_of(tf.constant([[5, 3, 0, 0, 0, 0, 0]]))
    np.testing.assert_allclose(found[0], np.tanh(states[0] @ critic.body.pool.kernel.numpy()), atol=1e-4)


@pytest.mark.full
@needs_hub
def test_the_real_distilgpt2_prefers_english_before_any_training():
    words = ["the", "man", "is", "riding", "a", "horse", "on", "the", "beach", "."]
    vocabulary = Vocabulary.of([words])
    cell = TransformerGenerator(768, 6, 12, 0.0, vocabulary_size=len(vocabulary), max_length=10)
    load_gpt2("distilbert/distilgpt2", cell, vocabulary.tokens)
    forward, backward = (
        cell.log_probs(tf.constant(vocabulary.encode([words, words[::-1]], 10))).numpy().sum(axis=1)
    )
    assert forward > backward + 20


@pytest.mark.full
@needs_hub
def test_repair_replaces_a_word_that_cannot_be_right_and_leaves_good_text():
    texts = ["She went to the store and bought a bottle the milk.", "A man is riding a horse.", "", "秦川 42"]
    assert zoo.repair(texts) == [texts[0].replace("bottle the", "bottle of"), *texts[1:]]
    plain, mended = (
        python("-m", "zoo", "generate", "mle-coco", "--seed=0", *more).stdout for more in ([], ["--repair"])
    )
    changes = [
        sum(map(str.__ne__, a.split(), b.split()))
        for a, b in zip(plain.splitlines(), mended.splitlines(), strict=True)
    ]
    assert max(changes) == 1
