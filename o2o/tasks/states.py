"""Puts a stock simulator in the state that an observation shows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from o2o.tasks.maze import robot_in
from o2o.tasks.task import Task

# How many leading positions these robots leave out of an observation that otherwise holds their whole state.
HIDDEN_POSITIONS = {"HalfCheetah": 1, "Hopper": 1, "Walker2d": 1, "Swimmer": 2, "InvertedPendulum": 0}
CLIPPED_SPEED = {"Hopper": 10, "Walker2d": 10}


def _set_maze(env: Any, task: Task, observation: NDArray) -> bool:
    parts = {name: observation[task.observation.columns(name)] for name in task.observation.parts}
    is_ant = hasattr(env, "ant_env")
    state = np.concatenate([parts["achieved_goal"], parts["observation"]]) if is_ant else parts["observation"]
    _set_state(robot_in(env), state)
    env.goal = parts["desired_goal"].astype(float)
    return True


def _set_state(robot: Any, state: NDArray) -> None:
    positions, speeds = robot.model.nq, robot.model.nv
    robot.set_state(state[:positions], state[positions : positions + speeds])


def set_from(env: Any, task: Task, observation: NDArray) -> bool:
    """Puts the simulator in the observed state. False where an observation doesn't determine one."""
    if not task.env.is_stock:  # whatever its name, its wrappers may change the step
        return False
    if task.env.is_maze:
        return _set_maze(env, task, observation)
    family = task.env.id.partition("-")[0]
    if family == "Pendulum":
        env.state = np.array([np.arctan2(observation[1], observation[0]), observation[2]], dtype=float)
        return True
    if family not in HIDDEN_POSITIONS or len(observation) + HIDDEN_POSITIONS[family] != len(
        env.state_vector()
    ):
        return False
    _set_state(env, np.concatenate([np.zeros(HIDDEN_POSITIONS[family]), observation]))
    return bool(np.abs(observation).max() < CLIPPED_SPEED.get(family, np.inf))
