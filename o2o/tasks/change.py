"""An environment that differs from the one that made its data, so that pretraining is partly wrong."""

from dataclasses import replace
from itertools import takewhile
from typing import Any

from o2o.errors import O2OError
from o2o.schema import Change
from o2o.tasks.environment import EnvRecipe, registered_spec
from o2o.tasks.instances import trace
from o2o.tasks.maze import check_cells, free_cells, routes_to
from o2o.tasks.single_goal import with_single_goal
from o2o.tasks.task import Task

WALL, FREE = 1, 0


def with_change(change: Change, env_kwargs: dict[str, Any], task: Task) -> Task:
    """The task as it is met online and in evaluation."""
    return replace(
        task, env=replace(with_walls(change, task.env), changes=env_kwargs), actuators=change.actuators
    )


def check_same_kind(changed: Task) -> None:
    """Tries the changed environment, which would otherwise first be built after pretraining."""
    if not changed.env.changes:
        return
    tried = Task.probe(changed.env, changed.reward, changed.reference_returns, changed.score_is)
    if changed.goal:
        tried = with_single_goal(tried)
    for part, what in (("observation", "observations"), ("action", "actions"), ("ends_at_goal", "goal")):
        if getattr(tried, part) != getattr(changed, part):
            raise O2OError(f"With task.env_kwargs, {changed.env.id} no longer has the {what} of the data.")


def pays_otherwise(changed: Task) -> bool:
    """Whether `task.env_kwargs` changes the reward of a step that it leaves as it was."""
    if not changed.env.changes:
        return False
    try:
        traces = [
            trace(replace(changed, env=replace(changed.env, changes=kwargs)))
            for kwargs in ({}, changed.env.changes)
        ]
    except O2OError:  # the data is of the environment with them, which needs them
        return False
    alike = takewhile(lambda steps: steps[0][0] == steps[1][0], zip(*traces, strict=False))
    return any(before[1:2] != after[1:2] for before, after in alike)


def with_walls(change: Change, env: EnvRecipe) -> EnvRecipe:
    """A named maze with its walls changed. Every start must still have a way to the goal."""
    if not (change.open or change.close):
        return env
    maze_map = [list(row) for row in registered_spec(env.id).kwargs["maze_map"]]
    free = free_cells(maze_map)
    inner = {(r, c) for r in range(1, len(maze_map) - 1) for c in range(1, len(maze_map[0]) - 1)}
    opened = check_cells("task.change.open", change.open, inner - set(free), "not an inner wall")
    closed = check_cells("task.change.close", change.close, free)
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
    kwargs = dict(task["env"]["kwargs"])
    if task["env"]["reset_options"]:  # a named maze; any other's walls are those of its data
        kwargs.pop("maze_map", None)
    return task | {"actuators": 1.0, "env": task["env"] | {"kwargs": kwargs, "changes": {}}}
