"""What every family shares: construction, optimizers and the Keras plumbing."""

import dataclasses
import random
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, Self

import keras
import tensorflow as tf

from zoo.data.corpus import Corpus
from zoo.data.vocabulary import CONDITIONS, TextShape
from zoo.decoding.cell import Given
from zoo.decoding.loop import sample
from zoo.decoding.sampler import CellSampler
from zoo.errors import ZooError, unknown
from zoo.families.schedule import Batch, Logs, Phase, Turn
from zoo.families.settings import Settings, yielding
from zoo.families.updates import Learner
from zoo.ops.noise import Noise
from zoo.ops.products import precision
from zoo.ops.replicas import Memory, compiled_per_replica, replicas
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
    unfit: ClassVar[Mapping[str, str]] = {}  # inherited settings that must keep their default, and why
    after_init: ClassVar[Mapping[str, Any]] = {}  # what changes when it starts from a trained generator
    generator: Any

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
        self.built, self.train_step = True, self.in_precision(self.train_step)  # type: ignore[has-type]

    @classmethod
    def settings_for(cls, preset: str, changes: Mapping[str, Any]) -> Settings:
        if preset not in cls.presets:
            raise unknown("preset", preset, cls.presets)
        settings = cls.defaults.changed(yielding(cls.presets[preset], changes)).changed(changes)
        for name, reason in cls.unfit.items():
            if getattr(settings, name) != getattr(cls.defaults, name):
                raise ZooError(f"The setting {name} does not fit {cls.family_name}: {reason}.")
        return settings

    # What a family overrides.

    def build_networks(self) -> None:
        """Sets `generator`, and any others."""

    def roles(self, epoch_steps: int | None) -> Roles:
        """Each optimizer by name, with the weights that it moves."""
        return {}

    def phases(self, epoch_steps: int) -> list[Phase]:
        """The paper's schedule, for a corpus of `epoch_steps` batches."""
        return []

    def conditions(self, batch: Batch, noise: Noise) -> Given:
        """Those under which the generator should write the batch's own text."""
        return {
            name: batch[name] for name in CONDITIONS if name in self.generator.abilities and name in batch
        }

    def score(self, ids: tf.Tensor, **given: tf.Tensor) -> tf.Tensor | None:
        """The verdict on each sequence, from 0 to 1, if the family has a network that gives one."""
        return None

    def prepare(self, corpus: Corpus) -> None:
        """Before training, takes from the corpus whatever its shape does not tell."""

    def remarks(self, corpus: Corpus) -> list[str]:
        """What a user should hear of how it reads the corpus."""
        return []

    def appraise(self, sampler: CellSampler, texts: Sequence[str], real: Batch) -> dict[str, float]:
        """Scores on the family's own task, from a generator, its samples and held-out rows."""
        return {}

    # What a family calls.

    def require(self, *columns: str) -> None:
        """Refuses data that has no "label" or no "source"."""
        for column in columns:
            if not {"label": self.shape.classes, "source": self.shape.source_length}[column]:
                raise ZooError(
                    f"{self.family_name} needs a {column} for each text here. Give a table with "
                    f"--{column}-column, or a data set that has them, such as scenes."
                )

    def draw(
        self, count: int, noise: Noise, given: Given | None = None, temperature: float = 1.0
    ) -> tf.Tensor:
        """Ids of fresh samples."""
        return compiled_per_replica(
            lambda: sample(self.generator.given(given or {}), count, noise, temperature)
        )()

    def pick(self, *names: str) -> dict[str, Any]:
        return {name: getattr(self.settings, name) for name in names}

    def adam(self, rate: Any, *betas: float, weight_decay: float = 0.0, clip: bool = True) -> Any:
        limit = clip * self.settings.clip_norm or None
        return keras.optimizers.Adam(rate, *betas, global_clipnorm=limit, weight_decay=weight_decay or None)

    def count(self, role: str) -> tf.Tensor:
        """How many updates a role has made, for schedules."""
        return tf.convert_to_tensor(self.learners[role].optimizer.iterations)

    def in_precision(self, step: Callable[..., Any]) -> Callable[..., Any]:
        return precision(self.settings.precision)(step)

    def report(self, logs: Logs) -> Logs:
        """The epoch's running means, which is what `fit` and its callbacks expect of `train_step`."""
        return {name: self.means[name](value) for name, value in logs.items() if name in self.logged}

    def play_once(self, turns: Sequence[Turn], batch: Batch) -> Logs:
        """A `train_step` that is one step of each turn."""
        return self.report({name: value for turn in turns for name, value in turn.step(batch).items()})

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
        if "likelihood" not in self.generator.abilities:
            raise ZooError(f"{self.family_name} has no likelihood to validate on. Score its samples instead.")
        return self.generator.given(self.conditions(batch, Noise(self.seed))).log_probs(batch["ids"])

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


class Primed(Family):
    """A family whose first weights depend on the corpus's words. It comes first among the bases."""

    def prime(self, corpus: Corpus) -> None:
        raise NotImplementedError

    def needs_priming(self) -> bool:
        return True

    def build_networks(self) -> None:
        super().build_networks()
        self.primed = Memory(kind=int)
        self.primed.assign(int(not self.needs_priming()))

    def prepare(self, corpus: Corpus) -> None:
        """A model that was loaded keeps its weights."""
        if not self.primed.numpy():
            self.prime(corpus)
            self.primed.assign(1)

    def fit(self, *arguments: Any, **options: Any) -> Any:
        if not self.primed.numpy():
            raise ZooError(f"{self.family_name} needs the corpus's words: call prepare(corpus) before fit.")
        return super().fit(*arguments, **options)
