"""What every family shares: construction, optimizers, maximum likelihood and the Keras plumbing."""

import dataclasses
import random
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

import keras
import tensorflow as tf

from zoo.data.vocabulary import TextShape
from zoo.decoding.cell import StepCell
from zoo.errors import ZooError, unknown
from zoo.families.schedule import Batch, Logs, Phase, Turn
from zoo.families.settings import Settings
from zoo.families.updates import Learner, minimize
from zoo.losses.likelihood import negative_log_likelihood
from zoo.networks.lstm import LSTMGenerator
from zoo.ops.compiling import replicas
from zoo.ops.noise import Noise
from zoo.ops.sequences import scored_mask

Roles = dict[str, tuple[Sequence[keras.Variable], keras.optimizers.Optimizer]]


class Family(keras.Model):
    """A paper's networks and training steps.

        gan = SeqGAN(corpus.shape, preset="compact", rollouts=8)
        gan.compile()
        gan.fit(corpus.batches(64))

    Settings start from the paper's, then take the `preset`'s and then the keyword arguments.
    """

    family_name: ClassVar[str]  # its row in the registry
    defaults: ClassVar[Settings]
    presets: ClassVar[Mapping[str, Mapping[str, Any]]]
    logged: ClassVar[Sequence[str]] = ("nll",)  # what `train_step` reports
    generator: StepCell

    def __init__(self, shape: TextShape, *, preset: str = "paper", seed: int = 0, **changes: Any) -> None:
        super().__init__()
        self.shape, self.seed = shape, seed
        self.settings: Any = self.settings_for(preset, changes)
        self.means = {name: keras.metrics.Mean(name=name) for name in {"nll", *self.logged}}
        outside = random.getstate()
        random.seed(seed)  # Keras's initializers take their seeds from here
        try:
            self.build_networks()
        finally:
            random.setstate(outside)
        self.built = True

    @classmethod
    def settings_for(cls, preset: str, changes: Mapping[str, Any]) -> Settings:
        if preset not in cls.presets:
            raise unknown("preset", preset, cls.presets)
        return cls.defaults.changed(cls.presets[preset]).changed(changes)

    # What a family overrides.

    def build_networks(self) -> None:
        self.generator = LSTMGenerator(
            **vars(self.shape), **self.pick("embedding", "hidden", "tied", "dropout")
        )

    def roles(self, epoch_steps: int | None) -> Roles:
        """Each optimizer by name, with the weights that it moves."""
        return {"mle": (self.generator.trainable_weights, self.mle_optimizer(epoch_steps))}

    def phases(self, epoch_steps: int) -> list[Phase]:
        """The paper's schedule, for a corpus of `epoch_steps` batches."""
        turns = [Turn(self.mle_step, epoch_steps)]
        return [Phase("mle", self.settings.mle_epochs, turns, keep_best=self.settings.keep_best)]

    def mle_loss(self, batch: Batch, noise: Noise) -> tuple[tf.Tensor, Logs]:
        nll = negative_log_likelihood(
            self.generator.log_probs(batch["ids"], noise), scored_mask(batch["ids"])
        )
        return nll, {"nll": nll}

    # What a family calls.

    def pick(self, *names: str) -> dict[str, Any]:
        return {name: getattr(self.settings, name) for name in names}

    def adam(self, rate: Any, weight_decay: float = 0.0, clip: bool = True) -> keras.optimizers.Optimizer:
        limit = self.settings.clip_norm if clip else None
        return keras.optimizers.Adam(rate, global_clipnorm=limit, weight_decay=weight_decay or None)

    def mle_optimizer(self, epoch_steps: int | None) -> keras.optimizers.Optimizer:
        rate = self.settings.mle_rate
        if self.settings.one_cycle and (steps := self.settings.mle_epochs * (epoch_steps or 0)):
            warmup = max(1, steps // 10)
            rate = keras.optimizers.schedules.CosineDecay(
                rate / 25, max(1, steps - warmup), alpha=0.01, warmup_target=rate, warmup_steps=warmup
            )
        return self.adam(rate, self.settings.weight_decay)

    def mle_step(self, batch: Batch, role: str = "mle") -> Logs:
        learner = self.learners[role]
        noise = learner.noise()
        return minimize(lambda: self.mle_loss(batch, noise), learner)

    def report(self, logs: Logs) -> Logs:
        """The epoch's running means, which is what `fit` and its callbacks expect of `train_step`."""
        return {name: self.means[name](value) for name, value in logs.items()}

    # Keras.

    def compile(
        self,
        optimizers: Mapping[str, Any] | None = None,
        *,
        epoch_steps: int | None = None,
        jit_compile: bool = True,
        **options: Any,
    ) -> None:
        """Builds the paper's optimizers, except those that `optimizers` gives by role.

        `epoch_steps`, the batches in an epoch, lets a learning rate follow its schedule.
        """
        roles = self.roles(epoch_steps)
        if "optimizer" in options or not isinstance(optimizers or {}, Mapping):
            raise ZooError(f"Give optimizers by role: compile({{ROLE: optimizer}}), with {', '.join(roles)}.")
        for name, given in (optimizers or {}).items():
            if name not in roles:
                raise unknown("optimizer role", name, roles)
            roles[name] = (roles[name][0], keras.optimizers.get(given))
        for weights, optimizer in roles.values():
            optimizer.build(weights)  # now, or loading weights would skip its state
        self.role_optimizers = {name: optimizer for name, (_, optimizer) in roles.items()}
        self.learners = {
            name: Learner(name, optimizer, weights, self.seed) for name, (weights, optimizer) in roles.items()
        }
        super().compile(optimizer=None, jit_compile=jit_compile and replicas() == 1, **options)
        self.optimizer = next(iter(self.role_optimizers.values()))  # the one that Keras callbacks see

    def call(self, batch: Batch) -> tf.Tensor:
        """The log-probability of each token, `[batch, time]`."""
        return self.generator.log_probs(batch["ids"])

    def test_step(self, batch: Batch) -> Logs:
        return {"nll": self.means["nll"](-self(batch), tf.cast(scored_mask(batch["ids"]), tf.float32))}

    def get_config(self) -> dict[str, Any]:
        return {"shape": vars(self.shape), "seed": self.seed, **dataclasses.asdict(self.settings)}

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> Self:
        return cls(**{**config, "shape": TextShape(**config["shape"])})

    def get_compile_config(self) -> Any:
        if not self.compiled:
            return None
        config = {"optimizers": dict(self.role_optimizers), "jit_compile": self.jit_compile}
        return keras.saving.serialize_keras_object(config)

    def compile_from_config(self, config: Any) -> None:
        self.compile(**keras.saving.deserialize_keras_object(config))
