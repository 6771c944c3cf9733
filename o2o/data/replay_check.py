"""Replays stored transitions in the simulator, to catch a wrong robot, wall or physics version."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from o2o.data.transitions import Transitions
from o2o.tasks.instances import opened
from o2o.tasks.task import Task

TOLERANCE = 0.02  # of each feature's standard deviation; float32 states and solver warm starts stay far below
MOST_MISMATCHED = 0.05  # a rare contact on a knife's edge is no evidence

# How many leading positions these robots leave out of an observation that otherwise holds their whole state.
HIDDEN_POSITIONS = {"HalfCheetah": 1, "Hopper": 1, "Walker2d": 1, "Swimmer": 2, "InvertedPendulum": 0}
CLIPPED_SPEED = {"Hopper": 10, "Walker2d": 10}


@dataclass(frozen=True)
class ReplayCheck:
    replayed: int
    mismatched: int

    @property
    def passed(self) -> bool:
        return self.mismatched <= MOST_MISMATCHED * self.replayed

    def __str__(self) -> str:
        if self.passed:
            return f"{self.replayed - self.mismatched} of {self.replayed} transitions replay as recorded."
        return (
            f"{self.mismatched} of {self.replayed} transitions don't replay as recorded. Likely causes are "
            "another robot, maze or physics version, rescaled observations or actions, and shifted rows."
        )


def _set_maze(env: Any, task: Task, observation: NDArray) -> bool:
    parts = {name: observation[task.observation.columns(name)] for name in task.observation.parts}
    is_ant = hasattr(env, "ant_env")
    state = np.concatenate([parts["achieved_goal"], parts["observation"]]) if is_ant else parts["observation"]
    _set_state(env.ant_env if is_ant else env.point_env, state)
    env.goal = parts["desired_goal"].astype(float)
    return True


def _set_state(robot: Any, state: NDArray) -> None:
    positions, speeds = robot.model.nq, robot.model.nv
    robot.set_state(state[:positions], state[positions : positions + speeds])


def _set_from(env: Any, task: Task, observation: NDArray) -> bool:
    """Puts the simulator in the observed state. False where an observation doesn't determine one."""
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


def replay_sample(task: Task, data: Transitions, count: int) -> ReplayCheck | None:
    """None for an environment whose state can't be set from an observation."""
    rows = np.random.default_rng(0).choice(len(data), min(count, len(data)), replace=False)
    # A flat file's terminal row has a stand-in for its next observation.
    rows = rows[(data.observations[rows] != data.next_observations[rows]).any(1) | ~data.terminals[rows]]
    tolerance = TOLERANCE * data.next_observations[:: max(1, len(data) // 10_000)].std(0) + 1e-4
    matches = []
    with opened(task, 1) as (env,):
        for row in rows:
            env.reset(seed=0)
            if _set_from(env.env.unwrapped, task, data.observations[row]):
                reached = task.observation.flatten(env.env.step(task.action.from_unit(data.actions[row]))[0])
                matches.append(bool((np.abs(reached - data.next_observations[row]) <= tolerance).all()))
    return ReplayCheck(len(matches), matches.count(False)) if matches else None
