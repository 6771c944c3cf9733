"""What an update reports: scalar tensors by name."""

import torch
from torch import Tensor

from o2o import losses

Metrics = dict[str, Tensor]


@torch.no_grad()
def critic_metrics(q: Tensor, target: Tensor) -> Metrics:
    """From Q [E, B] at the batch's actions, and its target [B]."""
    mean, std = losses.mean_and_std(q)
    return {
        "critic/td_loss": (q - target).square().mean(),
        "critic/q": mean.mean(),
        "critic/std": std.mean(),
        "critic/target": target.mean(),
    }
