"""d3rlpy's updates at the same size. Its batch is made once, so its sampling costs it nothing here."""

import itertools
from collections.abc import Callable

import d3rlpy
import torch

from scripts.timing.sizes import ACTION_SIZE, OBSERVATION_SIZE, PAPER


def _config(algo: str) -> d3rlpy.base.LearnableConfig:
    layers, rows = d3rlpy.models.VectorEncoderFactory, PAPER["batch_size"]
    if algo == "iql":  # its own layers and critics are the paper's
        return d3rlpy.algos.IQLConfig(batch_size=rows, expectile=0.9, weight_temp=10.0)
    if algo == "rebrac":
        return d3rlpy.algos.ReBRACConfig(
            actor_encoder_factory=layers([256] * 3),
            critic_encoder_factory=layers([256] * 3, use_layer_norm=True),
            batch_size=rows,
        )
    return d3rlpy.algos.CalQLConfig(
        actor_encoder_factory=layers(PAPER["actor"]["hidden"]),
        critic_encoder_factory=layers(PAPER["critic"]["hidden"]),
        batch_size=rows,
        n_critics=PAPER["critic"]["members"],
        n_action_samples=PAPER["sampled_actions"],
        conservative_weight=PAPER["penalty"]["weight"],
        alpha_threshold=PAPER["penalty"]["target_gap"],
        max_q_backup=True,
    )


def build(device: torch.device, algo: str = "calql") -> Callable[[], None]:
    rows, steps = PAPER["batch_size"], itertools.count()
    algorithm = _config(algo).create(device="cuda:0" if device.type == "cuda" else "cpu:0")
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
    return lambda: algorithm.impl.update(batch, next(steps))
