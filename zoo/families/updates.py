"""The one place where gradients are computed and applied."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import keras
import tensorflow as tf

from zoo.families.schedule import Logs
from zoo.ops.derivatives import differentiate
from zoo.ops.noise import Noise
from zoo.ops.replicas import compiled_per_replica, on_first_replica, replicas, summed


@dataclass(frozen=True)
class Learner:
    """An optimizer and the only weights that it may move."""

    name: str
    optimizer: keras.optimizers.Optimizer
    weights: Sequence[keras.Variable]
    seed: int

    def noise(self) -> Noise:
        """The randomness of this learner's next update. Its step is the optimizer's own count."""
        return Noise(self.seed, tf.convert_to_tensor(self.optimizer.iterations), self.name)


def minimize(objective: Callable[[], tuple[tf.Tensor, Logs]], *learners: Learner, terms: Any = 1.0) -> Logs:
    """One update of each learner on the loss that `objective` returns beside its logs.

    The loss is a mean over this replica's part of the batch, and each replica counts by its `terms`.
    Clipping is each optimizer's own. In a graph, gradients also pass through what was computed before
    `objective`, so a reward needs `tf.stop_gradient`.
    """
    share = terms / summed(tf.convert_to_tensor(terms)) if replicas() > 1 else 1.0

    def own_share() -> tuple[tf.Tensor, Logs]:
        loss, logs = objective()
        return share * loss, logs

    def gradients() -> tuple[list[list[tf.Tensor]], Logs]:
        sources = [[weight.value for weight in learner.weights] for learner in learners]
        _, logs, found = differentiate(own_share, sources)
        return found, logs

    found, logs = compiled_per_replica(gradients)()
    for learner, own in zip(learners, found, strict=True):
        learner.optimizer.apply(_for_optimizer(own, learner.optimizer), learner.weights)
    return logs


def _for_optimizer(gradients: list[tf.Tensor], optimizer: keras.optimizers.Optimizer) -> list[tf.Tensor]:
    """Keras clips each replica's gradient and then sums them. To have it clip the sum, one brings it all."""
    if replicas() == 1:
        return _once_all_are_ready(gradients)
    if optimizer.global_clipnorm or optimizer.clipnorm or optimizer.clipvalue:
        return list(map(on_first_replica, summed(gradients)))
    return gradients


def _once_all_are_ready(gradients: list[tf.Tensor]) -> list[tf.Tensor]:
    """The same values, each depending on all. Otherwise XLA copies every weight that the backward
    pass may still be reading before it updates it, which costs a large discriminator 6% of its step."""
    one = 1 + 0 * tf.add_n([tf.reshape(gradient, [-1])[0] for gradient in gradients])
    return [gradient * one for gradient in gradients]
