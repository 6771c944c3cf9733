"""Trajectories by D4RL's recipe for AntMaze, walked by our own policy and labelled afterwards."""

import io
import math
from collections.abc import Iterable, Sequence
from contextlib import closing
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from o2o.d4rl.ant_maze import GOAL_RADIUS, MEAN_GOAL_OFFSET, cell_at, centre_of
from o2o.d4rl.catalogue import TASKS
from o2o.d4rl.walker import Walker, with_noise
from o2o.data.rollouts import RolloutPlan
from o2o.tasks.maze import Cell, free_cells, routes_to

SCATTER = 1.0  # along each axis, a start or a waypoint lies up to this far past its cell's centre
# The same for a trajectory's own goal. The ant idles there, beside the spot that pays. With the wider scatter
# of an evaluation's goals it would idle on that spot, and far more rows would be rewarded.
GOAL_SCATTER = 0.25
ROW = np.dtype([("observations", "f4", 29), ("actions", "f4", 8), ("infos/goal", "f4", 2)])


def walk(plan: RolloutPlan, trajectories: Sequence[int]) -> list[NDArray]:
    """Arrays of `ROW`. Each depends on its number alone."""
    with closing(plan.env.make()) as env:
        walker = Walker()
        return [_trajectory(env.unwrapped, walker, plan, number) for number in trajectories]


def _trajectory(ant: Any, walker: Walker, plan: RolloutPlan, number: int) -> NDArray:
    """It goes on through its goal and after a fall. Only a step out of the covered cells ends it early."""
    random = np.random.default_rng([plan.seed, number])
    start, goal = plan.trips[random.integers(len(plan.trips))]
    observation = ant.reset(seed=int(random.integers(2**31)), options={"reset_cell": start})[0]
    target = centre_of(goal) + random.uniform(0, GOAL_SCATTER, 2)
    if TASKS[plan.env.id].many_starts:
        observation[:2] = centre_of(start) + random.uniform(0, SCATTER, 2)
        ant.set_state(*np.split(observation, [ant.model.nq]))
    routes, uncovered = routes_to(goal, plan.cells), set(free_cells(ant.maze_map)) - set(plan.cells)

    rows = []
    for _ in range(plan.env.max_episode_steps + 1):
        if (cell := cell_at(observation[:2])) in uncovered:
            break
        following = routes.get(cell, goal)  # from the top of a wall it heads straight for the goal
        waypoint = target if following == goal else centre_of(following) + random.uniform(0, SCATTER, 2)
        x, y = waypoint - observation[:2]
        action = with_noise(walker.act(observation, math.atan2(y, x), random), plan.noise, random)
        rows.append((observation, action, target))
        observation = ant.step(action)[0]
    return np.array(rows, ROW)


def as_d4rl_file(trajectories: Iterable[NDArray], steps: int, rewarded: Cell) -> io.BytesIO:
    """The first `steps` rows. One pays and is terminal if the next lies at the mean goal of that cell."""
    whole = list(trajectories)
    rows, timeouts = np.concatenate(whole), np.zeros(sum(map(len, whole)), bool)
    timeouts[np.cumsum([len(trajectory) for trajectory in whole]) - 1] = True
    distances = np.linalg.norm(rows["observations"][:, :2] - centre_of(rewarded) - MEAN_GOAL_OFFSET, axis=1)
    arrives = np.roll(distances <= GOAL_RADIUS, -1) & ~timeouts
    columns = {name: rows[name] for name in ROW.names or ()}
    columns |= {"rewards": arrives.astype(np.float32), "terminals": arrives, "timeouts": timeouts}
    contents = io.BytesIO()
    with h5py.File(contents, "w") as file:
        for name, values in columns.items():
            file[name] = values[:steps]
    return contents
