"""The devices and workers that share a run, on `tf.distribute`. By default it is one device.

Every worker holds the whole corpus and plays every step. Only the chief reads and writes the run folder,
and it tells the others what they need of it, so they need no shared file system.
"""

import json
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from zoo.errors import ZooError, unknown
from zoo.families.schedule import Batch, Logs
from zoo.machine import cores
from zoo.ops.compiling import compiled
from zoo.ops.replicas import agreed, replica_id
from zoo.training.cluster import interruptible, workers_in_config

STRATEGIES = ("mirrored", "multi-worker")


class Team:
    def __init__(self, strategy: Any = None, leads: bool = True, workers: int = 1) -> None:
        self.strategy, self.leads, self.workers = strategy or tf.distribute.get_strategy(), leads, workers
        self.replicas: int = self.strategy.num_replicas_in_sync

    @classmethod
    def of(cls, name: str | None) -> "Team":
        """With several workers, this returns once all have started."""
        if name is None:
            return cls()
        if name not in STRATEGIES:
            raise unknown("strategy", name, STRATEGIES)
        try:
            return cls._of_devices() if name == "mirrored" else cls._of_workers()
        except RuntimeError as error:
            raise ZooError(
                f"The {name} strategy must come before any other use of TensorFlow in a process ({error})."
            ) from error

    @classmethod
    def _of_devices(cls) -> "Team":
        """Every GPU. With none, two replicas share the CPU, which is no faster but tries a run out."""
        if not gpus():
            halves = [tf.config.LogicalDeviceConfiguration()] * 2
            tf.config.set_logical_device_configuration(tf.config.list_physical_devices("CPU")[0], halves)
        devices = tf.config.list_logical_devices("GPU" if gpus() else "CPU")
        return cls(tf.distribute.MirroredStrategy(devices) if len(devices) > 1 else None)

    @classmethod
    def _of_workers(cls) -> "Team":
        workers = workers_in_config()
        with interruptible():
            strategy = tf.distribute.MultiWorkerMirroredStrategy()
        return cls(strategy, strategy.extended.should_checkpoint, workers)

    def describe(self) -> str:
        device = f"{cores()} CPU core{'s' * (cores() != 1)}"
        if gpus():
            device = tf.config.experimental.get_device_details(gpus()[0]).get("device_name", "a GPU")
        if self.replicas == 1:
            return device
        return f"{self.replicas} replicas{f' in {self.workers} workers' * (self.workers > 1)} ({device})"

    def require_parts(self, batch_size: int) -> None:
        if batch_size % self.replicas or batch_size < 2 * self.replicas:
            raise ZooError(
                f"{self.replicas} replicas cannot share batches of {batch_size}. "
                f"Set batch_size to a multiple of {self.replicas}, and at least {2 * self.replicas}."
            )

    def stepping(self, step: Callable[[Batch], Logs]) -> Any:
        """`step` as a function of whole batches. Each replica takes its own rows, and logs are their mean."""
        if self.replicas == 1:
            return compiled(step)

        def on_own_rows(batch: Batch) -> Logs:
            parts = {name: tf.stack(tf.split(rows, self.replicas)) for name, rows in batch.items()}
            logs = step({name: tf.gather(each, replica_id()) for name, each in parts.items()})
            names = sorted(logs)
            values = tf.unstack(agreed(tf.stack([logs[name] for name in names]))) if logs else []
            return dict(zip(names, values, strict=True))

        def whole(batch: Batch) -> Logs:
            return self.strategy.experimental_local_results(self.strategy.run(on_own_rows, (batch,)))[0]

        return tf.function(whole, autograph=False)

    def drawing(self, draw: Callable[[int, tf.Tensor], tf.Tensor]) -> Any:
        """`draw(count, step)`, of which each replica draws a part and all get the whole."""
        if self.replicas == 1:
            return compiled(draw)

        def whole(count: int, step: tf.Tensor) -> tf.Tensor:
            each = -(-count // self.replicas)
            parts = self.strategy.run(lambda: tf.cast(compiled(lambda: draw(each, step))(), tf.int64))
            return tf.cast(self.strategy.gather(parts, axis=0)[:count], tf.int32)  # GPUs gather no int32

        return tf.function(whole, autograph=False)

    def from_chief(self, find: Callable[[], Any]) -> Any:
        """The chief alone calls `find`. All workers get its result, which is JSON, or raise its error."""
        if self.workers == 1:
            return find()
        try:
            answer = {"result": find()} if self.leads else {}
        except (ZooError, OSError) as error:
            answer = {"error": str(error)}
        answer = json.loads(self.chiefs_bytes(json.dumps(answer).encode()))
        if "error" in answer:
            raise ZooError(answer["error"])
        return answer["result"]

    def chiefs_bytes(self, content: bytes) -> bytes:
        if self.workers == 1:
            return content
        size = int(self._total(np.array([len(content) * self.leads]))[0])
        padded = (content * self.leads).ljust(size + 8 - size % 8, b"\0")
        return self._total(np.frombuffer(padded, np.int64)).tobytes()[:size]

    def chiefs_array(self, own: np.ndarray) -> np.ndarray:
        return np.frombuffer(self.chiefs_bytes(own.tobytes()), own.dtype).reshape(own.shape)

    def require_same(self, arguments: str) -> None:
        """Workers with other data or settings would average updates that have nothing in common."""
        if self.workers > 1:
            differs = self.from_chief(lambda: arguments) != arguments
            if self._total(np.array([differs])):
                raise ZooError(
                    "The workers differ in family, data, seed, --init or settings. Give all the same."
                )

    def _total(self, own: np.ndarray) -> np.ndarray:
        """The sum of one array from each worker."""
        each = self.replicas // self.workers
        parts = self.strategy.experimental_distribute_values_from_function(
            lambda replica: tf.constant(own * (replica.replica_id_in_sync_group % each == 0), tf.int64)
        )
        return self.strategy.reduce("SUM", parts, axis=None).numpy()


def gpus() -> list[Any]:
    return tf.config.get_visible_devices("GPU")
