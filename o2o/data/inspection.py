"""Describes a loaded dataset, with what its checks found."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from o2o.data.level import are_fragments
from o2o.data.load import Dataset
from o2o.tasks.maze import MazeFrame

NEXT_LINE = "\n" + " " * 14


@dataclass(frozen=True)
class Coverage:
    walls: NDArray[np.bool_]
    visits: NDArray[np.int64]  # transitions that start in each cell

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
    positions = dataset.transitions.observations[:, dataset.task.position]
    return Coverage(frame.walls, frame.binned(positions))


@dataclass(frozen=True)
class Inspection:
    dataset: Dataset

    @property
    def problems(self) -> list[str]:
        """What would stop a run."""
        return [self.dataset.findings.failed[check] for check in self.dataset.findings.refused]

    def __str__(self) -> str:
        task, data = self.dataset.task, self.dataset.transitions
        lengths = data.lengths
        returns = np.add.reduceat(data.raw_rewards, data.episode_ends - lengths, dtype=float)
        terminals, findings, rate = (
            data.counts()["terminals"],
            self.dataset.findings,
            self.dataset.success_rate,
        )
        rows = {
            "dataset": self.dataset.name,
            "environment": f"{task.env.id}, at most {task.env.max_episode_steps:,} steps"
            if task.env.exists
            else "none",
            "observations": f"{task.observation.size}: {task.observation}",
            "actions": task.action.size,
            "transitions": f"{len(data):,}",
            "episodes": f"{len(lengths):,}, of {lengths.min():,} to {lengths.max():,} steps",
            "terminals": f"{terminals:,}",
            "success rate": "not recorded" if rate is None else f"{rate:.1%}",
            "reward range": f"{data.raw_rewards.min():g} to {data.raw_rewards.max():g}, untransformed",
            "returns": f"{returns.min():g} to {returns.max():g}"
            + (", of pieces of episodes" if are_fragments(data) else f", mean {returns.mean():g}"),
            "loading": NEXT_LINE.join(self.dataset.notes) or "cut and repaired nothing" * (not self.problems),
            "replay": findings.replay,
            "rewards": findings.rewards,
        }
        for title, checks in (("accepted", findings.accepted), ("refused", findings.refused)):
            rows[title] = NEXT_LINE.join(f"{check}: {findings.failed[check]}" for check in checks)
        text = "\n".join(f"{name:<14}{value}" for name, value in rows.items() if value)
        if task.env.is_maze:
            legend = "coverage, in % of transitions (# wall, . unvisited, ! inside a wall)"
            text += f"\n\n{legend}\n{maze_coverage(self.dataset)}"
        return text
