"""Holds the ranges of the data's actions and observations against the environment's."""

import numpy as np
from numpy.typing import NDArray

from o2o.data.checks.findings import Findings
from o2o.data.checks.shadows import Played, Shadows
from o2o.data.steps import Steps, sample_of
from o2o.tasks.maze import MazeFrame
from o2o.tasks.task import Task

LEAST_USED = 0.04  # of the action space; a calm expert may use little more
FEWEST_ROWS, SAMPLED = 50, 20_000
FAR = 2  # times the widest range of any feature


def check_actions(task: Task, steps: Steps, findings: Findings) -> None:
    bounds, actions = task.action, steps.actions
    space = f"the action space of {task.env.id}" if task.env.exists else "the run's action bounds"
    setting = "the environment's action_space" if task.env.exists else "task.action_bounds"
    rows = np.flatnonzero(np.abs(actions).max(1) > 1 + 1e-4)
    is_rounded = (actions[rows, None] == bounds.to_unit(bounds.in_16_bits())).any(1)
    if len(rows := rows[((np.abs(actions[rows]) > 1 + 1e-4) & ~is_rounded).any(1)]):
        findings.add(
            "actions",
            f"{len(rows):,} actions lie outside {space}, by up to "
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
            f"agent's smallest errors would swamp it. Narrow {setting} to the actions "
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
    ours, theirs = shadows.starts, steps.observations[sample_of(steps.first_rows(), SAMPLED)]
    own_width, width = np.ptp(ours, axis=0), np.ptp(theirs, axis=0)
    is_unlike = shadows.hold(theirs, ours).mean(0) < 0.6
    is_unlike |= ((width < 0.5 * own_width) | (width > 1.4 * own_width)) & (len(theirs) >= 8)

    ratio, likeness = _compare_moves(steps, shadows.openings)
    factor, luck = np.maximum(ratio, 1 / ratio), 3 / np.sqrt(len(shadows.openings.rows))
    # Another unit stretches the starts as much as the steps, which starting elsewhere doesn't.
    is_stretched = (width <= 3 * ratio * own_width) & (ratio * own_width <= 3 * width)
    is_rescaled = is_unlike & (factor > 2) & (likeness > np.maximum(luck, np.where(is_stretched, 0.3, 0.85)))
    are_most = is_rescaled.sum() > np.count_nonzero(likeness) / 2
    is_rescaled &= are_most | (is_stretched & (factor > 8) & (not shadows.env.task.env.is_stock))

    seen = steps.observations[sample_of(np.arange(len(steps)), SAMPLED)]
    is_normalised = is_unlike & (factor > 1.3) & _is_standard(seen)
    reached = np.concatenate([ours, shadows.openings.after])
    gap = np.maximum(seen.min(0) - reached.max(0), reached.min(0) - seen.max(0))
    is_far = gap > (np.ptp(seen, axis=0) + np.ptp(reached, axis=0)).max() * FAR + 1e-3
    if len(wrong := np.flatnonzero(is_rescaled | is_normalised | is_far)):
        worst = wrong[factor[wrong].argmax()]
        stored, fresh = (f"{x[:, worst].min():.3g} to {x[:, worst].max():.3g}" for x in (theirs, ours))
        findings.add(
            "replay",
            f"The data's starts are nothing like the environment's, in {len(wrong)} of {len(gap)} features: "
            f"feature {worst} starts at {stored}, and not at {fresh}. The observations may be normalised "
            "by a wrapper, or in other units or another order. Store the environment's own.",
        )


def _compare_moves(steps: Steps, played: Played) -> tuple[NDArray, NDArray]:
    """How much further each feature moves in the data under the same actions, and how alike, up to 1."""
    stored = (steps.next_observations[played.rows] - steps.observations[played.rows]).astype(float)
    own = (played.after - played.before).astype(float)
    sizes = np.linalg.norm([stored, own], axis=1)
    sizes[:, (sizes == 0).any(0)] = 1  # a feature that rests in either shows nothing
    return sizes[0] / sizes[1], (stored * own).sum(0) / sizes.prod(0)


def _is_standard(observations: NDArray) -> bool:
    """Whether most features that vary have a mean near 0 and a standard deviation near 1."""
    mean, std = observations.mean(0), observations.std(0)
    return bool(((np.abs(mean) < 0.35) & (np.abs(std - 1) < 0.3)).sum() > 0.7 * (std > 1e-3).sum())
