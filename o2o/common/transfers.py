"""Copies to a GPU that don't wait for the work that is queued there."""

import torch
from numpy.typing import NDArray
from torch import Tensor


def upload(array: NDArray, device: torch.device) -> Tensor:
    """A float32 copy. Only one from pinned memory can be queued."""
    staged = torch.tensor(array, dtype=torch.float32)
    return (staged.pin_memory() if device.type == "cuda" else staged).to(device, non_blocking=True)
