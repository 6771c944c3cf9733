"""What the trust check sees along the evaluation episodes, binned by position in the maze."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from o2o.agents.trust import TrustChecked
from o2o.files import atomic_write
from o2o.policy import Outcome
from o2o.tasks.maze import MazeFrame
from o2o.tasks.returns import returns_to_go
from o2o.tasks.task import Task

FORMAT_VERSION = 1
BINS_PER_CELL = 3


class TrustMaps:
    def __init__(self, folder: Path, agent: TrustChecked, task: Task) -> None:
        self.folder, self.agent, self.task, self.frame = folder, agent, task, MazeFrame.of(task.env)

    def _path(self, step: int) -> Path:
        return self.folder / f"online-{step:010d}.npz"

    def wind_back(self, step: int) -> None:
        """Drops the maps that a run resumed at `step` will draw again, or never reach."""
        for path in self.folder.glob("online-*.npz"):
            if path >= self._path(step):
                path.unlink()

    def write(self, step: int, outcomes: Sequence[Outcome]) -> None:
        task, agent, walls = self.task, self.agent, self.frame.walls
        observations = np.concatenate([outcome.observations for outcome in outcomes])
        returns = np.concatenate(
            [returns_to_go(task.reward(o.raw_rewards), o.terminal, agent.gamma) for o in outcomes]
        )
        states = torch.from_numpy(observations).to(agent.device)
        reference, sigma, trusted = (tensor.cpu().numpy() for tensor in agent.verdict(states))

        positions = observations[:, task.observation.columns("achieved_goal")]
        visits = self.frame.binned(positions, BINS_PER_CELL)
        values = {"reference": reference, "error": reference - returns, "sigma": sigma, "trusted": trusted}
        with np.errstate(invalid="ignore"):  # a bin without visits is NaN
            grids = {
                name: self.frame.binned(positions, BINS_PER_CELL, v) / visits for name, v in values.items()
            }
        goals = observations[:, task.observation.columns("desired_goal")]
        arrays: dict[str, Any] = {name: grid.astype(np.float32) for name, grid in grids.items()}
        arrays |= {
            "visits": visits.astype(np.float32),
            "walls": walls,
            "goal": self.frame.in_cells(goals).mean(0),
        }
        with atomic_write(self._path(step)) as file:
            np.savez_compressed(file, format_version=FORMAT_VERSION, step=step, beta=agent.beta, **arrays)
