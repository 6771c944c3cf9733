"""The versions of the agents and the environment that this process would run."""

import inspect
import pkgutil
import sys
from contextlib import suppress
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import load_env_creator

from o2o.agents.base import Agent
from o2o.common.nested import flatten
from o2o.data.lent import lent_factory
from o2o.runs.code import Version
from o2o.runs.own_objects import Describer, is_seed, name_of
from o2o.settings.agents import AgentSpec
from o2o.tasks.environment import EnvRecipe, is_from_factory, registered_spec


def _lineage(value: Any, base: type) -> list[Any]:
    """A class with those of its parents that are a `base`, or a function."""
    if isinstance(value, type):
        return [each for each in value.__mro__ if issubclass(each, base)]
    return [value] * inspect.isfunction(value)


def agent_version(spec: AgentSpec, built: Agent) -> Version:
    describe, roots = Describer(), {name_of(spec.agent_class): spec.agent_class}
    for key, target in sorted(flatten(spec.arguments).items()):
        if key.endswith("._target_"):  # an argument that is an object
            roots[target] = pkgutil.resolve_name(target)
    describe([type(part) for part in built.modules()])  # it may have imported one by a computed name
    return Version(name=", ".join(roots), sources=describe.own_code(roots, _lineage(spec.agent_class, Agent)))


def environment_version(env: EnvRecipe, env_id: str | None) -> Version:
    """`env_id` is as it was typed, with any module that registers it."""
    if not env.exists:
        return Version(name=env.id, sources={})
    describe, registered = Describer(), registered_spec(env.id)
    roots: dict[str, Any] = {}
    spec: dict[str, Any] = {}
    wrappers: list[Any] = []
    if is_from_factory(env.id):
        factory = lent_factory()
        roots = {"env=": factory.function, name_of(factory.layers[0]): factory.layers[0]}
        spec, wrappers = {"id": factory.id}, factory.layers[1:]
        spec |= {key: value for key, value in factory.arguments.items() if not is_seed(key.split(".")[-1])}
    elif not env.is_d4rl:  # those are part of o2o, and may change with it
        creator: Any = registered.entry_point
        creator = load_env_creator(creator) if isinstance(creator, str) else creator
        roots = {name_of(creator) if hasattr(creator, "__qualname__") else "entry_point": creator}
        spec = dict(registered.kwargs)
        for each in registered.additional_wrappers:
            wrappers.append(load_env_creator(each.entry_point))
            spec |= {f"{each.name}.{key}": value for key, value in (each.kwargs or {}).items()}
        spec["entry_point"] = getattr(creator, "__name__", type(creator).__name__)
    with suppress(KeyError):
        describe(sys.modules[str(env_id).rpartition(":")[0]])
    spec |= env.kwargs | env.changes | {"max_episode_steps": env.max_episode_steps}
    spec["wrappers"] = [each.__name__ for each in wrappers] or None
    texts = {str(key): describe(value) for key, value in spec.items() if value is not None}
    defining = [each for root in roots.values() for each in _lineage(root, gym.Env)]
    roots |= {name_of(each): each for each in wrappers}
    return Version(name=env.id, spec=texts, sources=describe.own_code(roots, defining))
