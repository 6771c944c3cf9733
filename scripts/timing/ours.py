"""Our update, from drawing the batch to summing the metrics, on random transitions."""

import copy
from collections.abc import Callable
from typing import Any

import torch

from o2o.agents.calql import CalQL
from o2o.agents.settings import (
    ActorSettings,
    BackupSettings,
    CriticSettings,
    EntropySettings,
    PenaltySettings,
    Problem,
)
from o2o.agents.trust import TrustChecked
from o2o.replay import Batch, Replay, ReplayMode
from o2o.training.allocator import keep_freed_memory
from o2o.training.learner import Learner
from scripts.timing.sizes import ACTION_SIZE, OBSERVATION_SIZE, PAPER, TRUST

GROUPS = {
    "critic": CriticSettings,
    "actor": ActorSettings,
    "backup": BackupSettings,
    "entropy": EntropySettings,
    "penalty": PenaltySettings,
}


def _random_replay(rows: int, device: torch.device) -> Replay:
    observations = torch.randn(rows + 1, OBSERVATION_SIZE)
    dataset = Batch(
        observation=observations[:-1],
        action=torch.empty(rows, ACTION_SIZE).uniform_(-1, 1),
        next_observation=observations[1:],
        reward=torch.full((rows,), -5.0),
        terminal=torch.zeros(rows),
        return_to_go=torch.empty(rows).uniform_(-500, 0),
        from_dataset=torch.ones(rows),
    )
    return Replay(dataset=dataset, online_capacity=0, device=device)


def build(
    device: torch.device,
    online: bool = False,
    rows: int = 100_000,
    cuda_graph: bool = False,
    compile: bool = False,
    changes: dict[str, Any] | None = None,
) -> Callable[[], None]:
    """`changes` are settings under `algo`, such as {"critic.members": 10}."""
    settings = copy.deepcopy(PAPER | (TRUST if online else {}))
    for key, value in (changes or {}).items():
        group, _, name = key.rpartition(".")
        (settings[group] if group else settings)[name] = value
    settings |= {name: group_type(**settings[name]) for name, group_type in GROUPS.items()}
    problem = Problem(
        observation_mean=torch.zeros(OBSERVATION_SIZE),
        observation_std=torch.ones(OBSERVATION_SIZE),
        action_size=ACTION_SIZE,
        value_range=(-500, 5),
    )
    agent = (TrustChecked if online else CalQL)(problem=problem, device=device, seed=0, **settings)
    if compile:
        agent.compile_losses()
    replay = _random_replay(rows, device)
    keep_freed_memory()
    return Learner(
        agent=agent, replay=replay, mode=ReplayMode(mode="append"), seed=0, cuda_graph=cuda_graph
    ).step
