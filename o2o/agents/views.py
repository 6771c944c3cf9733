"""What stands between a task and an agent: it maps batches in and actions out.

An agent learns the view's `problem`, and needn't know whether its actions are single, chunks or headings.
"""

from dataclasses import asdict, replace
from typing import Any

import torch
from torch import Tensor, nn

from o2o.agents.gait import Gait
from o2o.agents.settings import GaitSettings, Problem
from o2o.errors import O2OError
from o2o.nets.gait import Place, Steered
from o2o.nets.layers import Standardize
from o2o.nets.places import WithWaves
from o2o.replay import Batch


class View:
    """Standardises observations, and leaves actions as they are."""

    chunk = 1  # the task's steps in one of the agent's actions
    gait: Gait | None = None

    def __init__(self, task: Problem, standardize: Standardize) -> None:
        self.task = self.problem = task
        self.standardize = standardize
        if (size := standardize.size) != task.observation_size:
            self.problem = replace(task, observation_mean=torch.zeros(size), observation_std=torch.ones(size))

    def batch(self, raw: Batch) -> Batch:
        return raw._replace(
            observation=self.standardize(raw.observation),
            next_observation=self.standardize(raw.next_observation),
        )

    def counted(self, batch: Batch) -> Tensor | float:
        """1 at the entries [B, A] of the batch's actions that were taken, and 0 at padding."""
        return 1.0

    def action(self, observation: Tensor, chosen: Tensor) -> Tensor:
        """The task's action for the agent's, at an unstandardised observation."""
        return chosen

    def policy(self, own: nn.Module) -> nn.Module:
        """The task's policy for the agent's."""
        return own

    def architecture(self) -> dict[str, Any]:
        return {
            "chunk": self.chunk if self.chunk > 1 else None,
            "gait": self.gait and asdict(self.gait.settings),
        }


class Chunks(View):
    """Several steps' actions, end to end, are one. The policy gives them as [B, steps, A]."""

    def __init__(self, task: Problem, standardize: Standardize, steps: int) -> None:
        super().__init__(task, standardize)
        self.chunk, self.problem = steps, replace(self.problem, action_size=steps * task.action_size)

    def counted(self, batch: Batch) -> Tensor:
        step = torch.arange(self.problem.action_size, device=batch.steps.device) // self.task.action_size
        return step < batch.steps.unsqueeze(-1)

    def policy(self, own: nn.Module) -> nn.Module:
        return nn.Sequential(own, nn.Unflatten(-1, (self.chunk, -1)))


class Steering(View):
    """The agent sees the robot's place and chooses a heading, which a gait turns into an action."""

    gait: Gait

    def __init__(self, task: Problem, gait: Gait) -> None:
        statistics, octaves = (task.observation_mean, task.observation_std), gait.settings.octaves
        place = Place(*statistics, position=task.position, goal=task.goal, octaves=octaves)
        super().__init__(task, place)
        self.gait = gait
        self.problem = replace(self.problem, action_size=len(task.position), position=(), goal=())

    def batch(self, raw: Batch) -> Batch:
        return super().batch(raw)._replace(action=self.gait.heading(raw))

    def action(self, observation: Tensor, chosen: Tensor) -> Tensor:
        return self.gait.network(observation, chosen)

    def policy(self, own: nn.Module) -> nn.Module:
        return Steered(own, self.gait.network)


def choose_view(
    task: Problem,
    *,
    standardizes: bool,
    octaves: int,
    chunk: int,
    gait: GaitSettings | None,
    generator: torch.Generator,
) -> View:
    if gait and gait.steps:
        if chunk > 1:
            raise O2OError("algo.chunk must be 1 with a gait, whose heading already spans many steps.")
        if octaves:
            raise O2OError("algo.octaves must be 0 with a gait, which has algo.gait.octaves.")
        return Steering(task, Gait(task, gait, generator))
    mean, std = task.observation_mean, task.observation_std
    if not standardizes:
        if octaves:
            raise O2OError(
                "algo.octaves needs algo.standardize_observations=true, which sets the waves' length."
            )
        mean, std = torch.zeros_like(mean), torch.ones_like(std)
    place = [*task.position, *task.goal]
    standardize = WithWaves(mean, std, place, octaves) if octaves else Standardize(mean, std)
    return Chunks(task, standardize, chunk) if chunk > 1 else View(task, standardize)
