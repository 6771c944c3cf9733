"""Parts that the critic and the policy share."""

import math
from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

HIDDEN_GAIN = math.sqrt(2)
OUTPUT_GAIN = 0.01
UNIFORM_START_BIAS = 0.1


def orthogonal_weights(sizes: Sequence[int], generator: torch.Generator) -> list[Tensor]:
    """One [inputs, outputs] matrix for each layer of a ReLU network."""
    gains = [HIDDEN_GAIN] * (len(sizes) - 2) + [OUTPUT_GAIN]
    return [
        nn.init.orthogonal_(torch.empty(shape), gain, generator=generator)
        for shape, gain in zip(pairwise(sizes), gains, strict=True)
    ]


@torch.no_grad()
def redraw_uniformly(
    weights: Sequence[Tensor], biases: Sequence[Tensor], output_bound: float, generator: torch.Generator
) -> None:
    """Hidden weights within ±1/√inputs under a small bias, and an output layer within ±`output_bound`."""

    def redraw(tensor: Tensor, bound: float) -> None:
        tensor.copy_(torch.empty(tensor.shape).uniform_(-bound, bound, generator=generator))

    for weight, bias in zip(weights[:-1], biases[:-1], strict=True):
        redraw(weight, weight.shape[-2] ** -0.5)
        bias.fill_(UNIFORM_START_BIAS)
    redraw(weights[-1], output_bound)
    redraw(biases[-1], output_bound)


def register(module: nn.Module, name: str, tensors: Sequence[Tensor]) -> tuple[Tensor, ...]:
    """Registers numbered parameters. A plain tuple is far quicker to walk than a `ParameterList`."""
    parameters = tuple(nn.Parameter(tensor) for tensor in tensors)
    for index, parameter in enumerate(parameters):
        module.register_parameter(f"{name}{index}", parameter)
    return parameters


class Standardize(nn.Module):
    """(x − mean) / std, with fixed statistics."""

    mean: Tensor
    std: Tensor

    def __init__(self, mean: Tensor, std: Tensor) -> None:
        super().__init__()
        self.register_buffer("mean", mean.clone())
        self.register_buffer("std", std.clone())
        self.size = len(mean)  # of what comes out

    def forward(self, x: Tensor) -> Tensor:
        return (x - self.mean) / self.std
