"""The two networks around an actor that steers: what it sees, and what turns its heading into actions."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from o2o.nets.layers import Standardize
from o2o.nets.places import waves
from o2o.nets.policy import Actor


class Selection(Standardize):
    """Some columns, standardised."""

    columns: Tensor

    def __init__(self, mean: Tensor, std: Tensor, columns: Sequence[int]) -> None:
        indices = torch.tensor(columns, dtype=torch.long)
        super().__init__(mean[indices], std[indices])
        self.register_buffer("columns", indices)

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x.index_select(-1, self.columns))


class Place(Selection):
    """The position and any goal, their waves, and the direction to the goal, for the final approach."""

    frequencies: Tensor

    def __init__(
        self, mean: Tensor, std: Tensor, *, position: Sequence[int], goal: Sequence[int], octaves: int
    ) -> None:
        super().__init__(mean, std, [*position, *goal])
        self.register_buffer("frequencies", 2.0 ** torch.arange(octaves))
        self._has_goal, self.size = bool(goal), len(self.columns) * (1 + 2 * octaves) + len(goal)

    def forward(self, x: Tensor) -> Tensor:
        place = super().forward(x)
        features = [place, *waves(place, self.frequencies)]
        if self._has_goal:
            position, goal = x.index_select(-1, self.columns).chunk(2, -1)
            features.append(functional.normalize(goal - position, dim=-1))
        return torch.cat(features, -1)


class GaitNetwork(Actor):
    """From the robot's own state and a heading, of which only the direction counts, to an action."""

    outputs_per_action = 1

    def __init__(
        self,
        *,
        body: Selection,
        dimensions: int,
        action_size: int,
        hidden: Sequence[int],
        generator: torch.Generator,
    ) -> None:
        inputs = len(body.columns) + dimensions
        super().__init__(observation_size=inputs, action_size=action_size, hidden=hidden, generator=generator)
        # As long as all the other inputs together. A fainter heading is ignored, since a robot in
        # motion already shows where it is going, and then it never turns.
        self.body, self._heading_length = body, math.sqrt(inputs)

    def forward(self, observation: Tensor, heading: Tensor) -> Tensor:
        direction = self._heading_length * functional.normalize(heading, dim=-1)
        return self._outputs(torch.cat([self.body(observation), direction], -1)).tanh()


class Steered(nn.Module):
    """A policy over headings, as one over actions."""

    def __init__(self, steering: nn.Module, gait: nn.Module) -> None:
        super().__init__()
        self.steering, self.gait = steering, gait

    def forward(self, observation: Tensor) -> Tensor:
        return self.gait(observation, self.steering(observation))
