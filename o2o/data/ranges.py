"""Holds the ranges of the data's actions and observations against the environment's."""

import numpy as np

from o2o.data.checks.findings import Findings
from o2o.data.checks.shadows import Shadows
from o2o.data.steps import Steps, sample_of
from o2o.tasks.maze import MazeFrame
from o2o.tasks.task import Task

LEAST_USED = 0.04  # of the action space; a calm expert may use little more
FEWEST_ROWS = 50


def check_actions(task: Task, steps: Steps, findings: Findings) -> None:
    bounds, actions = task.action, steps.actions
    rows = np.flatnonzero(np.abs(actions).max(1) > 1 + 1e-4)
    is_rounded = (actions[rows, None] == bounds.to_unit(bounds.in_16_bits())).any(1)
    if len(rows := rows[((np.abs(actions[rows]) > 1 + 1e-4) & ~is_rounded).any(1)]):
        findings.add(
            "actions",
            f"{len(rows):,} actions lie outside the action space of {task.env.id}, by up to "
            f"{(np.abs(actions[rows]).max() - 1) / 2:.2%} of its width, at {steps.named(rows)}. Accepting "
            "this clips them, which is right if the environment did so too; otherwise rescale them.",
        )
    extremes, radius = np.array([actions.min(0), actions.max(0)]), np.subtract(bounds.high, bounds.low) / 2
    stored = bounds.from_unit(extremes)
    reach = np.minimum(np.abs(extremes).max(0) * radius, np.abs(stored).max(0))  # from the middle, or from 0
    # An entry that stays far smaller than the others is merely unused.
    is_cramped = (reach > reach.max() / 4) & (reach.max() < LEAST_USED * radius) & (stored[0] < stored[1])
    if is_cramped.any() and len(steps) >= FEWEST_ROWS and not task.env.is_stock:
        entry = int(is_cramped.argmax())
        findings.add(
            "actions",
            f"Entry {entry} of the actions stays within {stored[0, entry]:.3g} to {stored[1, entry]:.3g}, "
            f"and the action space runs from {bounds.low[entry]:g} to {bounds.high[entry]:g}, so the "
            "agent's smallest errors would swamp it. Narrow the environment's action_space to the actions "
            "that make sense. If these were normalised, store them as the environment took them.",
        )


def check_walls(task: Task, steps: Steps, findings: Findings, most: float) -> None:
    frame = MazeFrame.of(task)
    cells = np.floor(frame.in_cells(steps.observations[:, task.position]))
    flat = np.ravel_multi_index(tuple(cells.astype(np.int64).T), frame.walls.shape, mode="clip")
    if len(rows := np.flatnonzero(frame.walls.flat[flat])) > most * len(steps):
        findings.add(
            "walls",
            f"{len(rows) / len(steps):.1%} of the positions lie inside the walls of {task.env.id}, at "
            f"{steps.named(rows)}. Choose the task of the maze that the data comes from.",
        )


def check_starts(steps: Steps, shadows: Shadows, findings: Findings) -> None:
    """Demonstrations may start elsewhere, so a feature must also show that it is in other units."""
    if len(steps) < FEWEST_ROWS:
        return
    ours, played = shadows.starts, shadows.openings
    theirs, seen = (
        steps.observations[sample_of(x, 20_000)] for x in (steps.first_rows(), np.arange(len(steps)))
    )
    wide, usual = np.ptp(theirs, axis=0), np.ptp(ours, axis=0)
    is_unlike = shadows.hold(theirs, ours).mean(0) < 0.6
    is_unlike |= ((wide < 0.5 * usual) | (wide > 1.4 * usual)) & (len(theirs) >= 8)

    # The same actions should move a feature as far in the data as in the environment.
    moves = [
        (steps.next_observations[played.rows] - steps.observations[played.rows]),
        played.after - played.before,
    ]
    sizes = np.linalg.norm(np.array(moves, float), axis=1) + 1e-30
    likeness, moving = (moves[0] / sizes[0] * moves[1] / sizes[1]).sum(0), sizes.min(0) > 1e-20
    factor = np.where(moving, sizes.max(0) / sizes.min(0), 1)
    is_rescaled = is_unlike & (likeness > 0.3) & (factor > 2)
    is_rescaled &= (is_rescaled.sum() > moving.sum() / 2) | (factor > 8)

    mean, std = (x[seen.std(0) > 1e-3] for x in (seen.mean(0), seen.std(0)))
    is_standard = len(std) > 0 and np.mean((np.abs(mean) < 0.35) & (np.abs(std - 1) < 0.3)) > 0.7
    reached = np.concatenate([ours, played.after])
    gap = np.maximum(seen.min(0) - reached.max(0), reached.min(0) - seen.max(0))
    is_far = gap > (np.ptp(seen, axis=0) + np.ptp(reached, axis=0)).max() + 1e-3
    wrong = np.flatnonzero(is_rescaled | is_far | (is_unlike & is_standard & (factor > 1.3)))
    if len(wrong):
        worst = wrong[factor[wrong].argmax()]
        stored, fresh = (f"{x[:, worst].min():.3g} to {x[:, worst].max():.3g}" for x in (theirs, ours))
        findings.add(
            "replay",
            f"The data's starts are nothing like the environment's, in {len(wrong)} of {len(gap)} features: "
            f"feature {worst} starts at {stored}, and not at {fresh}. The observations may be normalised "
            "by a wrapper, or in other units or another order. Store the environment's own.",
        )
