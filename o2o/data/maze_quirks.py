"""Reads the habits of published maze data, whose structure says what is meant."""

import numpy as np

from o2o.data.checks.findings import Findings
from o2o.data.steps import Steps
from o2o.tasks.task import Task


def give_first_rows_their_goal(task: Task, steps: Steps) -> None:
    """The point's published data is one run, cut at each success, so row 0 shows the goal just reached."""
    goal, rows = task.observation.columns("desired_goal"), steps.first_rows()
    rows = rows[(steps.observations[rows, goal] != steps.next_observations[rows, goal]).any(1)]
    steps.observations[rows, goal] = steps.next_observations[rows, goal]
    steps.note("first rows given their own episode's goal", len(rows))


def join_idling(task: Task, steps: Steps, findings: Findings) -> None:
    """In a maze, the steps spent at the goal belong to the episode that reached it."""
    goal, position = (task.observation.columns(f"{name}_goal") for name in ("desired", "achieved"))
    rows = np.flatnonzero(steps.ends[:-1] & steps.terminals[:-1])
    here, following = steps.observations[rows], steps.observations[rows + 1]
    distance = np.linalg.norm(following[:, position] - here[:, position], axis=1)
    rows = rows[(here[:, goal] == following[:, goal]).all(1) & (distance < 0.3)]
    if len(rows) and findings.may_repair(
        "terminals", f"Episodes go on after a terminal, at {steps.named(rows)}."
    ):
        steps.ends[rows], steps.has_next[rows] = False, True
        steps.next_observations[rows] = steps.observations[rows + 1]
        steps.note("terminal flags at the goal taken for no episode's end", len(rows))
