"""Refuses an agent that keeps state where no checkpoint would hold it."""

import itertools
import random
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import torch

from o2o.agents.base import Agent
from o2o.agents.settings import Problem
from o2o.errors import O2OError
from o2o.replay import Batch, Replay
from o2o.runs.own_objects import Describer
from o2o.settings.agents import AgentSpec
from o2o.training.tracing import trace

CPU = torch.device("cpu")


class _WithState(Describer):
    def other(self, value: Any) -> str:
        if isinstance(value, torch.Generator):
            return self(value.get_state())
        if isinstance(value, np.random.Generator):
            return self(value.bit_generator.state)
        if isinstance(value, random.Random | np.random.RandomState):
            return self(value.__getstate__())
        if isinstance(value, torch.optim.Optimizer | torch.optim.lr_scheduler.LRScheduler):
            return self(value.state_dict())
        return repr(value) if isinstance(value, itertools.count) else super().other(value)


def _attributes(agent: Agent) -> dict[str, Any]:
    return {
        f"{prefix}.{name}".lstrip("."): value
        for prefix, module in agent.named_modules()
        for name, value in (vars(module) | module._buffers).items()
        if name not in ("_modules", "_parameters", "_buffers")
    }


def _unsaved(agent: Agent) -> dict[str, str]:
    describe = _WithState([*agent.modules(), *agent.state_dict(keep_vars=True).values(), agent.generator])
    return {name: describe(value) for name, value in _attributes(agent).items()}


def _differing(first: Mapping[str, Any], second: Mapping[str, Any]) -> set[str]:
    return {name for name in {*first, *second} if first.get(name) != second.get(name)}


def _refuse(agent: Agent, names: Collection[str]) -> None:
    if names:
        raise O2OError(
            f"{type(agent).__name__} keeps state in {', '.join(sorted(names)[:5])}, which no checkpoint "
            "holds, so a resumed run would differ. Keep it in a tensor from register_buffer, and change that "
            "in place. For an optimiser use o2o.agents.optimizer.Adam, and for random numbers self.generator."
        )


def try_resuming(
    spec: AgentSpec, problem: Problem, replay: Replay, takes_over: bool, traced: bool
) -> set[str]:
    """Updates an agent, and a copy made as a resume makes one. Returns the attributes that are scratch.

    One that is to be `traced` tries that too, so that it isn't refused only when its phase comes.
    """
    draws = torch.Generator().manual_seed(0)

    def gather(agent: Agent, rows: torch.Tensor) -> Batch:
        raw = agent.gather(replay, rows.to(replay.device))
        return Batch._make(part if part is None else part.to(CPU) for part in raw)

    def step(agent: Agent, rows: torch.Tensor) -> str:
        torch.default_generator.manual_seed(0)
        batch = gather(agent, rows)
        action = agent.explore(batch.observation[:1]) if spec.phase == "online" else None
        metrics = agent.update([batch])
        if agent.actor_every > 1:
            agent.update_critic_alone([batch])
        return Describer()([action, metrics, agent.state_dict()])

    with torch.random.fork_rng(devices=[]):
        unbroken, resumed = (spec.build(problem, CPU, seed=0) for _ in range(2))
        first, second = torch.randint(replay.dataset_size, (2, unbroken.batch_size), generator=draws)
        built = _unsaved(unbroken)
        if takes_over:
            unbroken.take_over(resumed.state_dict())
        step(unbroken, first)
        resumed.load_state_dict(unbroken.state_dict())
        resumed.generator.set_state(unbroken.generator.get_state())
        changed = _differing(built, _unsaved(unbroken))
        lost = changed & _differing(_unsaved(unbroken), _unsaved(resumed))
        agree = not lost or step(unbroken, second) == step(resumed, second)
    still_lost = lost & _differing(_unsaved(unbroken), _unsaved(resumed))
    _refuse(unbroken, still_lost or (() if agree else lost))
    if traced:
        batch = gather(unbroken, first)
        trace(lambda: list(unbroken.update([batch]).values()), unbroken)
    return changed


class NumberWatch:
    """For a count or a switch that moves too seldom to show in a trial."""

    def __init__(self, agent: Agent, scratch: Collection[str]) -> None:
        self._agent = agent
        self._numbers = {
            name: repr(value)
            for name, value in _attributes(agent).items()
            if isinstance(value, int | float) and name not in scratch and name.split(".")[-1] != "training"
        }

    def check(self) -> None:
        now = _attributes(self._agent)
        _refuse(self._agent, [name for name, value in self._numbers.items() if repr(now.get(name)) != value])
