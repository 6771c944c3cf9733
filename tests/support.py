"""Small runs, agents and batches that several test files use."""

import functools
import json
import os
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path

import pytest
import torch

from o2o.agents.settings import Problem
from o2o.cli.main import main
from o2o.common.nested import flatten
from o2o.replay import Batch, Replay, Rows
from o2o.runs.checkpoints import Checkpoints
from o2o.schema import ReplaySettings
from o2o.settings.agents import AgentSpec
from o2o.settings.compose import compose
from o2o.settings.departures import without_copies
from o2o.settings.files import CONFIG_DIR
from o2o.settings.request import Request
from o2o.settings.run import run_settings

ROOT = Path(__file__).resolve().parent.parent
ALGORITHMS = sorted(path.stem for path in (CONFIG_DIR / "algo").glob("*.yaml"))
CPU = torch.device("cpu")

SMALL_NETS = ("algo.critic.hidden=[16,16]", "algo.actor.hidden=[16,16]", "algo.batch_size=32")
SHORT = (
    *SMALL_NETS,
    "device=cpu",
    "workers=1",
    "report=false",
    "offline.steps=20",
    "online.steps=60",
    "eval.every=20",
    "eval.episodes=2",
    "log.every=8",
    "checkpoint.every=10",
)
# The check alone, at the published β and with the penalty, where the point's preset has values of its own.
PLAIN_CHECK = (
    "algo.beta=50",
    "algo.check=independent",
    "algo.trusted_anchor_weight=0",
    "~algo.online.penalty",
)
MADE_UP = "task.accept=[walls,replay,resets,terminals,rewards]"  # for data that no environment produced
TINY = (*SHORT, "task.collect.steps=600", "task.max_episode_steps=25")
TINY_ONLINE = tuple(word for word in TINY if not word.startswith("offline."))  # for runs with init_from


def composed(*arguments):
    return compose(Request.from_python("train", arguments))


@functools.cache
def typed_settings(*overrides):
    return run_settings(composed(*overrides))


def settings_for(*overrides):
    """Plain, with each phase's arguments in full."""
    settings = asdict(typed_settings(*overrides))
    algo = settings["algo"]
    algo |= {phase: algo[phase] | AgentSpec.of(algo, phase).arguments for phase in ("offline", "online")}
    return settings


def learning_differences(stored, *overrides):
    """The keys that bear on learning, in which a stored run differs from what these overrides give today."""
    then, today = (flatten(without_copies(each)) for each in (stored, asdict(typed_settings(*overrides))))
    keys = [key for key in today if key.startswith(("algo.", "online.", "replay.", "preset.", "eval."))]
    return [key for key in keys if then.get(key) != today[key]]


def make_agent(
    *overrides, phase="online", seed=0, action_size=2, value_range=(-500.0, 5.0), device=CPU, position=(0, 1)
):
    problem = Problem(
        observation_mean=torch.zeros(3),
        observation_std=torch.ones(3),
        action_size=action_size,
        value_range=value_range,
        position=position,
    )
    return AgentSpec.of(typed_settings(*SMALL_NETS, *overrides).algo, phase).build(problem, device, seed)


def make_rows(size=32, seed=0, action_size=2, **replaced):
    generator = torch.Generator().manual_seed(seed)
    rows = Rows(
        observation=torch.randn(size, 3, generator=generator),
        action=2 * torch.rand(size, action_size, generator=generator) - 1,
        next_observation=torch.randn(size, 3, generator=generator),
        reward=torch.full((size,), -5.0),
        terminal=torch.zeros(size),
        return_to_go=-500 * torch.rand(size, generator=generator),
        from_dataset=torch.ones(size),
    )
    return rows._replace(**{name: torch.full((size,), float(value)) for name, value in replaced.items()})


def as_batch(rows, gamma=0.99):
    columns = rows._asdict()
    discount = gamma * (1 - columns.pop("terminal"))
    return Batch(
        **columns,
        discount=discount,
        steps=torch.ones_like(discount),
        next_action=rows.action.flip(0),
    )


def make_batch(*arguments, gamma=0.99, **options):
    return as_batch(make_rows(*arguments, **options), gamma)


def make_replay(rows, online_capacity=0, envs=1, device=CPU, recorded=0):
    """Each of the dataset's rows is an episode of its own."""
    return Replay(
        dataset=make_rows(rows),
        episodes=torch.arange(rows),
        online_capacity=online_capacity,
        envs=envs,
        recorded=recorded,
        device=device,
    )


def drawing(mode="append", offline_ratio=None, n_step=1):
    return ReplaySettings(mode=mode, offline_ratio=offline_ratio, n_step=n_step)


@torch.no_grad()
def set_constant(ensemble, values):
    """Makes member i return values[i] everywhere: one number, or one for each output."""
    ensemble.output_affine.copy_(torch.tensor([1.0, 0.0]))
    ensemble.weights[-1].zero_()
    ensemble.biases[-1].copy_(torch.tensor(values).reshape(ensemble.members, 1, -1))


def snapshot(module):
    return {name: tensor.clone() for name, tensor in module.state_dict().items()}


def same(first, second):
    """Exact equality of nested tensors and plain data."""
    if isinstance(first, dict):
        return first.keys() == second.keys() and all(same(first[key], second[key]) for key in first)
    return torch.equal(first, second) if isinstance(first, torch.Tensor) else first == second


def read_metrics(run_dir):
    """The metrics lines, without what depends on the clock."""
    lines = [json.loads(line) for line in (Path(run_dir) / "metrics.jsonl").read_text().splitlines()]
    return [{name: value for name, value in line.items() if not name.startswith("time/")} for line in lines]


def final_state(run_dir):
    checkpoint = Checkpoints(Path(run_dir)).newest()
    return {"step": checkpoint.step, "agent": checkpoint.agent, "phase": checkpoint.phase_state}


def refusal(*arguments):
    """The one line that the command exits with."""
    with pytest.raises(SystemExit) as exit_:
        main([str(argument) for argument in arguments])
    message = exit_.value.code
    assert isinstance(message, str) and message.startswith("error: ") and "\n" not in message
    return message


def launch(*arguments, python=("-m", "o2o"), **environment):
    return subprocess.Popen(
        [sys.executable, *python, *map(str, arguments)],
        env=os.environ | {"PYTHONPATH": str(ROOT)} | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def run_command(*arguments, **options):
    process = launch(*arguments, **options)
    output = process.communicate(timeout=300)[0]
    return process.returncode, output
