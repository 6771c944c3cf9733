"""Chooses the environment for a dataset, and refuses a pair that doesn't belong together."""

import math
import re
from typing import Any

import numpy as np

from o2o.data.checks.findings import Findings
from o2o.data.source import Description, Source, StoredSpec
from o2o.data.transitions import Transitions
from o2o.errors import O2OError
from o2o.tasks.environment import EnvRecipe, ending_at_goal, is_from_factory, is_maze, registered_spec
from o2o.tasks.maze import wall_mask
from o2o.tasks.spaces import ActionBounds, ObservationLayout
from o2o.tasks.task import Task

ENDLESS = 1_000_000  # the limit under which PointMaze data is collected as one long run
NARROWED = 0.1
# Gymnasium's wrappers that change what a step shows, does or pays, and leave the spaces' shapes alone.
ALTERING_WRAPPER = re.compile("Normalize|Transform|Rescale|ClipReward|Delay|Sticky|Skip|Repeat")
WRAPPER_REMEDY = "register an environment that applies the same, and name it with task.env_id=module:Env-v0"


def _maze_map(spec: StoredSpec, default: Any) -> Any:
    return spec.kwargs.get("maze_map") or default


def _same_walls(first: Any, second: Any) -> bool:
    return np.array_equal(wall_mask(first), wall_mask(second))


def _walls_differ(data: Description, default: Any) -> bool:
    if not (data.collection_env and data.evaluation_env):
        return False
    return not _same_walls(_maze_map(data.collection_env, default), _maze_map(data.evaluation_env, default))


def _robot(env_id: str) -> str:
    return re.split("[_-]", env_id)[0]


def check_named_maze(env: EnvRecipe, data: Description) -> None:
    """A named task brings its own environment, so the data must come from the same robot and walls."""
    stored = data.collection_env
    if stored is None:
        return
    if _robot(stored.id) != _robot(env.id):
        raise O2OError(f"The data comes from {stored.id}, but the task runs {env.id}. Use task=custom.")
    collected_in = stored.kwargs.get("maze_map") or registered_spec(stored.id).kwargs["maze_map"]
    if not _same_walls(collected_in, registered_spec(env.id).kwargs["maze_map"]):
        raise O2OError(
            f"The data was collected between other walls than those of {env.id}. "
            "Choose the task that matches it, or task=custom."
        )


def recipe_for_custom(env_id: str | None, limit: int | None, data: Description) -> EnvRecipe:
    """The data's evaluation environment, or else its collection one, unless the user names another."""
    stored = [
        spec for spec in (data.evaluation_env, data.collection_env) if spec and env_id in (None, spec.id)
    ]
    if env_id is None:
        env_id = stored[0].id
    registered = registered_spec(env_id)
    kwargs = dict(stored[0].kwargs) if stored else {}
    limits = [spec.max_episode_steps for spec in stored] + [registered.max_episode_steps]
    if is_maze(env_id):
        limits = [steps for steps in limits if steps != ENDLESS]
        walls = registered.kwargs["maze_map"]
        if data.collection_env and stored and _walls_differ(data, walls):
            kwargs["maze_map"] = _maze_map(data.collection_env, walls)
        if (registered.kwargs | kwargs).get("reward_type", "sparse") == "sparse":
            kwargs |= ending_at_goal(env_id)
    if is_from_factory(env_id) and (limit or 0) > (own := registered.max_episode_steps or math.inf):
        raise O2OError(
            f"task.max_episode_steps can't exceed the {own} steps that the factory's own limit allows."
        )
    limit = limit or next(filter(None, limits), None)
    if limit is None:
        raise O2OError(
            f"{env_id} has no time limit, so evaluation might never end. Set task.max_episode_steps."
        )
    return EnvRecipe(id=env_id, max_episode_steps=limit, kwargs=kwargs)


def check_supported(data: Description) -> None:
    """Refuses discrete actions and images before any environment is built."""
    if data.action_space is not None:
        ActionBounds.of(data.action_space)
    if data.observation_space is not None:
        ObservationLayout.of(data.observation_space)


def check_spaces(task: Task, data: Description) -> None:
    wrappers = ", ".join(data.collection_env.wrappers) if data.collection_env else ""
    cause = f" The data was recorded through {wrappers}: {WRAPPER_REMEDY}." * bool(wrappers)
    if data.unnamed_observations and task.env.id.startswith("AntMaze"):
        raise O2OError(
            f"The observations are one array, as in D4RL's own files, which come from another robot than "
            f"{task.env.id}. Those go with the tasks that end in -v2, such as task=antmaze-umaze-v2."
        )
    if data.observation_space is not None:
        stored = ObservationLayout.of(data.observation_space)
        if stored.parts != task.observation.parts:
            raise O2OError(
                f"The data's observations are {stored}, but {task.env.id} has {task.observation}.{cause}"
            )
    if data.action_space is not None:
        bounds, own = ActionBounds.of(data.action_space), task.action
        if bounds.size != own.size or not _are_same_or_narrowed(own, bounds):
            raise O2OError(
                f"The data's actions lie in {bounds.low} to {bounds.high}, "
                f"but those of {task.env.id} in {own.low} to {own.high}.{cause}"
            )


def _are_same_or_narrowed(own: ActionBounds, stored: ActionBounds) -> bool:
    """Bounds that were far too wide for the data may have been narrowed since, as its check advises."""
    is_same = np.isclose([stored.low, stored.high], [own.low, own.high]).all(0)
    is_narrowed = np.subtract(own.high, own.low) <= NARROWED * np.subtract(stored.high, stored.low)
    return bool((is_same | is_narrowed).all())


def check_reading(task: Task, source: Source, findings: Findings) -> None:
    """What the data holds or names, and loading had to pass over."""
    if source.doubts:
        findings.add(
            "columns",
            f"The column {', '.join(source.doubts)} may mark where episodes end, but how is unclear. "
            "Rename it to terminals, timeouts, masks or episode_ids, or remove it.",
        )
    stored = source.description.collection_env
    altering = [name for name in stored.wrappers if ALTERING_WRAPPER.search(name)] if stored else []
    if stored and altering and stored.id == task.env.id:
        findings.add("wrappers", f"The data was recorded through {', '.join(altering)}: {WRAPPER_REMEDY}.")


def notes_on(task: Task, data: Description, transitions: Transitions) -> list[str]:
    """Where the environment that runs is not the one that the dataset records."""
    notes, lengths, limit = [], transitions.lengths, task.env.max_episode_steps
    if lengths.max() > limit > 0 and not data.is_relabelled:
        notes.append(
            f"{np.count_nonzero(lengths > limit):,} episodes run past the limit of {limit:,} steps, to at "
            f"most {lengths.max():,}. They are kept whole, so their returns aren't those of an evaluation."
        )
    if task.env.is_maze and _walls_differ(data, registered_spec(task.env.id).kwargs["maze_map"]):
        notes.append("The stored evaluation maze has other walls than the data; using the collection walls.")
    if task.env.exists and (stored := data.collection_env):
        if stored.wrappers:
            notes.append(f"Recorded wrappers are not applied: {', '.join(stored.wrappers)}.")
        if stored.id != task.env.id and not task.env.is_maze:
            notes.append(f"The data was collected in {stored.id}; running {task.env.id}.")
    return notes
