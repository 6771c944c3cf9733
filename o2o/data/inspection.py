"""Describes a loaded dataset, and checks it against its environment."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from o2o.data.load import Dataset
from o2o.data.replay_check import ReplayCheck, replay_sample
from o2o.tasks.maze import MazeFrame

MOST_IN_WALLS = 0.001


@dataclass(frozen=True)
class Coverage:
    walls: NDArray[np.bool_]
    visits: NDArray[np.int64]  # transitions that start in each cell

    @property
    def share_in_walls(self) -> float:
        return float(self.visits[self.walls].sum() / self.visits.sum())

    def __str__(self) -> str:
        def cell(wall: bool, visits: int) -> str:
            share = f"{100 * visits / self.visits.sum():.1f}"
            if wall:
                return f"!{share}" if visits else "#####"
            return share if visits else "."

        rows = ["   " + "".join(f"{column:>5}" for column in range(self.walls.shape[1]))]
        for index, (walls, visits) in enumerate(zip(self.walls, self.visits, strict=True)):
            rows.append(f"{index:>2} " + "".join(f"{text:>5}" for text in map(cell, walls, visits)))
        return "\n".join(rows)


def maze_coverage(dataset: Dataset) -> Coverage:
    frame = MazeFrame.of(dataset.task)
    positions = dataset.transitions.observations[:, dataset.task.observation.columns("achieved_goal")]
    return Coverage(frame.walls, frame.binned(positions))


def terminals_at_the_limit(dataset: Dataset) -> int:
    """How many episodes run exactly to the limit, if there are several and every one ends in a terminal."""
    env, data = dataset.task.env, dataset.transitions
    full_length = np.isin(
        np.diff(data.episode_ends, prepend=0), (env.collection_limit, env.max_episode_steps)
    )
    ends = data.terminals[data.episode_ends[full_length] - 1]
    return len(ends) if len(ends) >= 3 and ends.all() and not dataset.task.ends_at_goal else 0


@dataclass(frozen=True)
class Inspection:
    dataset: Dataset
    coverage: Coverage | None
    replay: ReplayCheck | None

    @classmethod
    def of(cls, dataset: Dataset, replayed: int) -> "Inspection":
        coverage = maze_coverage(dataset) if dataset.task.env.is_maze else None
        return cls(dataset, coverage, replay_sample(dataset.task, dataset.transitions, replayed))

    @property
    def problems(self) -> list[str]:
        problems = []
        if self.coverage and self.coverage.share_in_walls > MOST_IN_WALLS:
            share, env_id = self.coverage.share_in_walls, self.dataset.task.env.id
            problems.append(f"{share:.1%} of the positions lie inside the walls of {env_id}.")
        if self.replay and not self.replay.passed:
            problems.append(str(self.replay))
        if count := terminals_at_the_limit(self.dataset):
            problems.append(
                f"All {count:,} episodes that reach the time limit end in a terminal. If the data stores "
                "`done` as its terminals, clear those flags: a time limit must bootstrap."
            )
        return problems

    def __str__(self) -> str:
        task, data = self.dataset.task, self.dataset.transitions
        lengths = np.diff(data.episode_ends, prepend=0)
        returns = np.add.reduceat(data.raw_rewards, data.episode_ends - lengths, dtype=float)
        terminals = data.counts()["terminals"]
        rows = {
            "dataset": self.dataset.name,
            "environment": f"{task.env.id}, at most {task.env.max_episode_steps:,} steps",
            "observations": f"{task.observation.size}: {task.observation}",
            "actions": task.action.size,
            "transitions": f"{len(data):,}",
            "episodes": f"{len(lengths):,}, of {lengths.min():,} to {lengths.max():,} steps",
            "terminals": f"{terminals:,}",
            "success rate": f"{terminals / len(lengths):.1%}" if task.ends_at_goal else "not recorded",
            "reward range": f"{data.raw_rewards.min():g} to {data.raw_rewards.max():g}, as stored",
            "returns": f"{returns.min():g} to {returns.max():g}, mean {returns.mean():g}",
            "loading": f"\n{'':<14}".join(self.dataset.notes) or "cut and repaired nothing",
            "replay": self.replay or "not checked: this environment's state can't be set from an observation",
        }
        text = "\n".join(f"{name:<14}{value}" for name, value in rows.items())
        if self.coverage:
            text += (
                f"\n\ncoverage, in % of transitions (# wall, . unvisited, ! inside a wall)\n{self.coverage}"
            )
        return text
