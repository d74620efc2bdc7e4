"""The one place where gradients are computed and applied."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import keras
import tensorflow as tf

from zoo.families.schedule import Logs
from zoo.ops.compiling import compiled_per_replica, replicas
from zoo.ops.derivatives import differentiate
from zoo.ops.noise import Noise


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


def minimize(objective: Callable[[], tuple[tf.Tensor, Logs]], *learners: Learner) -> Logs:
    """One update of each learner on the loss that `objective` returns beside its logs.

    The loss is a mean over this replica's batch. Clipping is each optimizer's own, after the
    replicas' gradients are averaged. In a graph, gradients also pass through what was computed before
    `objective`, so a reward needs `tf.stop_gradient`.
    """

    def own_share() -> tuple[tf.Tensor, Logs]:
        loss, logs = objective()
        return tf.cast(loss, tf.float32) / replicas(), logs  # optimizers sum over replicas

    def gradients() -> tuple[list[list[tf.Tensor]], Logs]:
        sources = [[weight.value for weight in learner.weights] for learner in learners]
        _, logs, found = differentiate(own_share, sources)
        return found, logs

    found, logs = compiled_per_replica(gradients)()
    for learner, own in zip(learners, found, strict=True):
        learner.optimizer.apply(_once_all_are_ready(own), learner.weights)
    return logs


def _once_all_are_ready(gradients: list[tf.Tensor]) -> list[tf.Tensor]:
    """The same values, each depending on all. Otherwise XLA copies every weight that the backward
    pass may still be reading before it updates it, which costs a large discriminator 6% of its step."""
    one = 1 + 0 * tf.add_n([tf.reshape(gradient, [-1])[0] for gradient in gradients])
    return [gradient * one for gradient in gradients]
