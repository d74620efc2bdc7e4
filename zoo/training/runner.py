"""The one loop that plays every family's phases, with checkpoints and exact resume."""

import itertools
import math
import time
from collections.abc import Iterable
from contextlib import nullcontext

import numpy as np

from zoo.data.corpus import Batches, Corpus
from zoo.errors import ZooError
from zoo.families.base import Family
from zoo.families.schedule import Logs
from zoo.models.code_scores import collapse
from zoo.models.generator import TextGenerator
from zoo.training.checkpoint import Progress, load_checkpoint, restore, save_checkpoint, snapshot
from zoo.training.display import Display, duration
from zoo.training.folder import RunFolder
from zoo.training.journal import Journal
from zoo.training.monitor import Monitor
from zoo.training.moves import Move, moves, workload
from zoo.training.steps import Steps
from zoo.training.stopwatch import Stopwatch
from zoo.training.team import Team

CHECKPOINT_SECONDS = 30.0  # and as many times that as the seconds that saving a large model takes
_LOOKS = 10  # at the samples, in each phase; every round where the best weights are to be kept
_REHEARSAL_SECONDS = 45.0  # samples of an untrained generator are too long to time, so wait a little
_READ_SECONDS = 0.25  # reading logs makes the host wait for a GPU, so they are read in bulk
_READ_STEPS = 16


class Diverged(ZooError):
    """A loss or a weight is no longer finite."""


class Runner:
    """Every worker of a `team` runs one. What they do together may follow the step, but never the clock."""

    def __init__(
        self,
        family: Family,
        corpus: Corpus,
        folder: RunFolder,
        display: Display,
        team: Team | None = None,
        watch: Stopwatch | None = None,
    ) -> None:
        self.family, self.folder, self.display, self.team = family, folder, display, team or Team()
        self.steps = Steps(family, corpus, self.team, watch)
        self.model = TextGenerator.of(family, corpus)
        self.monitor = Monitor(self.model, family, corpus)
        self.progress = load_checkpoint(folder.checkpoint, family, self.team)
        self.left = {phase.name: workload(phase) for phase in self.steps.phases}
        self.unread: list[Logs] = []
        self.negatives: Batches | None = None
        self.began = self.read_at = self.saved_at = time.monotonic()
        self.saving_took = 0.0

    def run(self) -> Progress:
        progress, schedule = self.progress, moves(self.steps.phases)
        for move in itertools.islice(schedule, progress.step):
            self._count(move)
        if progress.step:
            self.display.say(f"Resuming from step {progress.step:,}.")
        with Journal(self.folder, progress.log_bytes) if self.team.leads else nullcontext() as self.journal:
            self._checkpoint()
            for move in schedule:
                if move.phase.adversarial and not progress.start:
                    progress.start = snapshot(self.family)
                self._play(move)
                self._count(move)
                progress.step += 1
                if move.ends_round or self._due_to_read():
                    self._catch_up(move)
        return progress

    def _due_to_read(self) -> bool:
        if self.team.workers > 1:
            return self.progress.step % _READ_STEPS == 0
        return time.monotonic() - self.read_at > _READ_SECONDS

    def _play(self, move: Move) -> None:
        negatives = None
        if move.turn.negatives:
            first = self.progress.step - move.place
            if move.place == 0:
                self.progress.pool, self.negatives = {"ids": self.steps.draw_pool(move.turn, first)}, None
            self.negatives = self.negatives or Batches(
                self.progress.pool, self.steps.size, [self.family.seed, first]
            )
            negatives = self.negatives[move.place]["ids"]
        self.unread.append(self.steps.play(move.turn, move.batch, negatives))

    def _count(self, move: Move) -> None:
        left = self.left[move.phase.name]
        left[move.turn.name] -= 1
        if move.turn.negatives and move.place == 0:
            left["negatives"] -= 1

    def _catch_up(self, move: Move) -> None:
        """Reads the logs, and does whatever has fallen due: an estimate, a round's record, a checkpoint."""
        progress, phase = self.progress, move.phase
        for name, value in [(name, float(value)) for logs in self.unread for name, value in logs.items()]:
            self._require_finite(name, [value])
            total, count = progress.sums.get(name, (0.0, 0))
            progress.sums[name] = [total + value, count + 1]
        self.unread.clear()
        self.steps.watch.lap("compute")
        if not self.steps.rehearsed and (
            move.ends_round
            or self.team.from_chief(lambda: time.monotonic() - self.began > _REHEARSAL_SECONDS)
        ):
            self._charge(phase.name)
            self.steps.rehearse()
            self.read_at = time.monotonic()
            self.display.say(self._estimate())
        self._show(move)
        if move.ends_round:
            self._end_round(move)
            self.steps.watch.lap("evaluation")
        self._charge(phase.name)
        due = self.read_at - self.saved_at > CHECKPOINT_SECONDS * max(1.0, self.saving_took)
        if due or (move.ends_round and move.round == phase.rounds):
            self._checkpoint()

    def _charge(self, phase: str) -> None:
        now = time.monotonic()
        self.progress.seconds[phase] = self.progress.seconds.get(phase, 0.0) + now - self.read_at
        self.read_at = now

    def _show(self, move: Move) -> None:
        left, whole = self.left[move.phase.name], workload(move.phase)
        if not self.steps.rehearsed:
            self.display.advance(move.phase.name, 1 - left.total() / whole.total(), None)
        else:
            seconds = self.steps.seconds_for(left)
            self.display.advance(move.phase.name, 1 - seconds / self.steps.seconds_for(whole), seconds)

    def _estimate(self) -> str:
        seconds = {name: self.steps.seconds_for(left) for name, left in self.left.items()}
        phases = [f"{name} {duration(part)}" for name, part in seconds.items() if part]
        shares = f" ({', '.join(phases)})" if len(phases) > 1 else ""
        return f"About {duration(sum(seconds.values()))} of training to go{shares}, then scoring and export."

    def _end_round(self, move: Move) -> None:
        progress, phase = self.progress, move.phase
        scores = {name: total / count for name, (total, count) in progress.sums.items()}
        last = move.round == phase.rounds
        between_looks = phase.stride * math.ceil(phase.rounds / phase.stride / _LOOKS)
        if last or phase.keep_best or (phase.watched and move.round % between_looks == 0):
            seen, texts = self.team.from_chief(self.monitor.look)
            for name, value in seen.items():
                self._require_finite(name, [value])
            scores |= seen
            heading = f"{phase.name} {move.round}/{phase.rounds}"
            self.display.report(heading, scores, texts[move.round % len(texts) :])
            if self.monitor.collapsed(texts):
                scores["collapsed"] = True
                self.display.warn(
                    f"{heading}: the generator has collapsed; {seen['unique']:.0%} of its samples differ."
                )
            if warning := collapse(seen):
                scores["posterior_collapsed"] = True
                self.display.warn(f"{heading}: {warning}")
            self._keep_if_best(move, seen)
        if self.journal:
            self.journal.write(phase.name, move.round, progress.step, sum(progress.seconds.values()), scores)
        progress.sums = {}
        if last:
            if phase.keep_best:
                restore(self.family, progress.best)
            progress.best, progress.best_score = {}, None

    def _keep_if_best(self, move: Move, seen: dict[str, float]) -> None:
        progress, adversarial = self.progress, move.phase.adversarial
        if not (adversarial or move.phase.keep_best):
            return
        score = seen["harmonic_bleu_4"] if adversarial else -seen["validation_nll"]
        if progress.best_score is None or score > progress.best_score:
            progress.best_score = score
            if adversarial and self.team.leads:
                self.model.save(self.folder.best)
            if move.phase.keep_best:
                progress.best = snapshot(self.family)

    def _checkpoint(self) -> None:
        if not self.journal:
            return
        self.steps.watch.lap("input")
        now = snapshot(self.family, optimizers=True)
        self._require_finite("a weight", now.values())
        self.progress.log_bytes = self.journal.size
        save_checkpoint(self.folder.checkpoint, now, self.progress)
        self.saved_at, self.saving_took = time.monotonic(), self.steps.watch.lap("checkpoints")

    def _require_finite(self, what: str, values: Iterable[float | np.ndarray]) -> None:
        if not all(np.isfinite(value).all() for value in values):
            raise Diverged(
                f"Training stopped: {what} is not finite by step {self.progress.step:,}. "
                f"The last good checkpoint is kept in {self.folder.path}.\n"
                "Try a lower learning rate, with --set and another --out."
            )
