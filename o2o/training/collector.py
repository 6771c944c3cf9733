"""Steps the online environments in turn, with one pass of the policy for each round."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from o2o.common.seeds import derive_seed
from o2o.common.transfers import upload
from o2o.replay import Replay
from o2o.tasks.returns import returns_to_go
from o2o.tasks.task import Step, TaskEnv


@dataclass
class Episode:
    number: int  # in the order of starting, over all environments
    length: int = 0
    raw_return: float = 0.0
    success: bool = False  # so far, by the task's measure


class Collector:
    """Online step t belongs to environment t mod n, so a run can stop, resume or end at any step.

    Gymnasium's vector environments can't do that: they step all together, and reset without a seed.
    """

    def __init__(
        self, *, envs: Sequence[TaskEnv], replay: Replay, gamma: float, seed: int, chunk: int = 1
    ) -> None:
        self.envs, self.replay, self.gamma, self.seed = envs, replay, gamma, seed
        self.task, self.chunk = envs[0].task, chunk
        self._episodes = [Episode(number) for number in range(len(envs))]
        self._rewards: list[list[float]] = [[] for _ in envs]  # as in replay, but no read waits for a GPU
        self._observations = np.stack([self._reset(index) for index in range(len(envs))])
        self._actions = np.zeros(
            (len(envs), chunk * self.task.action.size), np.float32
        )  # of this round, or chunk
        self._finished: list[list[float]] = []  # success, return and length, since the last metrics line
        self._has_lost_one = False

    @property
    def _turn(self) -> int:
        return (self.replay.size - self.replay.dataset_size) % len(self.envs)

    def _reset(self, index: int) -> NDArray[np.float32]:
        self._rewards[index] = []
        return self.envs[index].reset(derive_seed(self.seed, "online episode", self._episodes[index].number))

    def _started(self) -> int:
        return 1 + max(episode.number for episode in self._episodes)

    def _begin_episode(self, index: int) -> None:
        self._episodes[index] = Episode(self._started())
        self._observations[index] = self._reset(index)

    def choose(self, policy: Callable[[NDArray[np.float32]], NDArray[np.float32]]) -> None:
        """At the start of a round, the action of every environment that isn't partway through a chunk."""
        if self._turn == 0 and any(due := [episode.length % self.chunk == 0 for episode in self._episodes]):
            self._actions[due] = policy(self._observations)[due]

    @property
    def _action(self) -> NDArray[np.float32]:
        return self._actions[self._turn].reshape(self.chunk, -1)[
            self._episodes[self._turn].length % self.chunk
        ]

    def step(self) -> Step:
        return self.envs[self._turn].step(self._action)

    def store(self, step: Step) -> None:
        """Ends the turn."""
        index, episode = self._turn, self._episodes[self._turn]
        reward, action = self.task.reward(step.raw_reward), self._action
        self.replay.add(
            self._observations[index], action, step.observation, reward, step.terminal, episode.number
        )
        self._observations[index] = step.observation
        self._rewards[index].append(reward)
        episode.length += 1
        episode.raw_return += step.raw_reward
        episode.success = bool(step.success) or (episode.success and self.task.score_is == "success")
        if step.episode_over:
            returns = returns_to_go(np.array(self._rewards[index], np.float32), step.terminal, self.gamma)
            rows = self.replay.newest_of(index, episode.length)
            rows.return_to_go.copy_(upload(returns, self.replay.device))
            self._finished.append([episode.success, episode.raw_return, episode.length])
            self._begin_episode(index)

    def take_metrics(self) -> dict[str, float]:
        metrics: dict[str, float] = {"train/episodes": self._started() - len(self.envs)}
        if self._finished:
            success, metrics["train/return"], metrics["train/length"] = np.mean(self._finished, 0).tolist()
            if self.task.has_success:
                metrics[f"train/{self.task.score_is}"] = success
        self._finished = []
        return metrics

    def state(self) -> dict[str, Any]:
        return self.replay.online_state() | {
            "episodes": [asdict(episode) for episode in self._episodes],
            "actions": torch.tensor(self._actions),
            "finished_episodes": self._finished,
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.replay.restore(state)
        self._episodes = [Episode(**episode) for episode in state["episodes"]]
        self._actions, self._finished = state["actions"].numpy().copy(), state["finished_episodes"]
        self._replay_episodes()

    @contextlib.contextmanager
    def environments_closed(self) -> Iterator[None]:
        """Frees the simulator for another use, and then takes the episodes up where they were."""
        for env in self.envs:
            env.close()
        yield
        for env in self.envs:
            env.reopen()
        self._replay_episodes()

    def _replay_episodes(self) -> None:
        lost = [index for index in range(len(self.envs)) if not self._replay_episode(index)]
        if lost and not self._has_lost_one:
            print("The environment doesn't repeat itself from a seed; the unfinished episode starts afresh.")
            self._has_lost_one = True
        for index in lost:
            self._begin_episode(index)

    def _replay_episode(self, index: int) -> bool:
        """The same seed and actions restore a simulator exactly; copying its positions and speeds doesn't."""
        self._observations[index] = self._reset(index)
        rows = self.replay.newest_of(index, self._episodes[index].length)
        columns = (rows.observation, rows.action, rows.reward, rows.next_observation)
        for before, action, reward, after in zip(*(column.cpu().numpy() for column in columns), strict=True):
            if not np.array_equal(self._observations[index], before):
                return False
            step = self.envs[index].step(action)
            self._observations[index] = step.observation
            self._rewards[index].append(reward)
            pays_alike = np.float32(self.task.reward(step.raw_reward)) == reward
            if step.episode_over or not (pays_alike and np.array_equal(step.observation, after)):
                return False
        return True
