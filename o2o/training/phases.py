"""What one step of each phase does, and the state that it needs to go on after a restart."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from o2o.common.transfers import upload
from o2o.errors import Diverged
from o2o.schema import OnlineSettings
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

    def take_metrics(self) -> dict[str, float]:
        return super().take_metrics() | self.collector.take_metrics()

    def state(self) -> dict[str, Any]:
        return super().state() | self.collector.state()

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        self.collector.restore(state)

    def environments_closed(self) -> AbstractContextManager[None]:
        return self.collector.environments_closed()
