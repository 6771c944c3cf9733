"""The machine's matrix-multiply rate: the floor under any implementation."""

from collections.abc import Callable

import torch


def build(device: torch.device, rows: int, width: int) -> Callable[[], object]:
    left, right = torch.randn(rows, width, device=device), torch.randn(width, width, device=device)
    out = torch.empty_like(left)
    return lambda: torch.mm(left, right, out=out)
