"""What an environment's success flag says, and which measure scores its task."""

import reprlib
from collections.abc import Mapping
from typing import Any

import gymnasium as gym

from o2o.errors import O2OError
from o2o.schema import Score
from o2o.tasks.contract import as_flag
from o2o.tasks.environment import EnvRecipe

SUCCESS_KEYS = ("success", "is_success")


def read_success(info: Mapping[str, Any], env_id: str) -> bool | None:
    """None where the step says nothing of success."""
    flags = {key: as_flag(info[key]) for key in SUCCESS_KEYS if key in info}
    for key, flag in flags.items():
        if flag is None:
            raise O2OError(
                f'{env_id} gives info["{key}"] = {reprlib.repr(info[key])}, and success must be a boolean, '
                "0 or 1. Make it one, or score by the return with task.score=return."
            )
    return any(flags.values()) if flags else None


def pays_running_count(env: gym.Env) -> bool:
    """As Kitchen may: each step then pays for every subtask that is done, and the last one is the score."""
    return not getattr(env.unwrapped, "remove_task_when_completed", True)


def own_success_measure(recipe: EnvRecipe, env: gym.Env) -> Score:
    """A goal environment, such as Fetch, must hold its goal to the end. A maze's need only be reached."""
    space = env.unwrapped.observation_space
    has_goal = isinstance(space, gym.spaces.Dict) and {"achieved_goal", "desired_goal"} <= set(space.spaces)
    return "final_success" if has_goal and not recipe.is_maze else "success"
