"""Arrays and an environment factory that a Python caller lends for the length of one call."""

import contextlib
import inspect
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextvars import ContextVar
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from o2o.data.tables import Table, grouped
from o2o.errors import O2OError
from o2o.tasks.contract import describe_error
from o2o.tasks.environment import FACTORY_NAMESPACE
from o2o.tasks.randomness import GlobalGenerators

Arrays = Mapping[str, Any] | Sequence[Mapping[str, Any]]  # columns, or the columns of each episode
Factory = Callable[..., gym.Env]

IN_MEMORY = "in-memory"  # what task.dataset then says
ADDED_BY_MAKE = (gym.wrappers.PassiveEnvChecker, gym.wrappers.OrderEnforcing, gym.wrappers.TimeLimit)
_lent_table: ContextVar[Table] = ContextVar("lent_table")


class LentFactory(NamedTuple):
    """With what it built, which the registry no longer shows."""

    function: Factory
    id: str | None
    layers: list[type]  # the environment, then its wrappers
    arguments: dict[str, Any]  # a wrapper's as `Wrapper.name`


_lent_factory: ContextVar[LentFactory] = ContextVar("lent_factory")


def lent_factory() -> LentFactory:
    return _lent_factory.get()


def lent_table() -> Table:
    if (table := _lent_table.get(None)) is None:
        raise O2OError("The data was passed as arrays. Call from Python, and pass it again with data=.")
    return table


@contextlib.contextmanager
def lending(data: Arrays | None, env: Factory | None) -> Iterator[list[str]]:
    """Gives the overrides that name them."""
    with contextlib.ExitStack() as stack:
        overrides = []
        if data is not None:
            stack.callback(_lent_table.reset, _lent_table.set(as_table(data)))
            overrides.append(f"task.dataset={IN_MEMORY}")
        if env is not None:
            env_id, factory = _register(env)
            stack.callback(_lent_factory.reset, _lent_factory.set(factory))
            stack.callback(gym.registry.pop, env_id)  # or it would stand in for another run's factory
            overrides.append(f"task.env_id={env_id}")
        yield overrides


def as_table(data: Any) -> Table:
    if isinstance(data, list | tuple) and all(isinstance(each, Mapping) for each in data):
        data = {f"episode_{number}": columns for number, columns in enumerate(data)}
    if not isinstance(data, Mapping):
        raise O2OError(
            f"data must be a dict of arrays, or a list of them with one for each episode; got "
            f"{type(data).__name__}. Name a file or a Minari id with task.dataset."
        )
    columns = {}
    for key, value in data.items():
        try:
            columns[str(key)] = _as_column(value)
        except (KeyError, RuntimeError, TypeError, ValueError) as error:
            raise O2OError(f"In data, {key} is not an array: {describe_error(error)}.") from error
    return grouped(columns, "data")


def _as_column(value: Any) -> Any:
    if isinstance(value, list | tuple) and value and all(isinstance(row, Mapping) for row in value):
        # A dict for each step, as observations and infos come.
        value = {key: [row[key] for row in value] for key in value[0] if all(key in row for row in value)}
    return as_table(value) if isinstance(value, Mapping) else np.asarray(value)


def _register(factory: Factory) -> tuple[str, LentFactory]:
    if not callable(factory):
        raise O2OError(
            f"env must be a function that makes an environment, as in env=lambda: gym.make(...); got "
            f"{type(factory).__name__}. Name a registered one with task.env_id."
        )
    try:
        with GlobalGenerators(0):
            built = factory()
    except Exception as error:
        raise O2OError(f"Calling env failed: {describe_error(error)}.") from error
    if not isinstance(built, gym.Env):
        raise O2OError(f"env must return a gymnasium.Env, and returned {type(built).__name__}.")
    with built:
        name = built.unwrapped.spec.name if built.unwrapped.spec else type(built.unwrapped).__name__
        limit, lent = _time_limit(built), _as_built(factory, built)
    env_id = f"{FACTORY_NAMESPACE}/{re.sub(r'[^A-Za-z0-9_]', '_', name)}"
    gym.register(env_id, entry_point=lambda **kwargs: factory(**kwargs), max_episode_steps=limit)
    return env_id, lent


def _as_built(factory: Factory, env: gym.Env) -> LentFactory:
    """An argument is read from the spec, and from the attribute of its name, which may be set later."""
    spec, layers = env.unwrapped.spec, [env]
    while isinstance(layers[0], gym.Wrapper):
        layers.insert(0, layers[0].env)
    layers = [layer for layer in layers if type(layer) not in ADDED_BY_MAKE]
    arguments = dict(spec.kwargs) if spec else {}
    for layer in layers:
        prefix = f"{type(layer).__name__}." * (layer is not layers[0])
        named = inspect.signature(type(layer).__init__).parameters
        held = {k: v for k, v in vars(layer).items() if k in named and isinstance(v, int | float | str)}
        arguments |= {prefix + k: v for k, v in (vars(layer).get("_saved_kwargs", {}) | held).items()}
    return LentFactory(factory, spec.id if spec else None, list(map(type, layers)), arguments)


def _time_limit(env: gym.Env) -> int | None:
    try:
        return env.get_wrapper_attr("_max_episode_steps")  # without a spec, TimeLimit shows it nowhere else
    except AttributeError:
        return None
