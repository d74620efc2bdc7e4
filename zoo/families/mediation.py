"""The mediator of cooperative training: a language model of the even mixture of real text and samples."""

from collections.abc import Callable

import tensorflow as tf

from zoo.decoding.cell import LanguageModel
from zoo.decoding.loop import sample
from zoo.families.schedule import Logs
from zoo.families.updates import Learner, minimize
from zoo.losses.likelihood import negative_log_likelihood
from zoo.ops.replicas import compiled_per_replica
from zoo.ops.sequences import live_mask, scored_mask


def train_mediator(
    mediator: LanguageModel, generator: LanguageModel, real: tf.Tensor, learner: Learner
) -> Logs:
    """One step on `-(log M(real) + log M(generated)) / 2`, per token."""
    noise = learner.noise()
    fake = compiled_per_replica(lambda: sample(generator, real.shape[0], noise.fork("samples")))()
    ids = tf.concat([real, fake], axis=0)

    def objective() -> tuple[tf.Tensor, Logs]:
        nll = negative_log_likelihood(mediator.log_probs(ids, noise), scored_mask(ids))
        return nll, {"mediator_nll": nll}

    return minimize(objective, learner)


def divergence(
    function: Callable[..., tf.Tensor], generator: LanguageModel, mediator: LanguageModel, ids: tf.Tensor
) -> tf.Tensor:
    """`mean_batch sum_t function(G's logits, M's logits)` along `ids`. The mediator is held fixed."""
    ours, theirs = generator.outputs(ids), mediator.outputs(ids)
    each = generator.words.compare(function, ours, mediator.words, theirs, live_mask(ids))
    return tf.reduce_mean(tf.reduce_sum(each, axis=1))
