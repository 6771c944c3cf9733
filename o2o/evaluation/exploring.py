"""An agent's exploring action as a function of observation and noise, which can be seeded and exported."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from o2o.agents.base import Agent
from o2o.errors import O2OError
from o2o.evaluation.policy import WIDTH, Policy
from o2o.tasks.task import Task

NORMAL, UNIFORM = (torch.randn, torch.randn_like), (torch.rand, torch.rand_like)


class _Drawing(TorchFunctionMode):
    """Answers each draw with `supply(shape)`, which is standard normal."""

    def __init__(self, supply: Callable[[Any], Tensor]) -> None:
        super().__init__()
        self._supply = supply

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if function not in NORMAL + UNIFORM:
            return function(*args, **kwargs or {})
        first = args[0] if args else kwargs["size"]
        shape = (
            first.shape if isinstance(first, Tensor) else first if isinstance(first, tuple | list) else args
        )
        noise = self._supply(shape)
        return noise if function in NORMAL else (1 + torch.erf(noise / math.sqrt(2))) / 2


class Exploring(nn.Module):
    """Takes flat observations with standard normal noise joined to their ends."""

    def __init__(self, agent: Agent, task: Task) -> None:
        super().__init__()
        # Not as a submodule, or an export would hold the critics too.
        self._explore, self._observed = agent.eval().requires_grad_(False).explore, task.observation.size
        self._action_shape = (-1, task.action.size) if agent.view.chunk > 1 else (-1,)
        self._widths: list[int] = []

        def count(shape: Any) -> Tensor:
            self._widths.append(math.ceil(math.prod(shape) / WIDTH))
            return torch.zeros(shape)

        with torch.random.fork_rng(devices=[]):
            with _Drawing(count):
                self._explore(torch.zeros(WIDTH, self._observed))
            self.noise_size = sum(self._widths)
            example = torch.randn(WIDTH, self._observed + self.noise_size)
            try:
                is_settled = torch.equal(self(example), self(example))
            except RuntimeError:
                is_settled = False
        if not is_settled:
            raise O2OError(
                f"{type(agent).__name__} explores with noise that can't be seeded from outside. "
                "Draw it for each row, with torch.randn or torch.rand."
            )

    def forward(self, joined: Tensor) -> Tensor:
        observation, *noises = joined.split([self._observed, *self._widths], -1)
        with _Drawing(lambda shape: noises.pop(0).reshape(shape)):
            return self._explore(observation).unflatten(-1, self._action_shape)


@dataclass(frozen=True)
class ExploringPolicy(Policy):
    """Acts as the agent does while it fine-tunes in a simulator."""

    module: Exploring
    generator: np.random.Generator

    @classmethod
    def of(cls, agent: Agent, task: Task, seed: int | None) -> Self:
        return cls(task, Exploring(agent, task), np.random.default_rng(seed))

    @property
    def inputs(self) -> dict[str, int]:
        return super().inputs | {"noise": self.module.noise_size}

    def unit_action(self, flat_observation: NDArray) -> NDArray[np.float32]:
        noise = self.generator.standard_normal(
            (*flat_observation.shape[:-1], self.inputs["noise"]), np.float32
        )
        return super().unit_action(np.concatenate([flat_observation, noise], -1))
