"""Meta-CoTGAN. Yin, Li, Li and Li, AAAI 2020, arXiv:2003.11530.

RelGAN, with a mediator that learns the mixture of real text and samples and so keeps the modes that the
generator drops. Matching it is a meta-task, judged at the weights that an adversarial step would give.

    theta' = theta - alpha grad L_adv(theta)
    L = L_adv(theta) + lambda sum_t KL(M(. | x_<t) || G_theta'(. | x_<t)), on real x

The gradient passes through theta', second derivatives included, unless `first_order` is set.
"""

import contextlib
import functools

import keras
import tensorflow as tf
from pydantic import NonNegativeFloat, PositiveFloat
from pydantic.dataclasses import dataclass

from zoo.families.base import Roles
from zoo.families.mediation import divergence, train_mediator
from zoo.families.relaxed.relgan import COMPACT_SHORT, SMOKE, RelGAN, RelGANSettings
from zoo.families.schedule import Batch, Logs, Turn
from zoo.losses.likelihood import kl_divergence
from zoo.ops.derivatives import differentiate
from zoo.ops.noise import Noise
from zoo.ops.packing import twice_differentiable
from zoo.ops.weights import copy_weights, reading


@dataclass(frozen=True, kw_only=True)
class MetaCoTGANSettings(RelGANSettings):
    """These four are our guesses."""

    meta_weight: NonNegativeFloat = 1.0  # lambda
    meta_rate: NonNegativeFloat = 1e-4  # alpha: the generator's own rate
    mediator_rate: PositiveFloat = 1e-4
    first_order: bool = False


@keras.saving.register_keras_serializable("zoo")
class MetaCoTGAN(RelGAN):
    family_name = "meta-cotgan"
    defaults = MetaCoTGANSettings()
    presets = {"paper": {}, "compact": COMPACT_SHORT | {"meta_weight": 0.1}, "smoke": SMOKE}
    logged = (*RelGAN.logged, "mediator_nll", "mediator_kl")
    settings: MetaCoTGANSettings

    def train_step(self, batch: Batch) -> Logs:
        return self.report(self.mediator_step(batch)) | super().train_step(batch)

    def generator_loss(self, batch: Batch, noise: Noise) -> tuple[tf.Tensor, Logs]:
        settings, weights = self.settings, self.generator.trainable_weights
        theta = [tf.convert_to_tensor(weight) for weight in weights]
        objective = functools.partial(super().generator_loss, batch, noise)
        order = contextlib.nullcontext() if settings.first_order else twice_differentiable()
        with order, reading(weights, theta):
            adversarial, logs, slopes = differentiate(objective, theta)
        if settings.first_order:
            slopes = map(tf.stop_gradient, slopes)
        ahead = [now - settings.meta_rate * slope for now, slope in zip(theta, slopes, strict=True)]
        with reading(weights, ahead):
            kl = divergence(
                lambda ours, theirs: kl_divergence(theirs, ours), self.generator, self.mediator, batch["ids"]
            )
        return adversarial + settings.meta_weight * kl, logs | {"mediator_kl": kl}

    def mediator_step(self, batch: Batch) -> Logs:
        """The mediator begins as a copy of the pretrained generator."""
        copy_weights(self.generator, self.mediator, when=tf.equal(self.count("mediator"), 0))
        return train_mediator(self.mediator, self.generator, batch["ids"], self.learners["mediator"])

    def build_networks(self) -> None:
        super().build_networks()
        self.mediator = self.build_generator()

    def roles(self, epoch_steps: int | None) -> Roles:
        own = (self.mediator.trainable_weights, self.adam(self.settings.mediator_rate))
        return super().roles(epoch_steps) | {"mediator": own}

    def game_turns(self, critic: Turn) -> list[Turn]:
        return [Turn(self.mediator_step), *super().game_turns(critic)]
