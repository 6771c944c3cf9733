"""An agent's diagnostics along the evaluation episodes, binned by position in the maze."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from o2o.agents.base import Agent
from o2o.d4rl.ant_maze import MEAN_GOAL_OFFSET, centre_of
from o2o.evaluation.episodes import Outcome
from o2o.nets.modes import in_eval_mode
from o2o.tasks.maze import MazeFrame
from o2o.tasks.returns import returns_to_go
from o2o.tasks.task import Task

BINS_PER_CELL = 3


class Mapper:
    def __init__(self, agent: Agent, task: Task) -> None:
        self.agent, self.task, self.frame = agent, task, MazeFrame.of(task)

    @classmethod
    def of(cls, agent: Agent, task: Task) -> "Mapper | None":
        """None where there is no maze, or nothing to map."""
        has_maps = task.env.is_maze and _diagnose(agent, np.zeros((1, task.observation.size), np.float32))
        return cls(agent, task) if has_maps else None

    def arrays(self, outcomes: Sequence[Outcome]) -> dict[str, Any]:
        task, frame = self.task, self.frame
        observations = np.concatenate([outcome.observations for outcome in outcomes])
        values = _diagnose(self.agent, observations)
        if "reference" in values:
            returns = [
                returns_to_go(task.reward(o.raw_rewards), o.terminal, self.agent.gamma) for o in outcomes
            ]
            values["error"] = values["reference"] - np.concatenate(returns)

        positions = observations[:, task.position]
        visits = frame.binned(positions, BINS_PER_CELL)
        with np.errstate(invalid="ignore"):  # a bin without visits is NaN
            grids = {
                name: (frame.binned(positions, BINS_PER_CELL, each) / visits).astype(np.float32)
                for name, each in values.items()
                if each.ndim
            }
        if task.goal:
            goal = frame.in_cells(np.array(task.goal.position))
        elif task.env.is_d4rl:
            goal = frame.in_cells(centre_of(task.env.goal_cell) + MEAN_GOAL_OFFSET)
        else:
            goal = frame.in_cells(observations[:, task.observation.columns("desired_goal")]).mean(0)
        return values | grids | {"visits": visits.astype(np.float32), "walls": frame.walls, "goal": goal}


@torch.no_grad()
def _diagnose(agent: Agent, observations: np.ndarray) -> dict[str, np.ndarray]:
    """Leaves no trace in training, whatever the agent draws."""
    noise = agent.generator.get_state()
    with torch.random.fork_rng(devices=[]), in_eval_mode(agent):
        found = agent.diagnose(torch.from_numpy(observations).to(agent.device))
    agent.generator.set_state(noise)
    return {name: tensor.cpu().numpy() for name, tensor in found.items()}
