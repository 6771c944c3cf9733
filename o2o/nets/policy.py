"""Gaussian policies on [−1, 1]. They avoid `torch.distributions`, whose checks read on the host."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from o2o.nets.kernels import layer
from o2o.nets.layers import Standardize, orthogonal_weights, register

LOG_STD_OFFSET = -1.0
LOG_STD_RANGE = (-20.0, 2.0)
HALF_LOG_TWO_PI = 0.5 * math.log(2 * math.pi)
SQUASHED_CONSTANT = HALF_LOG_TWO_PI + 2 * math.log(2)
LARGEST_SQUASHED = 0.999  # datasets are full of ±1, where a squashed Gaussian has no density


class Sampled(NamedTuple):
    """Actions [N, B, A] and their log-densities [N, B]."""

    actions: Tensor
    log_density: Tensor


class SquashedGaussian(NamedTuple):
    mean: Tensor
    log_std: Tensor

    def mode(self) -> Tensor:
        return self.mean.tanh()

    def log_density(self, actions: Tensor, counted: Tensor | float = 1.0) -> Tensor:
        """Of given actions [B, A], over the entries that are `counted`. One at ±1 counts as just inside."""
        unsquashed = actions.clamp(-LARGEST_SQUASHED, LARGEST_SQUASHED).atanh()
        noise = (unsquashed - self.mean) * (-self.log_std).exp()
        return ((self._varying(unsquashed, noise) - SQUASHED_CONSTANT) * counted).sum(-1)

    def sample(self, count: int, generator: torch.Generator) -> Sampled:
        """The actions are reparameterised, so a gradient passes through them."""
        noise = torch.randn(count, *self.mean.shape, generator=generator, device=self.mean.device)
        unsquashed = torch.addcmul(self.mean, noise, self.log_std.exp())
        log_density = self._varying(unsquashed, noise).sum(-1) - self.mean.shape[-1] * SQUASHED_CONSTANT
        return Sampled(unsquashed.tanh(), log_density)

    def _varying(self, unsquashed: Tensor, noise: Tensor) -> Tensor:
        # log(1 − tanh²u) = 2(ln 2 + u − softplus 2u), which stays exact where tanh rounds to ±1.
        varying = torch.add(-self.log_std, functional.softplus(unsquashed, beta=2), alpha=4)
        return varying.sub(unsquashed, alpha=2).addcmul(noise, noise, value=-0.5)


class ClippedGaussian(NamedTuple):
    """Its density stays finite at ±1, where a dataset's actions often lie."""

    mean: Tensor
    log_std: Tensor

    def mode(self) -> Tensor:
        return self.mean

    def log_density(self, actions: Tensor, counted: Tensor | float = 1.0) -> Tensor:
        """Of the Gaussian before it is clipped, over the entries that are `counted`."""
        noise = (actions - self.mean) * (-self.log_std).exp()
        return -((0.5 * noise.square() + self.log_std + HALF_LOG_TWO_PI) * counted).sum(-1)

    def sample(self, count: int, generator: torch.Generator) -> Sampled:
        noise = torch.randn(count, *self.mean.shape, generator=generator, device=self.mean.device)
        unclipped = torch.addcmul(self.mean, noise, self.log_std.exp())
        return Sampled(unclipped.clamp(-1, 1), self.log_density(unclipped))


class Actor(nn.Module):
    """A ReLU network whose first outputs, through tanh, are the deterministic action."""

    outputs_per_action: int

    def __init__(
        self,
        *,
        observation_size: int,
        action_size: int,
        hidden: Sequence[int],
        generator: torch.Generator,
        layer_norm: bool = False,
    ) -> None:
        super().__init__()
        sizes = [observation_size, *hidden, self.outputs_per_action * action_size]
        weights = orthogonal_weights(sizes, generator)
        self.weights = register(self, "weight", weights)
        self.biases = register(self, "bias", [torch.zeros(weight.shape[1]) for weight in weights])
        self.norms = nn.ModuleList(map(nn.LayerNorm, hidden)) if layer_norm else None

    def _outputs(self, observation: Tensor) -> Tensor:
        x = observation
        for index, (weight, bias) in enumerate(zip(self.weights[:-1], self.biases[:-1], strict=True)):
            x = layer(x, weight, bias, relu=self.norms is None)
            x = x if self.norms is None else self.norms[index](x).relu()
        return torch.addmm(self.biases[-1], x, self.weights[-1])


class SquashedActor(Actor):
    outputs_per_action = 2

    def forward(self, observation: Tensor) -> SquashedGaussian:
        mean, log_std = self._outputs(observation).chunk(2, -1)
        return SquashedGaussian(mean, (log_std + LOG_STD_OFFSET).clamp(*LOG_STD_RANGE))


class ClippedActor(Actor):
    """One learned log σ for all states."""

    outputs_per_action = 1

    def __init__(self, *, action_size: int, **network: Any) -> None:
        super().__init__(action_size=action_size, **network)
        self.log_std = nn.Parameter(torch.zeros(action_size))

    def forward(self, observation: Tensor) -> ClippedGaussian:
        return ClippedGaussian(self._outputs(observation).tanh(), self.log_std.clamp(*LOG_STD_RANGE))


class Point(NamedTuple):
    action: Tensor

    def mode(self) -> Tensor:
        return self.action


class TanhActor(Actor):
    outputs_per_action = 1

    def forward(self, observation: Tensor) -> Point:
        return Point(self._outputs(observation).tanh())


class Deterministic(nn.Module):
    """An actor's mode, for unstandardised observations."""

    def __init__(self, standardize: Standardize, actor: nn.Module) -> None:
        super().__init__()
        self.standardize, self.actor = standardize, actor

    def forward(self, observation: Tensor) -> Tensor:
        return self.actor(self.standardize(observation)).mode()
