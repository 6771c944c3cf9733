"""The task of data that has no environment: its shapes are the data's own."""

import gymnasium as gym
import numpy as np

from o2o.data.source import Description
from o2o.errors import O2OError
from o2o.schema import NO_SIMULATOR, TaskSettings
from o2o.tasks.environment import EnvRecipe, is_ogbench
from o2o.tasks.spaces import ActionBounds, ObservationLayout
from o2o.tasks.task import Task


def lacks_simulator(settings: TaskSettings, data: Description) -> bool:
    """Whether none is named. Bounds that were given also say that a named one isn't here."""
    if settings.env_id:
        return settings.env_id == NO_SIMULATOR
    named = data.evaluation_env or data.collection_env
    return not named or bool(
        settings.action_bounds and named.id not in gym.registry and not is_ogbench(named.id)
    )


def task_from_data(settings: TaskSettings, data: Description) -> Task:
    if settings.is_changed:
        raise O2OError("task.env_kwargs and task.change need a simulator. Name one with task.env_id.")
    if data.observation_space is None and data.stored_shapes is None:
        raise O2OError("The dataset doesn't state its spaces, so it needs its environment. Pass task.env_id.")
    named = data.evaluation_env or data.collection_env
    limit = settings.max_episode_steps or (named and named.max_episode_steps) or 0
    return Task(
        env=EnvRecipe(id=NO_SIMULATOR, max_episode_steps=limit),
        observation=_layout(data),
        action=_bounds(settings, data),
        reward=settings.reward,
        ends_at_goal=False,
        has_success=False,
        score_is="final_success" if settings.score == "final_success" else "success",  # of a round's episodes
        held_out=settings.held_out,
    )


def _layout(data: Description) -> ObservationLayout:
    if data.observation_space is not None:
        return ObservationLayout.of(data.observation_space)
    assert data.stored_shapes
    if not data.stored_shapes.observations:
        raise O2OError("The observations hold no vector of numbers; images are not supported.")
    return ObservationLayout(data.stored_shapes.observations)


def _bounds(settings: TaskSettings, data: Description) -> ActionBounds:
    space = data.action_space
    is_open = space is None or (isinstance(space, gym.spaces.Box) and not space.is_bounded())
    if space is not None and not is_open:
        stated = ActionBounds.of(space)
        if settings.action_bounds is None:
            return stated
    if settings.action_bounds is None:
        raise O2OError(
            "The dataset names neither its environment nor the bounds of its actions. Pass task.env_id, such "
            "as Hopper-v5, or to train without a simulator, 'task.action_bounds=[low,high]'."
        )
    size = data.stored_shapes.action_size if data.stored_shapes else int(np.prod(getattr(space, "shape", 1)))
    for side in settings.action_bounds:
        if isinstance(side, list) and len(side) != size:
            raise O2OError(f"task.action_bounds lists {len(side)} entries, but the actions have {size}.")
    low, high = (np.broadcast_to(np.array(side, float), size).tolist() for side in settings.action_bounds)
    return ActionBounds(low, high)
