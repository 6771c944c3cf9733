"""Environments as plain data, built from registered ids only."""

import contextlib
import copy
import importlib
import io
import sys
import tempfile
from dataclasses import dataclass, field
from typing import Any
from unittest import mock

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec, load_env_creator

from o2o.d4rl.catalogue import is_d4rl  # the import registers its mazes
from o2o.errors import O2OError, did_you_mean
from o2o.schema import NO_SIMULATOR
from o2o.tasks.contract import Checked, describe_error
from o2o.tasks.randomness import GlobalGenerators, Seeded

# The import registers the mazes, and prints a notice about unrelated environments.
with contextlib.redirect_stderr(io.StringIO()):
    import gymnasium_robotics  # noqa: F401

FACTORY_NAMESPACE = "factory"
STOCK = ("gymnasium.envs.", "gymnasium_robotics.envs.", "o2o.d4rl.")


def is_from_factory(env_id: str) -> bool:
    return env_id.startswith(f"{FACTORY_NAMESPACE}/")


def is_ogbench(env_id: str) -> bool:
    return "-singletask-" in env_id


def import_ogbench() -> Any:
    """Which registers its environments."""
    try:
        return importlib.import_module("ogbench")
    except ImportError as error:
        raise O2OError(f"OGBench is an extra: install o2o[ogbench]. Importing it gave: {error}.") from error


def import_from_current_folder() -> None:
    """A console script leaves it off the module path. It goes last, so that it shadows nothing."""
    if "" not in sys.path:
        sys.path.append("")


def register_from(env_id: str) -> str:
    """Imports the module of a `module:Env-v0` that the user typed, and returns the bare id."""
    module, _, name = str(env_id).rpartition(":")
    if module:
        import_from_current_folder()
        try:
            with GlobalGenerators(0):
                importlib.import_module(module)
        except (ImportError, TypeError) as error:
            raise O2OError(
                f"Can't import {module} for {env_id}: {error}. Is it here or on PYTHONPATH?"
            ) from error
        except Exception as error:
            raise O2OError(f"Can't import {module} for {env_id}: {describe_error(error)}.") from error
    return name


def registered_spec(env_id: str) -> EnvSpec:
    # Unlike `gym.make`, a look-up in the registry never imports a module that the id names.
    if env_id == NO_SIMULATOR:
        raise O2OError(f"This task needs its simulator. For task.env_id={NO_SIMULATOR}, use task=custom.")
    if env_id not in gym.registry and is_ogbench(env_id):
        import_ogbench()
    if env_id not in gym.registry and is_from_factory(env_id):
        raise O2OError("The environment came from a factory. Call from Python, and pass it again with env=.")
    if env_id not in gym.registry:
        raise O2OError(
            f"The environment {env_id} is not registered.{did_you_mean(env_id, list(gym.registry))} "
            f"Name an environment of your own as module:Env-v0, or train without: task.env_id={NO_SIMULATOR}."
        )
    return gym.registry[env_id]


@dataclass(frozen=True, kw_only=True)
class EnvRecipe:
    id: str
    max_episode_steps: int  # 0 where there is no simulator, and no limit was given
    kwargs: dict[str, Any] = field(default_factory=dict)
    reset_options: dict[str, Any] | None = None
    changes: dict[str, Any] = field(default_factory=dict)  # task.env_kwargs, on top of the data's own

    @property
    def exists(self) -> bool:
        return self.id != NO_SIMULATOR

    @property
    def is_maze(self) -> bool:
        # A factory is registered only for a call.
        return self.exists and not is_from_factory(self.id) and is_maze(self.id)

    @property
    def is_d4rl(self) -> bool:
        """A maze whose observation is one array, with no goal in it."""
        return is_d4rl(self.id)

    @property
    def goal_cell(self) -> list[int]:
        """Of a maze that has a fixed one."""
        return (registered_spec(self.id).kwargs | self.kwargs | (self.reset_options or {}))["goal_cell"]

    @property
    def is_stock(self) -> bool:
        """Gymnasium's, Gymnasium-Robotics' or ours: instances share nothing, and follow their seed."""
        spec = registered_spec(self.id) if self.exists else None
        return bool(spec and str(spec.entry_point).startswith(STOCK) and not spec.additional_wrappers)

    @property
    def collection_limit(self) -> int:
        """The time limit that data is taken to be collected under: the registered one, if there is one."""
        return (self.exists and registered_spec(self.id).max_episode_steps) or self.max_episode_steps

    def make(self, **overrides: Any) -> gym.Env:
        spec = registered_spec(self.id)
        try:
            if self.is_stock:
                env = self._build(spec, overrides)
                return env if self.is_maze else Checked(env, self.id)
            # What an import or a constructor draws is part of the task: the same in every instance and run.
            if isinstance(spec.entry_point, str):
                with GlobalGenerators(0):
                    load_env_creator(spec.entry_point)
            with (generators := GlobalGenerators(0)):
                env = self._build(spec, overrides)
        except (Exception, SystemExit) as error:
            raise O2OError(f"Can't build the environment {self.id}: {describe_error(error)}.") from error
        return Checked(Seeded(env, generators), self.id)

    def _build(self, spec: EnvSpec, overrides: dict[str, Any]) -> gym.Env:
        with contextlib.ExitStack() as stack:
            if self.is_maze:
                # A maze leaves behind an XML file named by the clock, which parallel jobs could share.
                private = stack.enter_context(tempfile.TemporaryDirectory())
                stack.enter_context(mock.patch.object(tempfile, "tempdir", private))
            kwargs = copy.deepcopy(self.kwargs | self.changes) | overrides
            return gym.make(
                spec, max_episode_steps=self.max_episode_steps, disable_env_checker=True, **kwargs
            )


def is_maze(env_id: str) -> bool:
    entry_point = str(registered_spec(env_id).entry_point)
    return is_d4rl(env_id) or entry_point.startswith("gymnasium_robotics.envs.maze")


def ending_at_goal(env_id: str) -> dict[str, Any]:
    """The arguments with which a sparse maze does that."""
    return {} if is_d4rl(env_id) else {"continuing_task": False}
