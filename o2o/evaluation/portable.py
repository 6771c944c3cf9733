"""Describes a policy's module for a checkpoint, and rebuilds it from there without importing anything."""

from typing import Any

import torch
from torch import Tensor, nn

from o2o.agents.base import Agent
from o2o.evaluation.policy import WIDTH
from o2o.evaluation.recording import Recorded, record
from o2o.nets.layers import Standardize
from o2o.nets.modes import eval_copy
from o2o.nets.policy import ClippedActor, Deterministic, SquashedActor
from o2o.runs.checkpoints import Checkpoint

SHIPPED_ACTORS = {actor.__name__: actor for actor in (SquashedActor, ClippedActor)}
EXAMPLES = 4


def describe_policy(agent: Agent) -> dict[str, Any] | None:
    """A shipped actor by its name, and any other by its operations. None if they can't be recorded."""
    module, problem = eval_copy(agent.whole_policy()), agent.view.task
    noise = torch.randn(EXAMPLES, WIDTH, problem.observation_size, generator=torch.Generator().manual_seed(0))
    examples = problem.observation_mean + problem.observation_std * noise
    # By what it does, since a class of that name may have been changed or wrapped.
    name = type(agent.actor).__name__
    shipped = _shipped(name, agent.architecture(), agent.state_dict(), problem.action_size)
    with torch.no_grad(), torch.random.fork_rng(devices=[]):
        is_plain = type(module) is Deterministic and type(agent.actor) is SHIPPED_ACTORS.get(name)
        if is_plain and shipped and all(torch.equal(shipped(each), module(each)) for each in examples):
            return {"actor": name}
    recording = record(module, examples)
    return recording and {"recording": recording}


def rebuild_policy(checkpoint: Checkpoint, action_size: int) -> nn.Module | None:
    described = checkpoint.policy or {}
    if "recording" in described:
        return Recorded(described["recording"])
    return _shipped(described.get("actor"), checkpoint.architecture, checkpoint.agent, action_size)


def _shipped(
    name: str | None, architecture: dict[str, Any], state: dict[str, Tensor], action_size: int
) -> nn.Module | None:
    if name not in SHIPPED_ACTORS:
        return None
    own = {key: tensor for key, tensor in state.items() if key.startswith(("standardize.", "actor."))}
    mean, hidden = state["standardize.mean"].cpu(), architecture["actor.hidden"]
    actor = SHIPPED_ACTORS[name](
        observation_size=len(mean),
        action_size=action_size,
        hidden=hidden,
        generator=torch.Generator(),
        layer_norm=bool(architecture.get("actor.layer_norm")),
    )
    module = Deterministic(Standardize(mean, mean), actor)
    try:
        module.load_state_dict(own)
    except RuntimeError:  # another network under that name
        return None
    return module
