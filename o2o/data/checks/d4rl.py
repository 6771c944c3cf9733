"""Coarse checks of data for D4RL's mazes.

The official files come from an older simulator, and their rewards from another goal than an evaluation's. So
only what holds for the bulk of the rows counts, and nothing is repaired.
"""

import numpy as np

from o2o.data.checks.findings import Findings
from o2o.data.ranges import check_walls
from o2o.data.steps import Steps
from o2o.tasks.instances import opened
from o2o.tasks.maze import MazeFrame, robot_in
from o2o.tasks.task import Task

MOST_IN_WALLS = 0.05  # an ant can be thrown onto a wall, and stay there
SAMPLED = 200
# Of how far the median step changes the state. Other contacts miss by 0.1, and Gymnasium's ant by 0.6.
LARGEST_MISS = 0.35
JUMP = 2.0  # half a cell, where a step covers a few tenths


def review_d4rl(task: Task, steps: Steps, findings: Findings) -> None:
    """Each check takes the ones before it for granted, so a file gets one cause."""
    findings.replay = ""
    for check in (_check_goal, _check_maze, _check_robot, _check_timeouts):
        if not findings.refused:
            check(task, steps, findings)


def _check_goal(task: Task, steps: Steps, findings: Findings) -> None:
    if not (rewarded := steps.rewards > 0).any():
        findings.rewards = "none: no row reaches the goal."
        return
    place = np.median(MazeFrame.of(task).in_cells(steps.observations[rewarded, :2]), axis=0)
    cell, goal = np.floor(place).astype(int).tolist(), task.env.goal_cell
    findings.rewards = f"{rewarded.sum():,} rows are rewarded, around cell {cell}."
    if np.abs(place - 0.5 - goal).max() > 0.75:
        findings.add(
            "rewards",
            f"Its rewards lie in cell {cell}, and the goal of {task.env.id} is in {goal}. "
            "Choose the task of the maze that the data comes from.",
        )


def _check_maze(task: Task, steps: Steps, findings: Findings) -> None:
    check_walls(task, steps, findings, MOST_IN_WALLS)


def _check_robot(task: Task, steps: Steps, findings: Findings) -> None:
    rows = np.random.default_rng(0).permutation(np.flatnonzero(steps.has_next))[:SAMPLED]
    before, after, reached = steps.observations[rows], steps.next_observations[rows], []
    with opened(task, 1) as (env,):
        env.reset(0)
        robot = robot_in(env.env.unwrapped)
        for observation, action in zip(before, steps.actions[rows], strict=True):
            robot.set_state(*np.split(observation, [robot.model.nq]))
            reached.append(robot.step(action)[0])
    unit = np.abs(after - before).mean(0) + 1e-6
    miss, change = (np.median(np.linalg.norm((x - after) / unit, axis=1)) for x in (reached, before))
    share = miss / max(change, 1e-6)
    findings.replay = f"the median of {len(rows)} sampled steps misses by {share:.1%} of its own size."
    if share > LARGEST_MISS:
        findings.add(
            "replay",
            f"Its steps don't replay in {task.env.id}: the median one misses by {share:.0%} of its size. "
            "It is another robot's, or its observations or actions were rescaled.",
        )


def _check_timeouts(task: Task, steps: Steps, findings: Findings) -> None:
    moves = np.linalg.norm(steps.next_observations[:, :2] - steps.observations[:, :2], axis=1)
    lasts = np.flatnonzero((steps.ends & ~steps.terminals)[:-1])
    gaps = np.linalg.norm(steps.observations[lasts + 1, :2] - steps.next_observations[lasts, :2], axis=1)
    unflagged, flagged = np.flatnonzero((moves > JUMP) & ~steps.terminals), int((gaps > JUMP).sum())
    if len(unflagged) > max(2, len(lasts) / 2, 5 * flagged):
        findings.add(
            "resets",
            f"The ant is reset where there is no timeout, at {steps.named(unflagged)}. "
            "D4RL's v0 files are like that: use the v2 file, whose name ends in _fixed.",
        )
