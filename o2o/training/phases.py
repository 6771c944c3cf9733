"""What one step of each phase does, and the state that it needs to go on after a restart."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from o2o.errors import O2OError
from o2o.tasks.returns import returns_to_go
from o2o.tasks.task import TaskEnv
from o2o.training.learner import Learner
from o2o.training.seeds import derive_seed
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

    def diverged(self, what: str) -> O2OError:
        return O2OError(
            f"Training diverged by {self.name} step {self.step}: {what} is not finite. "
            "Checkpoints from before that are kept."
        )


class OfflinePhase(Phase):
    """A step is one update."""

    name = "offline"


class OnlinePhase(Phase):
    """A step is one action in the environment and, after the warm-up, one update."""

    name = "online"

    def __init__(
        self, *, env: TaskEnv, seed: int, warmup_steps: int, warmup_policy: str, **phase: Any
    ) -> None:
        super().__init__(**phase)
        self.env, self.seed = env, seed
        self.warmup_steps, self.warmup_policy = warmup_steps, warmup_policy
        self.agent, self.replay = self.learner.agent, self.learner.replay
        self._finished: list[list[float]] = []  # success, return and length, since the last metrics line
        self._begin_episode(0)

    def _begin_episode(self, number: int) -> None:
        self._episode, self._length, self._return, self._success = number, 0, 0.0, False
        self._observation = self.env.reset(derive_seed(self.seed, "online episode", number))

    def _choose_action(self) -> NDArray:
        agent = self.agent
        if self.step < self.warmup_steps and self.warmup_policy == "random":
            action = torch.empty(agent.problem.action_size, device=agent.device)
            action.uniform_(-1, 1, generator=agent.generator)
        else:
            action = agent.explore(torch.from_numpy(self._observation).to(agent.device).unsqueeze(0))[0]
        chosen = action.cpu().numpy()
        if not np.isfinite(chosen).all():
            raise self.diverged(self.learner.first_non_finite() or "the action")
        return chosen

    def advance(self) -> None:
        with self.stopwatch.timing("acting"):
            action = self._choose_action()
        # The update comes before the physics, so that a GPU works on it meanwhile. It needs one online row.
        if self.step >= max(1, self.warmup_steps):
            super().advance()
        with self.stopwatch.timing("physics"):
            step = self.env.step(action)
        with self.stopwatch.timing("update"):  # on a GPU, this write waits for the update
            reward = self.env.task.reward(step.raw_reward)
            self.replay.add(self._observation, action, step.observation, reward, step.terminal)
        self._observation = step.observation
        self._length += 1
        self._return += step.raw_reward
        self._success |= step.success
        if step.episode_over:
            self._end_episode(step.terminal)

    def _end_episode(self, terminal: bool) -> None:
        episode = self.replay.newest(self._length)
        returns = returns_to_go(episode.reward.cpu().numpy(), terminal, self.agent.gamma)
        episode.return_to_go.copy_(torch.from_numpy(returns))
        self._finished.append([self._success, self._return, self._length])
        self._begin_episode(self._episode + 1)

    def take_metrics(self) -> dict[str, float]:
        metrics = super().take_metrics() | {"train/episodes": self._episode}
        if self._finished:
            success, metrics["train/return"], metrics["train/length"] = np.mean(
                self._finished, axis=0
            ).tolist()
            if self.env.task.has_success:
                metrics["train/success"] = success
        self._finished = []
        return metrics

    def state(self) -> dict[str, Any]:
        return super().state() | {
            "online_rows": self.replay.online_rows(),
            "episode": [self._episode, self._length, self._return, self._success],
            "finished_episodes": self._finished,
        }

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        self.replay.restore_online_rows(state["online_rows"])
        self._finished = state["finished_episodes"]
        self._begin_episode(state["episode"][0])
        _, self._length, self._return, self._success = state["episode"]
        if not self._replay_unfinished_episode():
            print("The environment doesn't repeat itself from a seed; the unfinished episode starts afresh.")
            self._begin_episode(self._episode + 1)

    def _replay_unfinished_episode(self) -> bool:
        """The same seed and actions restore a simulator exactly; copying its positions and speeds doesn't."""
        episode = self.replay.newest(self._length)
        for action, expected in zip(episode.action.cpu(), episode.next_observation.cpu(), strict=True):
            self._observation = self.env.step(action.numpy()).observation
            if not np.array_equal(self._observation, expected.numpy()):
                return False
        return True
