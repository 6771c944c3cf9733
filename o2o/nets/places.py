"""Sines and cosines of a position, without which a small network can't tell the two sides of a wall apart."""

from collections.abc import Sequence

import torch
from torch import Tensor

from o2o.nets.layers import Standardize


def waves(place: Tensor, frequencies: Tensor) -> list[Tensor]:
    angles = (place.unsqueeze(-1) * frequencies).flatten(-2)
    return [angles.sin(), angles.cos()]


class WithWaves(Standardize):
    """The observation, and the waves of some columns at 1, 2, 4, … radians a standard deviation."""

    columns: Tensor
    frequencies: Tensor

    def __init__(self, mean: Tensor, std: Tensor, columns: Sequence[int], octaves: int) -> None:
        super().__init__(mean, std)
        self.register_buffer("columns", torch.tensor(columns, dtype=torch.long))
        self.register_buffer("frequencies", 2.0 ** torch.arange(octaves))
        self.size = len(mean) + 2 * octaves * len(columns)

    def forward(self, x: Tensor) -> Tensor:
        x = super().forward(x)
        return torch.cat([x, *waves(x.index_select(-1, self.columns), self.frequencies)], -1)
