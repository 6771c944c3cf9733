"""Holds the data's rewards against an environment that can't take the very same steps, or pays at random."""

import numpy as np
from numpy.typing import NDArray

from o2o.data.checks.findings import Findings
from o2o.data.checks.shadows import FRESH_STARTS, OPENINGS, Shadows, Starts
from o2o.data.steps import Steps, sample_of

REMEDY = "Store the environment's own rewards; task.reward transforms both sources alike"
COMPARED_STEPS, PLAYS = 3, 80
FEWEST = 5  # rewards that must disagree, since luck explains fewer


def unit_of(paid: NDArray, stored: NDArray) -> float:
    """The power of ten nearest to the largest reward. No tolerance is absolute, since rewards may be tiny."""
    largest = np.abs(paid).max(initial=0) or np.abs(stored).max() or 1
    return 10.0 ** round(np.log10(largest))


def compare_openings(steps: Steps, shadows: Shadows, findings: Findings) -> None:
    """The first actions of some episodes should earn about the same from the nearest fresh starts."""
    length = min(COMPARED_STEPS, int(np.median(steps.lengths())))
    firsts = sample_of(steps.first_rows()[steps.lengths() >= length], 20 * OPENINGS)
    is_near, is_stock = shadows.distances(firsts).min(1) <= 3, shadows.env.task.env.is_stock
    # Demonstrations in an environment of one's own may start beside its starts, where it pays otherwise.
    is_near &= is_stock | shadows.hold(steps.observations[firsts], shadows.starts, room=0.2).all(1)
    if not len(firsts := firsts[is_near][:OPENINGS]):
        return
    rows, distances = firsts[:, None] + np.arange(length), shadows.distances(firsts)
    seeds = distances.argsort(1)[:, : PLAYS // OPENINGS]
    if not is_stock and len(np.unique(seeds)) < OPENINGS:  # too few draws of luck
        seeds = np.resize(np.arange(FRESH_STARTS), (len(rows), min(PLAYS // len(rows), FRESH_STARTS)))
    plays = [shadows.play(int(seed), x).rewards for x, some in zip(rows, seeds, strict=True) for seed in some]
    rows = rows[:, : min(map(len, plays))]
    paid = np.reshape([each[: rows.shape[1]] for each in plays], (*seeds.shape, -1))
    stored, expected = steps.rewards[rows], np.median(paid, axis=1)
    spread = np.sqrt(paid.var(1, ddof=1).mean(0))
    usual = (1 + distances.min(1)[:, None]) * spread + 1e-3 * np.abs(expected) + 1e-6 * unit_of(paid, stored)
    errors = (stored - stored.clip(paid.min(1), paid.max(1))) / usual
    luck = 6 / np.sqrt(len(rows))
    is_off = (np.abs(np.median(errors, axis=0)) > luck) | (np.median(np.abs(errors), axis=0) > 1 + luck)
    if is_off.any() and len(wrong := rows[np.abs(errors) > luck]) >= (1 if is_stock else FEWEST):
        worst = np.abs(errors).argmax()
        findings.add(
            "rewards",
            f"For the same opening actions the environment pays other rewards than the data holds, at "
            f"{steps.named(wrong)}: one is {stored.flat[worst]:g} and not about {expected.flat[worst]:.3g}. "
            f"They may be scaled, shifted by a row, or from another version of the environment. {REMEDY}.",
        )


def compare_across_resets(steps: Steps, _: Starts, findings: Findings) -> None:
    """A reward that was shifted across a reset goes with the neighbouring episode, and not with its own."""
    rows = np.flatnonzero(steps.ends[1:-2] & ~steps.ends[:-3] & ~steps.ends[2:-1]) + 1
    rows = rows[(steps.next_observations[rows] != steps.observations[rows + 1]).any(1)]
    before, last, first, after = (steps.rewards[rows + offset].astype(float) for offset in (-1, 0, 1, 2))
    closer = max((np.abs(first - last) < 0.3 * np.abs(gap)).sum() for gap in (after - first, last - before))
    if closer > max(5, 0.7 * len(rows)) and first.std() * last.std() and np.corrcoef(first, last)[0, 1] > 0.9:
        findings.add("rewards", f"The rewards seem shifted by a row, at {steps.named(rows)}. {REMEDY}.")


def compare_values(steps: Steps, shadows: Shadows, findings: Findings) -> None:
    """Where the environment has only a few rewards, the data should hold one of them."""
    values, stored = np.unique(paid := shadows.openings.rewards), np.unique(steps.rewards)
    is_held = np.isclose(stored[:, None], values[:3], rtol=2e-3, atol=1e-6 * unit_of(paid, stored)).any()
    if len(values) <= 3 and len(paid) >= OPENINGS and not is_held:
        cause = f"The data's rewards run from {stored[0]:g} to {stored[-1]:g}"
        findings.add("rewards", f"{cause}, and none is the environment's {values[0]:g}. {REMEDY}.")


def compare_bonuses(steps: Steps, shadows: Shadows, findings: Findings) -> None:
    """Rewards far from the usual ones, as at a goal, should be of the same size at the same place."""
    rows = np.flatnonzero(steps.is_bonus(steps.rewards))
    if len(rows) < FEWEST:
        return
    played, stored = shadows.leading_to(sample_of(rows, 100)), steps.rewards[rows]
    is_there = shadows.hold(played.after, steps.next_observations[rows]).all(1)
    paid = played.rewards[steps.is_bonus(played.rewards) & played.is_near & is_there]
    if len(paid) >= FEWEST:
        # Random amounts are as far from one another as from the data's.
        room = max(np.ptp(paid), 0.2 * np.abs(paid - np.median(steps.rewards)).min())
        if np.abs(np.unique(stored)[:, None] - paid).min() > room:
            cause = f"Where the data has {stored[0]:g}, at {steps.named(rows[:1])}"
            findings.add("rewards", f"{cause}, the environment pays {paid[0]:g}. {REMEDY}.")


ROUGH_CHECKS = (compare_openings, compare_across_resets, compare_values, compare_bonuses)
