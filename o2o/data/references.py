"""The returns of a random and an expert policy, which a normalised score puts at 0 and 100."""

from dataclasses import replace

import numpy as np

from o2o.data.source import Description
from o2o.data.transitions import Transitions
from o2o.schema import TaskSettings
from o2o.tasks.environment import EnvRecipe, registered_spec
from o2o.tasks.task import Task

KITCHEN = "FrankaKitchen"  # its references count subtasks, and so hold under any time limit
# Minari's pen data states a limit of 200, and kept the references of D4RL's 100.
MEASURED_OVER = {"AdroitHandPen": 100}


def at_reference_limit(settings: TaskSettings, env: EnvRecipe) -> EnvRecipe:
    """With the time limit that the family's references need, unless the user chose either."""
    name = registered_spec(env.id).name
    if settings.max_episode_steps or settings.reference_returns or name not in settings.published_returns:
        return env
    return replace(env, max_episode_steps=MEASURED_OVER.get(name, env.max_episode_steps))


def reference_returns(settings: TaskSettings, env: EnvRecipe, data: Description) -> list[float] | None:
    """The user's, the dataset's or the family's. Those are sums over an episode, and hold for its length."""
    if settings.reference_returns or env.is_maze:
        return settings.reference_returns
    measured_in, registered = data.evaluation_env or data.collection_env, registered_spec(env.id)
    of_family = settings.published_returns.get(registered.name)
    if registered.name == KITCHEN and of_family:
        return of_family
    # A stored run from before the family knew that limit goes on with the measure that it began with.
    known = None if settings.name == "adroit" and not of_family else MEASURED_OVER.get(registered.name)
    same = measured_in and measured_in.id == env.id
    same = same and measured_in and env.max_episode_steps == (known or measured_in.max_episode_steps)
    if same and len(set(data.reference_returns or ())) == 2:
        return data.reference_returns
    return of_family if env.max_episode_steps == (known or registered.max_episode_steps) else None


def normalized_level(task: Task, transitions: Transitions, mean_return: float) -> dict[str, float]:
    """What the data's own episodes score against the references, where that can be told."""
    if not task.reference_returns:
        return {}
    spec, limit = registered_spec(task.env.id), task.env.max_episode_steps
    if spec.name == KITCHEN and not task.env.is_stock:
        return {}
    if not (spec.kwargs | task.env.kwargs | task.env.changes).get("remove_task_when_completed", True):
        counts = [transitions.raw_rewards[rows][:limit][-1] for rows in transitions.episodes()]
        return {"eval/normalized_return": task.normalized(float(np.mean(counts)))}
    return {"eval/normalized_return": task.normalized(mean_return)}
