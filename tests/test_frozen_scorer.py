"""Each family that pretrains or follows a reward, under a critic that is rigged to like one token."""

import numpy as np
import pytest
import tensorflow as tf
from helpers import batch_for, corpus_of, needs_table, tiny

from zoo.data.vocabulary import TextShape
from zoo.families.registry import FAMILIES
from zoo.ops.compiling import compiled
from zoo.ops.noise import Noise

LIKED = 4
SHAPE = TextShape(vocabulary_size=9, max_length=5)
LEFT_OUT = {"seqgan", "leakgan"}  # they have this test in their own files
NAMES = [name for name, entry in FAMILIES.items() if entry.group in ("policy", "conditional")]
NAMES = ["maligan", "relgan", "meta-cotgan", "arn", *(name for name in NAMES if name not in LEFT_OUT)]


def rig(gan):
    """The critic's first feature becomes a text's share of the token, and its heads read only that."""
    critic, body = gan.critic, gan.critic.body
    body.embedding.assign(np.outer(np.arange(9) == LIKED, np.ones(body.embedding.shape[1])))

    def read(embedded):
        own = tf.where(embedded.live, embedded.tokens[..., 0], 0.0)
        if body.views != own.shape[1]:  # or each token has a verdict
            own = tf.tile(tf.reduce_mean(own, axis=1, keepdims=True), [1, body.views])
        own = tf.reshape(own, [-1, 1])
        return tf.pad(tf.concat([own, 0.3 * tf.ones_like(own)], axis=1), [[0, 0], [0, body.size - 2]])

    body.read, first = read, np.eye(body.size)[0]
    critic.kernel.assign(4 * first)
    critic.bias.assign(-2.0)
    if hasattr(critic, "classes"):
        critic.classes.kernel.assign(0 * critic.classes.kernel)
    if hasattr(critic, "pairs"):
        critic.pairs.kernel.assign(np.outer([*first, *-first], [4, -4, 0]))


@pytest.mark.full
@pytest.mark.parametrize("name", NAMES)
def test_the_family_writes_more_of_that_token(name):
    settings = {"generator_rate": 0.01} | {
        "organ": {"penalise_copies": False, "critic_share": 0.0, "baseline": True},
        "irl": {"entropy": 0.05, "baseline": True},
        "actor-critic": {"tracking": 0.5, "critic_rate": 0.01},
        "meta-cotgan": {"meta_weight": 0.01},  # these two also hold the generator to something else
        "arn": {"adversarial_weight": 100.0},
        "textgail": {"real_share": 0.0},
        "fggan": {"mask": False, "baseline": True},
        "cdgan": {"baseline": True, "reconstruction_weight": 0.0},
        **{name: {"baseline": True} for name in ("rankgan", "vgan", "c-seqgan", "tg-seqgan")},
        **{name: {"baseline": True} for name in ("csgan", "ctgan", "sentigan", "c-sentigan", "bfgan")},
    }.get(name, {})
    gan = tiny(name, None if needs_table(name) else SHAPE, **settings)
    batch = batch_for(gan.shape, 64)
    if name == "organ":
        gan.objective = lambda text: text.count(f"w{LIKED}") / 5
        gan.prepare(corpus_of(SHAPE))
    elif name == "dpgan":  # its reward is surprise
        gan.discriminator.words.bias.assign(-8.0 * (np.arange(9) == LIKED))
    elif name != "actor-critic":
        rig(gan)
    if name in ("rankgan", "actor-critic"):  # their reward is likeness to the real text
        batch["ids"] = np.full_like(batch["ids"], LIKED)
    given = gan.conditions(tf.nest.map_structure(tf.constant, batch), Noise(0))
    draw = compiled(lambda: gan.draw(64, Noise(1), given))
    step, before = (
        gan.generator_step if name == "organ" else compiled(gan.generator_step),
        np.sum(draw() == LIKED),
    )
    for _ in range(60):
        step(batch)
    assert np.sum(draw() == LIKED) > 2 * before > 0
