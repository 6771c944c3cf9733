"""d3rlpy's Cal-QL at the same size. Its batch is made once, so its sampling costs it nothing here."""

from collections.abc import Callable

import d3rlpy
import torch

from o2o.training.allocator import keep_freed_memory
from scripts.timing.sizes import ACTION_SIZE, OBSERVATION_SIZE, PAPER


def build(device: torch.device, our_allocator: bool = False) -> Callable[[], None]:
    rows = PAPER["batch_size"]
    algorithm = d3rlpy.algos.CalQLConfig(
        actor_encoder_factory=d3rlpy.models.VectorEncoderFactory(PAPER["actor"]["hidden"]),
        critic_encoder_factory=d3rlpy.models.VectorEncoderFactory(PAPER["critic"]["hidden"]),
        batch_size=rows,
        n_critics=PAPER["critic"]["members"],
        n_action_samples=PAPER["sampled_actions"],
        conservative_weight=PAPER["penalty"]["weight"],
        alpha_threshold=PAPER["penalty"]["target_gap"],
        max_q_backup=True,
    ).create(device="cuda:0" if device.type == "cuda" else "cpu:0")
    algorithm.create_impl((OBSERVATION_SIZE,), ACTION_SIZE)

    def uniform(width: int, low: float, high: float) -> torch.Tensor:
        return torch.empty(rows, width, device=device).uniform_(low, high)

    batch = d3rlpy.torch_utility.TorchMiniBatch(
        observations=uniform(OBSERVATION_SIZE, -2, 2),
        actions=uniform(ACTION_SIZE, -1, 1),
        rewards=uniform(1, -5, -5),
        next_observations=uniform(OBSERVATION_SIZE, -2, 2),
        next_actions=uniform(ACTION_SIZE, -1, 1),
        returns_to_go=uniform(1, -500, 0),
        terminals=uniform(1, 0, 0),
        intervals=uniform(1, 1, 1),
        device=str(device),
    )
    if our_allocator:
        keep_freed_memory()
    return lambda: algorithm.impl.update(batch, 0)
