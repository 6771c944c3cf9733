"""Validated transitions as flat arrays, and how stored episodes become them."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import xxhash
from numpy.typing import NDArray

from o2o.data.source import Episode, Source
from o2o.errors import O2OError
from o2o.tasks.returns import returns_to_go
from o2o.tasks.task import Task

ARRAYS = ("observations", "next_observations", "actions", "raw_rewards", "terminals", "episode_ends")
ACTION_TOLERANCE = 1e-4  # of the half-range: rounding, not a different action space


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
    repairs: dict[str, int]  # what loading changed, and how often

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


def size_in_bytes(transitions: int, task: Task) -> int:
    return transitions * (4 * (2 * task.observation.size + task.action.size + 1) + 1)


def read_transitions(source: Source, task: Task) -> Transitions:
    most = source.description.most_transitions
    # Allocated once: pages that stay unwritten cost nothing, and nothing is held twice.
    arrays: dict[str, NDArray] = {
        "observations": np.empty((most, task.observation.size), np.float32),
        "next_observations": np.empty((most, task.observation.size), np.float32),
        "actions": np.empty((most, task.action.size), np.float32),
        "raw_rewards": np.empty(most, np.float32),
        "terminals": np.empty(most, np.bool_),
    }
    repairs: Counter[str] = Counter()
    ends = [0]
    for episode in source.episodes(task):
        repairs.update(episode.repairs)
        if not len(episode.actions):
            continue
        try:
            _check(episode, task)
        except O2OError as error:
            raise O2OError(f"In {episode.name} of {source.path}, {error}.") from error
        columns = _adopt(episode, task, repairs)
        ends.append(ends[-1] + len(columns[0]))
        if ends[-1] > most:
            raise O2OError(f"{source.path} holds more than the {most} steps that its metadata says.")
        for array, column in zip(arrays.values(), columns, strict=True):
            array[ends[-2] : ends[-1]] = column

    arrays = {name: array[: ends[-1]] for name, array in arrays.items()}
    arrays["episode_ends"] = np.array(ends[1:], np.int64)
    if not ends[-1]:
        raise O2OError(f"{source.path} holds no complete transition.")
    if not arrays["raw_rewards"].any():
        raise O2OError(
            f"In every episode of {source.path} (episode 0 to {len(ends) - 2}) the rewards are all 0: "
            "there is no reward to learn from."
        )
    digest = xxhash.xxh3_64()
    for array in arrays.values():
        digest.update(array.data)
    return Transitions(**arrays, fingerprint=digest.hexdigest(), repairs=dict(+repairs))


def _check(episode: Episode, task: Task) -> None:
    steps = len(episode.actions)
    for field, width in (
        ("observations", (task.observation.size,)),
        ("next_observations", (task.observation.size,)),
        ("actions", (task.action.size,)),
        ("rewards", ()),
        ("terminations", ()),
    ):
        values, name = getattr(episode, field), field.replace("_", " ")
        if values.shape != (steps, *width):
            raise O2OError(f"the {name} have shape {values.shape}, where {(steps, *width)} is needed")
        _refuse_any(~np.isfinite(values), values, f"the {name} must be finite")
    outside = np.abs(task.action.to_unit(episode.actions)) > 1 + ACTION_TOLERANCE
    _refuse_any(outside, episode.actions, "the actions must lie inside the environment's action space")
    if task.ends_at_goal:
        rewards = episode.rewards
        _refuse_any((rewards != 0) & (rewards != 1), rewards, "the rewards of a sparse maze must be 0 or 1")


def _refuse_any(wrong: NDArray, values: NDArray, rule: str) -> None:
    if wrong.any():
        where = tuple(np.argwhere(wrong)[0])
        raise O2OError(f"{rule}, but step {where[0]} has {values[where]:g}")


def _adopt(episode: Episode, task: Task, repairs: Counter[str]) -> tuple[NDArray, ...]:
    """The episode as the task's environment would have produced it."""
    terminals = task.is_terminal(episode.rewards, episode.terminations != 0)
    steps = int(terminals.argmax()) + 1 if terminals.any() else len(terminals)
    reason = "success" if task.ends_at_goal else "terminal"
    repairs[f"steps cut after an episode's first {reason}"] += len(terminals) - steps

    observations = episode.observations[:steps]
    if task.env.is_maze and task.env.id.startswith("PointMaze"):
        # That data is one long run, cut at each success, so row 0 still shows the goal just reached.
        goal = task.observation.columns("desired_goal")
        if (observations[0, goal] != episode.next_observations[0, goal]).any():
            observations = observations.copy()
            observations[0, goal] = episode.next_observations[0, goal]
            repairs["first rows given their own episode's goal"] += 1
    actions = task.action.to_unit(episode.actions[:steps]).clip(-1, 1)
    return (
        observations,
        episode.next_observations[:steps],
        actions,
        episode.rewards[:steps],
        terminals[:steps],
    )
