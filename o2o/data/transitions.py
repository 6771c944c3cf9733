"""The transitions that a run trains on."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
import xxhash
from numpy.typing import NDArray

from o2o.data.steps import Steps
from o2o.tasks.returns import returns_to_go
from o2o.tasks.task import FixedGoal, Task


@dataclass(frozen=True, kw_only=True)
class Transitions:
    """Actions are in [−1, 1]. Rewards are untransformed, so that every algorithm can share one cache."""

    observations: NDArray[np.float32]
    next_observations: NDArray[np.float32]
    actions: NDArray[np.float32]
    raw_rewards: NDArray[np.float32]
    terminals: NDArray[np.bool_]
    episode_ends: NDArray[np.int64]  # one past each episode's last row
    fingerprint: str  # of the arrays above

    @classmethod
    def of(cls, arrays: dict[str, NDArray]) -> Self:
        digest = xxhash.xxh3_64()
        for array in arrays.values():
            digest.update(np.ascontiguousarray(array).data)
        return cls(**arrays, fingerprint=digest.hexdigest())

    def arrays(self) -> dict[str, NDArray]:
        return {name: value for name, value in vars(self).items() if name != "fingerprint"}

    @property
    def lengths(self) -> NDArray[np.int64]:
        return np.diff(self.episode_ends, prepend=0)

    def only(self, episodes: NDArray[np.bool_]) -> Self:
        rows = np.repeat(episodes, self.lengths)
        columns = {name: array[rows] for name, array in self.arrays().items() if name != "episode_ends"}
        return self.of(columns | {"episode_ends": self.lengths[episodes].cumsum()})

    def __len__(self) -> int:
        return len(self.raw_rewards)

    def episodes(self) -> Iterator[slice]:
        return (slice(start, stop) for start, stop in pairwise([0, *self.episode_ends.tolist()]))

    def returns_to_go(self, task: Task, gamma: float) -> NDArray[np.float32]:
        rewards = task.reward(self.raw_rewards)
        return np.concatenate(
            [returns_to_go(rewards[rows], self.terminals[rows.stop - 1], gamma) for rows in self.episodes()]
        )

    def counts(self) -> dict[str, int]:
        terminals = int(self.terminals.sum())
        return {"transitions": len(self), "episodes": len(self.episode_ends), "terminals": terminals}


def _relabel(steps: Steps, goal: FixedGoal, observation_size: int) -> None:
    """An episode that passes through the goal is split there, and goes on as another beyond it."""
    inside = goal.holds(steps.observations)
    reached = goal.holds(steps.next_observations) & steps.has_next & ~inside
    seen = slice(observation_size)  # the maze's own goal comes last
    steps.observations, steps.next_observations = (
        steps.observations[:, seen],
        steps.next_observations[:, seen],
    )
    steps.rewards = reached.astype(np.float32)
    steps.ends |= reached
    steps.disown_next(inside)
    steps.note("steps reach the single goal", reached.sum())
    steps.note("steps dropped that start within it, where every episode is over", inside.sum())


def adopt(steps: Steps, task: Task) -> Transitions:
    """The checked steps, as the task's environment would have produced them. `steps` is used up."""
    if task.goal:
        _relabel(steps, task.goal, task.observation.size)
    terminals = task.is_terminal(steps.rewards, steps.terminals)
    first_rows, lengths = steps.first_rows(), steps.lengths()
    before = np.cumsum(terminals) - terminals
    after_terminal = before > np.repeat(before[first_rows], lengths)
    steps.note(
        f"steps cut after an episode's first {'success' if task.ends_at_goal else 'terminal'}",
        after_terminal.sum(),
    )
    kept = ~after_terminal & (steps.has_next | terminals)
    episodes = np.repeat(np.arange(len(lengths)), lengths)[kept]

    steps.terminals = terminals
    steps.actions.clip(-1, 1, out=steps.actions)
    arrays = {}
    for name in ("observations", "next_observations", "actions", "rewards", "terminals"):
        array = vars(steps).pop(name)  # one at a time, so that the data is never held twice
        arrays[name.replace("rewards", "raw_rewards")] = array if kept.all() else array[kept]
    arrays["episode_ends"] = np.flatnonzero(np.diff(episodes, append=-1)) + 1
    return Transitions.of(arrays)
