"""A maze as the papers pose it: one fixed goal, which the observation doesn't show."""

from dataclasses import replace

from o2o.tasks.instances import opened
from o2o.tasks.spaces import ObservationLayout
from o2o.tasks.task import MAZE_GOAL_RADIUS, FixedGoal, Task


def with_single_goal(task: Task) -> Task:
    """The goal is its cell's centre. It reaches as far as the maze would scatter it, since it is unseen."""
    with opened(task, 1) as (built,):
        maze, scatter = map(built.env.get_wrapper_attr, ("maze", "position_noise_range"))
    centre = maze.cell_rowcol_to_xy((task.env.reset_options or {})["goal_cell"])
    goal = FixedGoal(centre.tolist(), max(MAZE_GOAL_RADIUS, scatter * maze.maze_size_scaling))
    seen = {name: shape for name, shape in task.observation.parts.items() if name != "desired_goal"}
    return replace(task, goal=goal, observation=ObservationLayout(seen))
