"""Scripted episodes in a maze: breadth-first waypoints, a controller, and action noise."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np
from minari.data_collector import EpisodeBuffer
from numpy.typing import NDArray

from o2o.data.controllers import controller_for
from o2o.tasks.environment import EnvRecipe
from o2o.tasks.maze import Cell, routes_to

# Sideways error counts this many times over, which keeps the robot off the corners of walls.
CENTRING = 2.0


@dataclass(frozen=True, kw_only=True)
class RolloutPlan:
    env: EnvRecipe
    cells: list[Cell]
    trips: list[tuple[Cell, Cell]]  # start and goal
    noise: float
    seed: int


def roll_out(plan: RolloutPlan, episodes: Sequence[int]) -> list[EpisodeBuffer]:
    """Each episode depends on its number alone, so the data is the same however the work is divided."""
    with closing(plan.env.make()) as env:
        return [_episode(env, plan, number) for number in episodes]


def offset_to_waypoint(maze: Any, observation: dict[str, NDArray], routes: dict[Cell, Cell]) -> NDArray:
    position = observation["achieved_goal"]
    row, column = maze.cell_xy_to_rowcol(position).tolist()
    following = routes[row, column]
    if following == (row, column):
        return observation["desired_goal"] - position
    weights = (1, CENTRING) if following[0] == row else (CENTRING, 1)
    return (maze.cell_rowcol_to_xy(following) - position) * weights


def _episode(env: gym.Env, plan: RolloutPlan, number: int) -> EpisodeBuffer:
    random = np.random.default_rng([plan.seed, number])
    start, goal = plan.trips[random.integers(len(plan.trips))]
    options = {"reset_cell": np.array(start), "goal_cell": np.array(goal)}
    seed = int(random.integers(2**31))
    maze, steer = env.get_wrapper_attr("maze"), controller_for(plan.env.id)
    routes = routes_to(goal, plan.cells)

    observations = [env.reset(seed=seed, options=options)[0]]
    actions: list[NDArray] = []
    rewards: list[float] = []
    terminated = truncated = False
    while not (terminated or truncated):
        offset = offset_to_waypoint(maze, observations[-1], routes)
        action = steer(observations[-1]["observation"], offset, len(actions))
        action = (action + plan.noise * random.normal(size=action.shape)).clip(-1, 1).astype(np.float32)
        observation, reward, terminated, truncated, _ = env.step(action)
        if tuple(maze.cell_xy_to_rowcol(observation["achieved_goal"])) not in routes:
            truncated = True  # the step that strays out of the covered cells is not kept
            break
        observations.append(observation)
        actions.append(action)
        rewards.append(float(reward))

    last = np.arange(len(actions)) == len(actions) - 1
    arrays: dict[str, Any] = {
        "observations": {key: np.stack([o[key] for o in observations]) for key in observations[0]},
        "actions": np.stack(actions),
        "rewards": np.array(rewards),
        "terminations": last & terminated,
        "truncations": last & truncated,
    }
    return EpisodeBuffer(seed=seed, options=options, infos={}, **arrays)
