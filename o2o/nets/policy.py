"""A Gaussian policy squashed into [−1, 1]. It avoids `torch.distributions`, whose checks read on the host."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from o2o.nets.layers import orthogonal_weights, register

LOG_STD_OFFSET = -1.0
LOG_STD_RANGE = (-20.0, 2.0)


class SquashedGaussian(NamedTuple):
    mean: Tensor
    log_std: Tensor

    def mode(self) -> Tensor:
        return self.mean.tanh()

    def sample(self, count: int, generator: torch.Generator) -> tuple[Tensor, Tensor]:
        """Reparameterised actions [count, B, A] and their log-densities [count, B]."""
        noise = torch.randn(count, *self.mean.shape, generator=generator, device=self.mean.device)
        unsquashed = torch.addcmul(self.mean, noise, self.log_std.exp())
        # log(1 − tanh²u) = 2(ln 2 + u − softplus 2u), which stays exact where tanh rounds to ±1.
        varying = 2 * (functional.softplus(2 * unsquashed) - unsquashed) - 0.5 * noise.square() - self.log_std
        constant = self.mean.shape[-1] * (0.5 * math.log(2 * math.pi) + 2 * math.log(2))
        return unsquashed.tanh(), varying.sum(-1) - constant


class Actor(nn.Module):
    def __init__(
        self, *, observation_size: int, action_size: int, hidden: Sequence[int], generator: torch.Generator
    ) -> None:
        super().__init__()
        weights = orthogonal_weights([observation_size, *hidden, 2 * action_size], generator)
        self.weights = register(self, "weight", weights)
        self.biases = register(self, "bias", [torch.zeros(weight.shape[1]) for weight in weights])

    def forward(self, observation: Tensor) -> SquashedGaussian:
        x = observation
        for weight, bias in zip(self.weights[:-1], self.biases[:-1], strict=True):
            x = torch.addmm(bias, x, weight).relu_()
        mean, log_std = torch.addmm(self.biases[-1], x, self.weights[-1]).chunk(2, -1)
        return SquashedGaussian(mean, (log_std + LOG_STD_OFFSET).clamp(*LOG_STD_RANGE))
