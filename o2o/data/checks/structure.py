"""Rows and episodes that no recording gives, whatever the environment."""

import numpy as np
from numpy.typing import NDArray

from o2o.data.checks.findings import Findings
from o2o.data.steps import Steps, keys_of, sample_of
from o2o.tasks.task import Task

MANY = 20
MOST_SIDE_BY_SIDE = 8192


def check_structure(task: Task, steps: Steps, starts: NDArray, can_move: bool, findings: Findings) -> None:
    """`starts` are true ones, and `can_move` says that a step may change the observation."""
    rows = sample_of(np.flatnonzero(steps.has_next & ~steps.terminals), 10_000)
    are_copies = len(rows) > 10 and (steps.observations[rows] == steps.next_observations[rows]).all()
    if are_copies and can_move:
        remedy = "If the environment reuses its array, copy each observation as you record it"
        findings.add("replay", f"Every next observation equals its row's observation. {remedy}.")

    rows = np.flatnonzero((steps.rewards == 0) & (steps.observations[:, 0] == 0))
    is_blank = ~steps.observations[rows].any(1) & ~steps.next_observations[rows].any(1)
    rows = rows[is_blank & (steps.actions[rows] == task.action.to_unit(np.zeros(task.action.size))).all(1)]
    if len(rows) >= 5 and starts.any(1).all() and steps.ends[rows - 1].any():
        findings.add("resets", f"Rows of zeros pad the data, at {steps.named(rows)}. Remove them.")

    lengths = steps.lengths()
    rows = np.flatnonzero(steps.ends & ~steps.terminals)[(lengths <= 2)[~steps.terminals[steps.ends]]]
    if len(rows) >= max(MANY, len(lengths) / 4) and task.env.max_episode_steps not in (1, 2):
        gaps: list[int] = []  # to the row that each goes on in. Shuffled rows have no usual one
        moves = (steps.next_observations[rows] != steps.observations[rows]).any(1)
        for row in sample_of(rows[moves], 50):
            later = keys_of(steps.observations[row + 1 : row + 1 + MOST_SIDE_BY_SIDE])
            gaps += (np.flatnonzero(later == keys_of(steps.next_observations[[row]]))[:1] + 1).tolist() or [0]
        counts = np.bincount(gaps, minlength=2)
        if counts[gap := int(counts[1:].argmax()) + 1] > max(MANY / 2, len(gaps) / 2):
            remedy = "Flag only an episode's last row"
            if gap > 1:
                remedy = f"If {gap} environments ran side by side, store each one's steps together, in order"
            cause = f"{len(rows):,} episodes last a step or two, and go on {gap} row{'s' * (gap > 1)} later"
            findings.add("resets", f"{cause}, at {steps.named(rows)}. {remedy}.")
