"""A maze that differs from the one where its data was collected, so that pretraining is partly wrong."""

from dataclasses import replace
from typing import Any

from o2o.errors import O2OError
from o2o.schema import MazeChange
from o2o.tasks.environment import EnvRecipe, registered_spec
from o2o.tasks.maze import check_cells, free_cells, routes_to
from o2o.tasks.task import Task

WALL, FREE = 1, 0


def with_change(change: MazeChange | None, task: Task) -> Task:
    if change is None:
        return task
    return replace(task, env=with_walls(change, task.env), actuators=change.actuators)


def with_walls(change: MazeChange, env: EnvRecipe) -> EnvRecipe:
    """A named maze with its walls changed. Every start must still have a way to the goal."""
    maze_map = [list(row) for row in registered_spec(env.id).kwargs["maze_map"]]
    free = free_cells(maze_map)
    inner = {(r, c) for r in range(1, len(maze_map) - 1) for c in range(1, len(maze_map[0]) - 1)}
    opened = check_cells("task.change.open", change.open, inner - set(free), "not an inner wall")
    closed = check_cells("task.change.close", change.close, free)
    if not (opened or closed):
        return env
    for row, column in opened + closed:
        maze_map[row][column] = WALL if (row, column) in closed else FREE

    cells, options = free_cells(maze_map), env.reset_options or {}
    goal, start = tuple(options["goal_cell"]), options.get("reset_cell")
    if goal in closed:
        raise O2OError(f"task.change.close walls up the goal, {list(goal)}.")
    routes = routes_to(goal, cells)
    for cell in [tuple(start)] if start else cells:
        if cell not in routes:
            raise O2OError(f"task.change leaves no way from the start {list(cell)} to the goal.")
    return replace(env, kwargs=env.kwargs | {"maze_map": maze_map})


def without_change(task: dict[str, Any]) -> dict[str, Any]:
    """A plain task, less what a change sets."""
    kwargs = {key: value for key, value in task["env"]["kwargs"].items() if key != "maze_map"}
    return task | {"actuators": 1.0, "env": task["env"] | {"kwargs": kwargs}}
