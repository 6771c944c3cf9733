"""An agent's own module, acting on the CPU."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from o2o.nets.modes import eval_copy
from o2o.nets.threads import torch_threads
from o2o.tasks.task import Task

# Every pass has this many rows. The last bits of a product depend on its shape, and an ant's fate on those.
WIDTH = 8


@dataclass(frozen=True)
class Policy:
    task: Task
    module: nn.Module  # from flat observations to actions in [−1, 1], or to chunks of them

    @classmethod
    def copied(cls, task: Task, module: nn.Module) -> Self:
        return cls(task, eval_copy(module))

    @property
    def inputs(self) -> dict[str, int]:
        """The names and sizes of what `module` takes, joined."""
        return {"observation": self.task.observation.size}

    def __call__(self, observation: Any) -> NDArray[np.float32]:
        """The environment's action for the environment's observation."""
        return self.task.action.from_unit(self.unit_action(self.task.observation.flatten(observation)))

    def unit_action(self, flat_observation: NDArray) -> NDArray[np.float32]:
        """Leading axes are kept."""
        rows = flat_observation.reshape(-1, flat_observation.shape[-1])
        padded = np.resize(rows.astype(np.float32), (-(-len(rows) // WIDTH), WIDTH, rows.shape[1]))
        with torch_threads(1):
            actions = np.concatenate([self.act(block) for block in padded])
        return actions[: len(rows)].reshape(*flat_observation.shape[:-1], *actions.shape[1:])

    @torch.no_grad()
    def act(self, observations: NDArray[np.float32]) -> NDArray[np.float32]:
        """One pass, over `WIDTH` rows."""
        return self.module(torch.tensor(observations)).numpy()
