"""What one step of each phase does, and the state that it needs to go on after a restart."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from o2o.common.transfers import upload
from o2o.errors import Diverged
from o2o.replay import Rows
from o2o.runs.rounds import Round
from o2o.schema import EvalSettings, OnlineSettings
from o2o.training.collector import Collector
from o2o.training.learner import Learner
from o2o.training.stopwatch import Stopwatch


class Phase:
    name: str

    def __init__(self, *, learner: Learner, steps: int, stopwatch: Stopwatch) -> None:
        self.learner, self.steps, self.stopwatch = learner, steps, stopwatch
        self.step = 0
        self.updates = 0  # in this process

    def advance(self) -> None:
        with self.stopwatch.timing("update"):
            self.learner.step()
        self.updates += 1

    def is_due(self, every: int) -> bool:
        return self.step == self.steps or (self.step > 0 and self.step % every == 0)

    def evaluates(self, schedule: EvalSettings) -> bool:
        return self.is_due(schedule.every)

    @property
    def ends_round(self) -> int | None:
        return None

    def take_metrics(self) -> dict[str, float]:
        return self.learner.take_averages()

    def state(self) -> dict[str, Any]:
        return self.learner.state()

    def restore(self, state: dict[str, Any]) -> None:
        self.learner.restore(state)

    def environments_closed(self) -> AbstractContextManager[None]:
        return nullcontext()

    def check_finite(self) -> None:
        with self.stopwatch.timing("update"):  # on a GPU, this read waits for the updates still queued
            name = self.learner.first_non_finite()
        if name:
            raise self.diverged(name)

    def diverged(self, what: str) -> Diverged:
        return Diverged(
            f"Training diverged by {self.name} step {self.step}: {what} is not finite. "
            "Checkpoints from before that are kept."
        )


class OfflinePhase(Phase):
    """A step is one update."""

    name = "offline"


class OnlinePhase(Phase):
    """A step is one action in one environment. After the warm-up, every few steps come with an update."""

    name = "online"

    def __init__(self, *, collector: Collector, settings: OnlineSettings, **phase: Any) -> None:
        super().__init__(steps=settings.steps, **phase)
        self.collector, self.settings = collector, settings
        self.first_update = max(settings.steps_per_update, settings.warmup_steps)

    def _explore(self, observations: NDArray[np.float32]) -> NDArray[np.float32]:
        """The warm-up's last round is random to its end."""
        agent = self.learner.agent
        if self.step < self.settings.warmup_steps and self.settings.warmup_policy == "random":
            actions = torch.empty(
                len(observations), agent.view.chunk * agent.view.task.action_size, device=agent.device
            )
            actions.uniform_(-1, 1, generator=agent.generator)
        else:
            actions = agent.explore(upload(observations, agent.device))
        chosen = actions.cpu().numpy()
        if not np.isfinite(chosen).all():
            raise self.diverged(self.learner.first_non_finite() or "the action")
        return chosen

    def advance(self) -> None:
        with self.stopwatch.timing("acting"):  # on a GPU, reading the action waits for the updates
            self.collector.choose(self._explore)
        # The update comes before the physics, so that a GPU works on it meanwhile.
        since_first = self.step - self.first_update
        if since_first >= 0 and since_first % self.settings.steps_per_update == 0:
            super().advance()
        with self.stopwatch.timing("physics"):
            step = self.collector.step()
        with self.stopwatch.timing("update"):
            self.collector.store(step)

    def evaluates(self, schedule: EvalSettings) -> bool:
        return super().evaluates(schedule) or self.step in schedule.early

    def take_metrics(self) -> dict[str, float]:
        return super().take_metrics() | self.collector.take_metrics()

    def state(self) -> dict[str, Any]:
        return super().state() | self.collector.state()

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        self.collector.restore(state)

    def environments_closed(self) -> AbstractContextManager[None]:
        return self.collector.environments_closed()


class RecordedPhase(Phase):
    """A step is one transition that was recorded elsewhere, and comes with its share of its round's updates.

    All of a round's rows can be drawn from its first update on, so only its end is evaluated.
    """

    name = "online"

    def __init__(
        self, *, rounds: Sequence[Round], rows: Callable[[Round], tuple[Rows, torch.Tensor]], **phase: Any
    ) -> None:
        super().__init__(steps=rounds[-1].end if rounds else 0, **phase)
        self._rounds, self._rows = rounds, rows
        self._ends = [rounds[0].start if rounds else 0, *(each.end for each in rounds)]

    def _round_of(self, step: int) -> Round:
        return next(each for each in self._rounds if step <= each.end)

    def advance(self) -> None:
        current = self._round_of(self.step + 1)
        if self.step == current.start:
            self.learner.replay.extend(*self._rows(current))
            self.learner.updates = 0  # a larger buffer is another graph, which must repay its own compiling
        for _ in range(current.updates_by(self.step), current.updates_by(self.step + 1)):
            super().advance()

    def is_due(self, every: int) -> bool:
        """`every` counts a round's updates, since those are what takes time."""
        if self.step in self._ends:
            return True
        current = self._round_of(self.step)
        return current.updates_by(self.step) // every > current.updates_by(self.step - 1) // every

    def evaluates(self, schedule: EvalSettings) -> bool:
        return self.step in self._ends

    @property
    def ends_round(self) -> int | None:
        """Round 0 is whatever fine-tuning in a simulator came before."""
        return self._ends.index(self.step) if self.step and self.step in self._ends else None

    def take_metrics(self) -> dict[str, float]:
        metrics = super().take_metrics()
        if self.ends_round:
            ended = self._round_of(self.step)
            metrics |= {"round": ended.number, "round/return": ended.mean_return}
            metrics |= {} if ended.success is None else {"round/success": ended.success}
        return metrics

    def state(self) -> dict[str, Any]:
        return super().state() | self.learner.replay.online_state()

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        self.learner.replay.restore(state)
