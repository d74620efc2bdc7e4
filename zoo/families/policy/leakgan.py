"""LeakGAN. Guo, Lu, Cai, Zhang, Yu and Wang, AAAI 2018, arXiv:1709.08624.

At every step the generator reads the discriminator's features of the text so far. A Manager turns
them into a goal, a direction in feature space, and a Worker picks words that move that way. The
Manager learns from the discriminator's verdict, and the Worker from how well it followed the goals.

    f_t = CNN(y_1..t)      g_t = unit(Manager(f_t))      w_t = unit(W_psi (g_t + ... + g_(t-c+1)))
    G(. | y_1..t) = softmax(O_t w_t), where the Worker's output O_t is [vocabulary, goal size]

These are the paper's rules, not the released code's: goals are summed over a sliding window, ranks
are really sorted, and each word earns its own reward. The paper has no end token. Ours earns what
words earn on average at its position: it always moves the features the same way, so it would meet its
goal better than any word, and sentences would shrink to nothing. Also ours, and off in the `paper`
preset: `tied` factorises O_t through the embedding, and `baseline` centres the Worker's rewards.
"""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import keras
import tensorflow as tf
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from pydantic.dataclasses import dataclass

from zoo.data.vocabulary import END, FREE
from zoo.decoding.cell import StepCell, Writer
from zoo.decoding.loop import decode, lanes_for, sample
from zoo.families.adversarial import COMPACT_CRITIC, SMOKE_CRITIC
from zoo.families.base import Roles
from zoo.families.leaking import LEAK_SIZES, Leaking, LeakingSettings
from zoo.families.schedule import Batch, Logs, Turn
from zoo.families.settings import COMPACT_LSTM, SMOKE_LSTM, Share
from zoo.families.updates import minimize
from zoo.losses.likelihood import masked_mean, negative_log_likelihood
from zoo.losses.policy import mean_of_others, policy_gradient, rank_rescale
from zoo.networks.cnn import CNNFeatures, Windows
from zoo.networks.layers import LSTM, Words, affine, normal, unit
from zoo.ops.noise import Noise, dropout
from zoo.ops.packing import map_live
from zoo.ops.products import product
from zoo.ops.sequences import Nest, live_mask, scored_mask, shift_right


class Manager(keras.layers.Layer):
    """Features in, goals out."""

    def __init__(self, features: int, units: int) -> None:
        super().__init__(name="manager")
        self.lstm = LSTM(features, units, "lstm")
        self.kernel = self.add_weight((units, features), normal())
        self.bias = self.add_weight((features,), normal())
        self.built = True

    def step(self, state: Nest, features: tf.Tensor) -> tuple[Nest, tf.Tensor]:
        state = self.lstm.step(state, features)
        return state, _goal(state[0], self.kernel, self.bias)

    def unroll(self, features: tf.Tensor, live: tf.Tensor) -> tf.Tensor:
        return map_live(_goal, [self.lstm.unroll(features, live)], live, [self.kernel, self.bias])


def _goal(hidden: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor) -> tf.Tensor:
    return unit(affine(hidden, kernel, bias))


def _steer(hidden: tf.Tensor, goals: tf.Tensor, *factor: tf.Tensor) -> tf.Tensor:
    """`h outer w`. Projected onto the vocabulary it gives `O_t w_t`, and O_t itself is never formed."""
    outer = tf.reshape(unit(goals)[:, :, None] * hidden[:, None], [-1, goals.shape[1] * hidden.shape[1]])
    return product(outer, *factor) if factor else outer


class State(NamedTuple):
    windows: Windows
    manager: Nest
    worker: Nest
    goals: tf.Tensor  # the last c, each already multiplied by W_psi: [batch, c, goal size]


class Trace(NamedTuple):
    features: tf.Tensor  # f_0 .. f_T: [batch, time + 1, features]
    goals: tf.Tensor  # g_0 .. g_(T-1): [batch, time, features]
    log_probs: tf.Tensor  # [batch, time]


class LeakGenerator(StepCell):
    """The Manager, the Worker and the discriminator's feature extractor, which sampling needs too."""

    kind = "leakgan"
    abilities = StepCell.abilities | {"prefix_features"}

    def __init__(
        self,
        embedding: int,
        hidden: int,
        tied: bool,
        dropout: float,
        manager_hidden: int,
        goal_size: int,
        horizon: int,
        critic_embedding: int,
        critic_widths: Sequence[int],
        critic_filters: Sequence[int],
        **shape: Any,
    ) -> None:
        super().__init__(**shape)
        self.dropout, self.horizon = dropout, horizon
        self.leak = CNNFeatures(self.shape, critic_embedding, critic_widths, critic_filters)
        self.manager = Manager(self.leak.size, manager_hidden)
        self.words = Words(self.shape, embedding, goal_size * hidden, tied)
        self.worker = LSTM(embedding, hidden, "worker")
        self.psi = self.add_weight((self.leak.size, goal_size), normal())
        self.factor = [self.add_weight((goal_size * hidden, embedding), normal(hidden**-0.5))] if tied else []

    @property
    def worker_weights(self) -> list[keras.Variable]:
        return [*self.words.weights, *self.worker.weights, self.psi, *self.factor]

    def initial_state(self, batch_size: int | tf.Tensor) -> State:
        goals = tf.zeros([batch_size, self.horizon, self.psi.shape[1]])
        blank = State((), self.manager.lstm.zero_state(batch_size), self.worker.zero_state(batch_size), goals)
        start = tf.fill([batch_size], END)
        return self._read(blank, self.leak.no_windows(batch_size), start, tf.zeros_like(start))

    def advance(self, state: State, token: tf.Tensor, position: tf.Tensor) -> State:
        return self._read(state, self.leak.extend(state.windows, token, position), token, position + 1)

    def _read(self, state: State, windows: Windows, token: tf.Tensor, length: tf.Tensor) -> State:
        manager, goal = self.manager.step(state.manager, self.leak.of_windows(windows, length))
        goals = tf.concat([state.goals[:, 1:], tf.matmul(goal, self.psi)[:, None]], axis=1)
        return State(windows, manager, self.worker.step(state.worker, self.words.embed(token)), goals)

    def logits(self, state: State, position: tf.Tensor) -> tf.Tensor:
        return self.words.logits(
            _steer(state.worker[0], tf.reduce_sum(state.goals, 1), *self.factor), position
        )

    def log_probs(self, ids: tf.Tensor, noise: Noise | None = None) -> tf.Tensor:
        return self.trace(ids, noise).log_probs

    def prefix_features(self, ids: tf.Tensor) -> tf.Tensor:
        """The discriminator's view of the first 0, 1, ... tokens: `[batch, time + 1, features]`."""
        return self.leak.of_prefixes(ids)

    def trace(self, ids: tf.Tensor, noise: Noise | None = None) -> Trace:
        """Teacher forcing. No gradient passes from the Worker to the Manager, or from either to the CNN."""
        live = live_mask(ids)
        features = tf.stop_gradient(self.prefix_features(ids))
        goals = self.manager.unroll(features[:, :-1], live)
        embedded = tf.matmul(tf.stop_gradient(goals), self.psi)
        recent = tf.add_n([shift_right(embedded, lag) for lag in range(self.horizon)])
        inputs = dropout(self.words.embed(shift_right(ids)), self.dropout, noise, "inputs")
        hidden = dropout(self.worker.unroll(inputs, live), self.dropout / 2, noise, "hidden")
        outputs = dropout(
            map_live(_steer, [hidden, recent], live, self.factor), self.dropout, noise, "outputs"
        )
        return Trace(features, goals, self.words.log_probs(outputs, ids))


def goal_alignment(trace: Trace, steps: int) -> tf.Tensor:
    """`cos(f_(t+steps) - f_t, g_t)` as `[batch, time]`. Past the end the features stay as they were."""
    length = trace.goals.shape[1]
    later = tf.gather(trace.features, tf.minimum(tf.range(length) + steps, length), axis=1)
    return tf.reduce_sum(unit(later - trace.features[:, :-1]) * trace.goals, axis=-1)


def intrinsic_rewards(trace: Trace, horizon: int) -> tf.Tensor:
    """For the token that leads to f_t: `(1/c) sum_(i=1..c) cos(f_t - f_(t-i), g_(t-i))`, where t >= i."""
    return tf.add_n([shift_right(goal_alignment(trace, i), i - 1) for i in range(1, horizon + 1)]) / horizon


@dataclass(frozen=True, kw_only=True)
class LeakGANSettings(LeakingSettings):
    """From the authors' code for the oracle task, except where noted."""

    manager_hidden: PositiveInt = 32
    goal_size: PositiveInt = 16
    horizon: PositiveInt = 4
    rank_slope: PositiveFloat = 12.0  # the paper
    worker_reward: Literal["token", "batch"] = "token"  # the paper; the code gives all the batch's mean
    cooled_tokens: NonNegativeInt = 0  # the paper; the code draws 2 of each sample at temperature 2/3
    mle_epochs: NonNegativeInt = 80
    mle_rate: PositiveFloat = 0.0015
    critic_dropout: Share = 0.0
    critic_l2: NonNegativeFloat = 0.0
    critic_rate: PositiveFloat = 5e-5
    negative_temperature: PositiveFloat = 2 / 3
    iterations: NonNegativeInt = 800
    generator_rate: PositiveFloat = 0.0015
    rollouts: PositiveInt = 4
    interleave_every: PositiveInt = 15  # iterations; the authors' code for COCO, as is the next
    interleave_steps: NonNegativeInt = 62


COMPACT = {  # tuned on the validation captions of COCO
    "manager_hidden": 64,
    "goal_size": 4,
    "dropout": 0.45,
    "mle_rate": 4e-3,
    "mle_epochs": 14,
    "cycles": 14,
    "critic_dropout": 0.25,
    "critic_pretraining": 672,
    "negative_temperature": 1.0,
    "iterations": 400,
    "generator_steps": 2,
    "generator_rate": 2.5e-5,
    "interleave_every": 1,
    "interleave_steps": 1,
}
SMOKE = {"manager_hidden": 8, "goal_size": 4, "cycles": 1, "interleave_every": 2, "interleave_steps": 2}


@keras.saving.register_keras_serializable("zoo")
class LeakGAN(Leaking):
    family_name = "leakgan"
    defaults = LeakGANSettings()
    presets = {
        "paper": {},
        "compact": COMPACT_LSTM | COMPACT_CRITIC | COMPACT,
        "smoke": SMOKE_LSTM | SMOKE_CRITIC | SMOKE,
    }
    logged = ("manager_loss", "worker_loss", "intrinsic_reward", "reward", "critic_loss", "critic_accuracy")
    settings: LeakGANSettings
    generator: LeakGenerator

    def generator_step(self, batch: Batch) -> Logs:
        settings, worker, manager = self.settings, self.learners["worker"], self.learners["manager"]
        horizon = settings.horizon
        ids, values = self.sample_and_value(batch["ids"].shape[0], worker.noise(), stride=horizon)
        # Rollouts start after every c-th token, so one of them falls within each goal's reach.
        merit = tf.repeat(rank_rescale(values, settings.rank_slope), horizon, axis=1)[:, : ids.shape[1]]

        def objective() -> tuple[tf.Tensor, Logs]:
            live, trace = live_mask(ids), self.generator.trace(ids)
            manager_loss = -masked_mean(merit * goal_alignment(trace, horizon), live)

            rewards, words = intrinsic_rewards(trace, horizon), tf.not_equal(ids, END)
            mean_reward, usual = masked_mean(rewards, words), mean_of_others(rewards, words)
            rewards = tf.where(words, rewards, usual)
            if settings.worker_reward == "batch":
                rewards = mean_reward
            elif settings.baseline:
                rewards -= usual
            worker_loss = policy_gradient(trace.log_probs, rewards, live)
            logs = {"manager_loss": manager_loss, "worker_loss": worker_loss, "intrinsic_reward": mean_reward}
            return manager_loss + worker_loss, logs | {"reward": tf.reduce_mean(values[:, -1])}

        return minimize(objective, worker, manager)

    def draw_for_training(self, writer: Writer, count: int, noise: Noise) -> tf.Tensor:
        """The released code draws the first tokens cooled, and so teaches the Worker to cool itself."""
        if not self.settings.cooled_tokens:
            return super().draw_for_training(writer, count, noise)
        cooled = sample(self.generator, count, noise.fork("cooled"), 2 / 3)
        forced = tf.where(tf.range(cooled.shape[1]) < self.settings.cooled_tokens, cooled, FREE)
        return decode(self.generator, noise.uniform(cooled.shape), forced=forced, lanes=lanes_for(count)).ids

    def mle_loss(self, batch: Batch, noise: Noise) -> tuple[tf.Tensor, Logs]:
        """The Worker predicts real words, and the Manager predicts how real text moves the features."""
        ids = batch["ids"]
        trace = self.generator.trace(ids, noise)
        nll = negative_log_likelihood(trace.log_probs, scored_mask(ids))
        alignment = masked_mean(goal_alignment(trace, self.settings.horizon), live_mask(ids))
        return nll - alignment, {"nll": nll, "goal_alignment": alignment}

    def interleaved_step(self, batch: Batch) -> Logs:
        """Maximum likelihood amid the game, at the game's learning rate, to hold off collapse."""
        return self.mle_step(batch, "interleaved")

    def build_generator(self) -> LeakGenerator:
        sizes = self.pick("embedding", "hidden", "tied", "dropout", "manager_hidden", "goal_size", "horizon")
        return LeakGenerator(**vars(self.shape), **sizes, **self.pick(*LEAK_SIZES))

    def roles(self, epoch_steps: int | None) -> Roles:
        worker, manager = self.generator.worker_weights, self.generator.manager.weights
        shared, rate = super().roles(epoch_steps), self.settings.generator_rate
        return {
            "worker": (worker, self.player_adam(rate)),
            "manager": (manager, self.player_adam(rate)),
            **{name: shared[name] for name in ("discriminator", "head")},
            "mle": (worker + manager, self.mle_optimizer(epoch_steps)),
            "interleaved": (worker + manager, self.adam(rate)),
        }

    def game_turns(self) -> list[Turn]:
        steps, every = self.pick("interleave_steps", "interleave_every").values()
        return [*super().game_turns(), Turn(self.interleaved_step, steps, every=every)]
