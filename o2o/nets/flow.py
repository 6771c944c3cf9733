"""Policies that turn Gaussian noise into actions: along a flow, or in one step."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from o2o.nets.layers import Standardize
from o2o.nets.policy import Actor


class Velocity(Actor):
    outputs_per_action = 1

    def __init__(self, *, observation_size: int, action_size: int, **network: Any) -> None:
        super().__init__(
            observation_size=observation_size + action_size + 1, action_size=action_size, **network
        )

    def forward(self, observation: Tensor, point: Tensor, time: Tensor) -> Tensor:
        """At points [B, A] and times [B, 1]."""
        return self._outputs(torch.cat([observation, point, time], -1))

    @torch.no_grad()
    def follow(self, observation: Tensor, noise: Tensor, steps: int) -> Tensor:
        """Euler's method, from time 0 to 1."""
        point = noise
        for step in range(steps):
            point = point + self(observation, point, torch.full_like(point[:, :1], step / steps)) / steps
        return point.clamp(-1, 1)


class FromNoise(NamedTuple):
    """A policy with no density."""

    unclipped: Callable[[Tensor], Tensor]  # from noise [B, A]
    no_noise: Tensor

    def mode(self) -> Tensor:
        return self.unclipped(self.no_noise).clamp(-1, 1)

    def noise(self, generator: torch.Generator) -> Tensor:
        return torch.randn(*self.no_noise.shape, generator=generator, device=self.no_noise.device)

    def sample(self, count: int, generator: torch.Generator) -> tuple[Tensor, None]:
        return torch.stack([self.unclipped(self.noise(generator)) for _ in range(count)]).clamp(-1, 1), None


class OneStepActor(Actor):
    outputs_per_action = 1

    def __init__(self, *, observation_size: int, action_size: int, **network: Any) -> None:
        super().__init__(observation_size=observation_size + action_size, action_size=action_size, **network)
        self.action_size = action_size

    def forward(self, observation: Tensor) -> FromNoise:
        no_noise = observation.new_zeros(observation.shape[0], self.action_size)
        return FromNoise(lambda noise: self._outputs(torch.cat([observation, noise], -1)), no_noise)


class Sampling(nn.Module):
    """A one-step actor with fresh noise, for unstandardised observations."""

    def __init__(self, standardize: Standardize, actor: nn.Module) -> None:
        super().__init__()
        self.standardize, self.actor = standardize, actor

    def forward(self, observation: Tensor) -> Tensor:
        policy = self.actor(self.standardize(observation))
        return policy.unclipped(torch.randn_like(policy.no_noise)).clamp(-1, 1)
