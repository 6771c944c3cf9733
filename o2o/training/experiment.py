"""Everything that defines a run, checked before any slow work starts."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from o2o.agents.base import Agent
from o2o.agents.settings import Problem
from o2o.data.load import TaskSettings
from o2o.errors import O2OError, check_choice, check_count, check_flag
from o2o.replay import ReplayMode
from o2o.training.run_folder import first_difference
from o2o.training.tracking import WandbSettings

AgentFactory = Callable[..., Agent]  # called with `problem`, `device` and `seed`


@dataclass(frozen=True, kw_only=True)
class Schedule:
    offline_steps: int
    online_steps: int
    warmup_steps: int
    warmup_policy: str
    eval_every: int
    eval_episodes: int
    log_every: int
    checkpoint_every: int
    checkpoint_keep: int

    def __post_init__(self) -> None:
        check_count("offline.steps", self.offline_steps, at_least=0)
        check_count("online.steps", self.online_steps, at_least=0)
        check_count("online.warmup_steps", self.warmup_steps, at_least=0)
        check_choice("online.warmup_policy", self.warmup_policy, ("agent", "random"))
        check_count("eval.every", self.eval_every)
        check_count("eval.episodes", self.eval_episodes)
        check_count("log.every", self.log_every)
        check_count("checkpoint.every", self.checkpoint_every)
        check_count("checkpoint.keep", self.checkpoint_keep, at_least=2)  # one to fall back on


def choose_device(name: str) -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    kind, _, index = str(name).partition(":")
    if not re.fullmatch(r"cpu|cuda(:\d+)?", str(name)):
        raise O2OError(f"device must be one of auto, cpu, cuda or cuda:N, got {name!r}.")
    if kind == "cuda" and int(index or 0) >= torch.cuda.device_count():
        raise O2OError(f"device={name}, but PyTorch finds {torch.cuda.device_count()} CUDA devices here.")
    return torch.device(name)


@dataclass(frozen=True, kw_only=True)
class Experiment:
    title: str
    task: TaskSettings
    offline_agent: AgentFactory
    online_agent: AgentFactory
    replay: ReplayMode
    schedule: Schedule
    seed: int
    device: torch.device
    cuda_graph: bool
    compile: bool
    threads: int | None
    workers: int | None
    run_dir: Path
    init_from: Path | None
    sweep: Path | None  # the folder of the sweep that this run is a job of
    wandb: WandbSettings
    settings: dict[str, Any]  # all of the above, as config.yaml records it

    def __post_init__(self) -> None:
        check_count("seed", self.seed, at_least=0)
        check_flag("cuda_graph", self.cuda_graph)
        check_flag("compile", self.compile)
        if self.cuda_graph and self.device.type != "cuda":
            raise O2OError(f"cuda_graph=true needs a CUDA device, and this run's is {self.device}.")
        for name, count in (("threads", self.threads), ("workers", self.workers)):
            if count is not None:
                check_count(name, count)

    def checked_architecture(self) -> dict[str, Any]:
        """Builds both agents for a toy problem, so that a bad online setting can't wait for pretraining."""
        toy = Problem(
            observation_mean=torch.zeros(1), observation_std=torch.ones(1), action_size=1, value_range=(0, 1)
        )
        try:
            offline, online = (
                build(problem=toy, device=torch.device("cpu"), seed=0).architecture()
                for build in (self.offline_agent, self.online_agent)
            )
        except TypeError as error:
            raise O2OError(f"algo.offline or algo.online doesn't fit its _target_: {error}") from error
        if difference := first_difference({"algo": offline}, {"algo": online}):
            raise O2OError(f"Both phases need the same networks, but the offline one has {difference}.")
        return online
