"""Our update, from drawing the batch to summing the metrics, on random transitions."""

from collections.abc import Callable, Sequence
from typing import Any

import torch

from o2o.agents.settings import Problem
from o2o.replay import Replay, Rows
from o2o.schema import ReplaySettings
from o2o.settings.agents import AgentSpec
from o2o.settings.compose import compose
from o2o.settings.request import Request
from o2o.training.allocator import keep_freed_memory
from o2o.training.learner import Learner
from scripts.timing.sizes import ACTION_SIZE, OBSERVATION_SIZE


def _random_replay(rows: int, device: torch.device) -> Replay:
    observations = torch.randn(rows + 1, OBSERVATION_SIZE)
    dataset = Rows(
        observation=observations[:-1],
        action=torch.empty(rows, ACTION_SIZE).uniform_(-1, 1),
        next_observation=observations[1:],
        reward=torch.full((rows,), -5.0),
        terminal=torch.zeros(rows),
        return_to_go=torch.empty(rows).uniform_(-500, 0),
        from_dataset=torch.ones(rows),
    )
    return Replay(dataset=dataset, episodes=torch.zeros(rows), online_capacity=0, envs=1, device=device)


def build(
    device: torch.device,
    algo: str = "o2o",
    online: bool = False,
    rows: int = 100_000,
    cuda_graph: bool = False,
    compile: bool = False,
    changes: dict[str, Any] | None = None,
    choices: Sequence[str] = ("task=antmaze-umaze-v2",),
) -> Callable[[], None]:
    """`changes` are settings under `algo`, such as {"critic.members": 10}."""
    overrides = [*choices, f"algo={algo}"]
    overrides += [f"algo.{key}={value}" for key, value in (changes or {}).items()]
    settings = compose(Request.parse("train", overrides)).resolved()
    torch.set_num_threads(settings["threads"] or torch.get_num_threads())
    problem = Problem(
        observation_mean=torch.zeros(OBSERVATION_SIZE),
        observation_std=torch.ones(OBSERVATION_SIZE),
        action_size=ACTION_SIZE,
        value_range=(-500, 5),
        position=(0, 1),
    )
    agent = AgentSpec.of(settings["algo"], "online" if online else "offline").build(problem, device, seed=0)
    n_step = settings["replay" if online else "offline"]["n_step"]
    replay, drawing = (
        _random_replay(rows, device),
        ReplaySettings(mode="append", offline_ratio=None, n_step=n_step),
    )
    keep_freed_memory()
    return Learner(
        agent=agent, replay=replay, drawing=drawing, seed=0, cuda_graph=cuda_graph, compile=compile
    ).step
