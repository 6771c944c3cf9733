"""Holds the data's rewards against an environment that can't take the very same steps."""

import numpy as np
from numpy.typing import NDArray

from o2o.data.checks.findings import Findings
from o2o.data.checks.shadows import Shadows
from o2o.data.steps import Steps

REMEDY = "Store the environment's own rewards; task.reward transforms both sources alike"
OPENING_EPISODES, OPENING_STEPS, NEAREST_STARTS = 16, 3, 5


def unit_of(paid: NDArray, stored: NDArray) -> float:
    """The power of ten nearest to the largest reward. No tolerance is absolute, since rewards may be tiny."""
    largest = np.nanmax(np.abs(paid), initial=0) or np.abs(stored).max() or 1
    return 10.0 ** round(np.log10(largest))


def compare_roughly(steps: Steps, shadows: Shadows, findings: Findings) -> None:
    findings.rewards = (
        "compared roughly, since no step could be taken again. Recording each reset's seed helps."
    )
    _check_boundaries(steps, findings)
    _compare_openings(steps, shadows, findings)
    _compare_bonuses(steps, shadows, findings)


def _check_boundaries(steps: Steps, findings: Findings) -> None:
    """A reward that was shifted across a reset goes with the neighbouring episode, and not with its own."""
    lasts = np.flatnonzero(steps.ends[1:-2]) + 1
    lasts = lasts[(steps.next_observations[lasts] != steps.observations[lasts + 1]).any(1)]
    lasts = lasts[~steps.ends[lasts - 1] & ~steps.ends[lasts + 1]]
    before, last, first, after = (steps.rewards[lasts + offset].astype(float) for offset in (-1, 0, 1, 2))
    for word, own_gap in (("late", np.abs(after - first)), ("early", np.abs(last - before))):
        is_closer = np.abs(first - last) < 0.3 * own_gap
        are_many = len(lasts) >= 8 and is_closer.mean() > 0.7 and np.ptp(first) > 0 and np.ptp(last) > 0
        if are_many and np.corrcoef(first, last)[0, 1] > 0.9:
            where = steps.named(lasts[is_closer] + (word == "late"))
            findings.add(
                "rewards", f"The rewards run on across resets as if one row {word}, at {where}. {REMEDY}."
            )


def _compare_openings(steps: Steps, shadows: Shadows, findings: Findings) -> None:
    """The first actions of some episodes should earn about the same from the nearest fresh starts."""
    firsts = steps.first_rows()[steps.lengths() >= OPENING_STEPS]
    firsts = firsts[:: max(1, len(firsts) // OPENING_EPISODES)][:OPENING_EPISODES]
    distances = shadows.distances(firsts)
    is_near = distances.min(1) <= 3
    if not is_near.any():
        return _compare_ranges(steps, shadows, findings)
    rows, distances = firsts[is_near, None] + np.arange(OPENING_STEPS), distances[is_near]
    nearest = distances.argsort(1)[:, :NEAREST_STARTS].tolist()
    paid = np.array(
        [[_paid(shadows, seed, each) for seed in seeds] for each, seeds in zip(rows, nearest, strict=True)]
    )
    for step in range(OPENING_STEPS):
        if np.isnan(paid[..., step]).any():  # an episode is over already
            return None
        expected, spread = np.median(paid[..., step], axis=1), np.sqrt(paid[..., step].var(1, ddof=1).mean())
        usual = (
            (1 + distances.min(1)) * spread + 1e-3 * np.abs(expected) + 1e-6 * unit_of(paid, steps.rewards)
        )
        errors, luck = (steps.rewards[rows[:, step]] - expected) / usual, 6 / np.sqrt(len(rows))
        if abs(np.median(errors)) > luck or np.median(np.abs(errors)) > 1 + luck:
            worst, wrong = np.abs(errors).argmax(), rows[np.abs(errors) > luck, step]
            return findings.add(
                "rewards",
                f"For the same opening actions the environment pays other rewards than the data holds, at "
                f"{steps.named(wrong)}: one is {steps.rewards[rows[worst, step]]:g} and not about "
                f"{expected[worst]:.3g}. They may be scaled, shifted by a row, or from another version "
                f"of the environment. {REMEDY}.",
            )
    return None


def _compare_ranges(steps: Steps, shadows: Shadows, findings: Findings) -> None:
    """Data whose episodes begin elsewhere should at least hold some rewards like the environment's."""
    rows = np.random.default_rng(0).integers(len(steps), size=(10, 20))
    paid = np.concatenate([shadows.play(seed, each).rewards for seed, each in enumerate(rows)])
    values = np.unique(paid.astype(np.float32))
    if len(values) <= 3:
        is_alike = np.isclose(
            np.unique(steps.rewards)[:, None], values, atol=1e-6 * unit_of(paid, steps.rewards)
        ).any()
    else:
        margin = values[-1] - values[0]
        is_alike = ((steps.rewards >= values[0] - margin) & (steps.rewards <= values[-1] + margin)).any()
    if not is_alike:
        findings.add(
            "rewards",
            f"The data's rewards run from {steps.rewards.min():g} to {steps.rewards.max():g}, and none is "
            f"like those that the environment pays, from {values[0]:g} to {values[-1]:g}. {REMEDY}.",
        )


def _compare_bonuses(steps: Steps, shadows: Shadows, findings: Findings) -> None:
    """Rewards far from the usual ones, as at a goal, should be of the same size in both."""
    low, high = np.quantile(steps.rewards, [0.2, 0.8])
    margin = 5 * (high - low) + 1e-6 * unit_of(steps.rewards, steps.rewards)

    def stands_out(rewards: NDArray) -> NDArray:
        return (rewards < low - margin) | (rewards > high + margin)

    if not len(rows := np.flatnonzero(stands_out(steps.rewards))):
        return
    played = shadows.leading_to(rows[:: max(1, len(rows) // 100)])
    paid, where = (each[stands_out(played.rewards)][:30] for each in (played.rewards, played.after))
    is_unheard_of = np.array(
        [np.abs(steps.rewards - each).min() > 0.2 * abs(each - low) for each in paid], bool
    )
    nearest = shadows.nearest_rows(where[is_unheard_of])
    is_beside_a_bonus = np.abs(nearest[:, None] - rows[:10_000]).min(1, initial=2) <= 1
    if len(nearest) >= 2 and is_unheard_of.mean() > 0.7 and is_beside_a_bonus.mean() > 0.7:
        theirs = rows[np.abs(rows - nearest[is_beside_a_bonus][0]).argmin()]
        findings.add(
            "rewards",
            f"Where the data has {steps.rewards[theirs]:g}, at {steps.named(np.array([theirs]))}, "
            f"the environment pays {paid[is_unheard_of][0]:g}. {REMEDY}.",
        )


def _paid(shadows: Shadows, seed: int, rows: NDArray) -> NDArray:
    """NaN once the episode is over."""
    rewards = shadows.play(seed, rows).rewards
    return np.pad(rewards, (0, len(rows) - len(rewards)), constant_values=np.nan)
