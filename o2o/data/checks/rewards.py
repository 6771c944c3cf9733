"""Holds the data's rewards against what the environment pays."""

from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from o2o.data.checks.findings import Findings
from o2o.data.checks.simulator import Replayed
from o2o.data.steps import Steps
from o2o.tasks.task import TaskEnv

REMEDY = "Store the environment's own rewards; task.reward transforms both sources alike"
OPENING_EPISODES, OPENING_STEPS, NEAREST_STARTS = 16, 3, 5


def check_rewards(
    env: TaskEnv, steps: Steps, replayed: Replayed, starts: NDArray, findings: Findings
) -> None:
    """By the surest means there is. `starts` holds the first observation for each seed from 0."""
    if not steps.rewards.any():
        findings.add("rewards", "In every episode the rewards are all 0: there is no reward to learn from.")
    elif (by_goal := _paid_by_goal(env, steps)) is not None:
        _compare(steps, *by_goal, findings, pays_every_row=True)
    elif len(replayed.rows):
        _compare(steps, replayed.rows, replayed.rewards, findings, pays_every_row=False)
    else:
        _check_boundaries(steps, findings)
        _compare_openings(env, steps, starts, findings)


def _paid_by_goal(env: TaskEnv, steps: Steps) -> tuple[NDArray, NDArray] | None:
    """The rows and their rewards, in a goal environment, which can tell from the observations alone."""
    layout, inner = env.task.observation, cast(Any, env.env.unwrapped)
    # Another library's may need the step's info, or be only a part of the reward.
    is_known = type(inner).__module__.startswith("gymnasium_robotics")
    if not (is_known and {"achieved_goal", "desired_goal"} <= layout.parts.keys()):
        return None

    def pays(observations: NDArray, stretch: float) -> Any:
        achieved, desired = (
            observations[:, layout.columns(f"{k}_goal")].astype(float) for k in ("achieved", "desired")
        )
        return inner.compute_reward(desired + stretch * (achieved - desired), desired, {})

    nearer, paid, further = (np.array(pays(steps.next_observations, s), float) for s in (0.998, 1, 1.002))
    # Rounding may have moved a row across the goal's edge, and a goal may have changed since it was paid.
    goal = layout.columns("desired_goal")
    is_clear = np.abs(nearer - further) <= 0.02 * (np.ptp(paid) or 1)
    is_clear &= steps.has_next & (steps.observations[:, goal] == steps.next_observations[:, goal]).all(1)
    return np.flatnonzero(is_clear), paid[is_clear]


def _compare(steps: Steps, rows: NDArray, paid: NDArray, findings: Findings, pays_every_row: bool) -> None:
    if not len(rows):
        return
    stored, tolerance = steps.rewards[rows].astype(float), 0.02 * paid.std() + 2e-3 * np.abs(paid) + 1e-6

    def misses(rewards: NDArray) -> NDArray[np.bool_]:
        """A contact may cost a row a little. A few such are no evidence, but one that is far off is."""
        wrong = np.abs(rewards - paid) > tolerance
        return wrong if wrong.mean() > 0.05 else np.abs(rewards - paid) > 10 * tolerance

    if not (wrong := misses(stored)).any():
        return
    row = rows[wrong][0]
    found = (
        f"{wrong.sum():,} of {len(rows):,} rewards differ from what the environment pays, at "
        f"{steps.named(rows[wrong])}: the first is {steps.rewards[row]:g} and not {paid[wrong][0]:g}."
    )
    scale, shift = np.polyfit(paid, stored, 1) if np.ptp(paid) else (0, 0)
    # Two values always lie on a line, so then they must be all that the data has.
    if scale > 0 and not misses((stored - shift) / scale).any() and _is_telling(paid, steps.rewards):
        scale, shift = (float(f"{value:.4g}") for value in (scale, round(shift / scale, 4) * scale))
        how = f"{scale:g}r {shift:+g}"
        if findings.may_repair("rewards", f"The rewards are {how}, where the environment pays r."):
            steps.rewards = ((steps.rewards.astype(float) - shift) / scale).round(6).astype(np.float32)
            steps.note(f"rewards restored from {how} to the environment's own", len(steps))
        return
    for offset, word in ((1, "late"), (-1, "early")):
        in_episode = ~steps.ends[rows - (offset < 0)]
        shifted = np.where(in_episode, np.roll(steps.rewards, -offset)[rows], paid)
        if (wrong & in_episode).any() and not misses(shifted).any():
            found += f" They are one row {word}."
            if pays_every_row and findings.may_repair("rewards", found):
                steps.rewards = np.where(
                    np.roll(steps.ends, offset < 0), steps.rewards, np.roll(steps.rewards, -offset)
                )
                steps.rewards[rows] = paid
                steps.note(f"rewards that were one row {word} computed anew", wrong.sum())
                return
    findings.add("rewards", f"{found} {REMEDY}.")


def _is_telling(paid: NDArray, stored: NDArray) -> bool:
    return len(np.unique(paid.round(4))) > 4 or len(np.unique(stored)) == len(np.unique(paid))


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


def _compare_openings(env: TaskEnv, steps: Steps, starts: NDArray, findings: Findings) -> None:
    """The first actions of some episodes should earn about the same from the nearest fresh starts."""
    firsts = steps.first_rows()[steps.lengths() >= OPENING_STEPS]
    firsts = firsts[:: max(1, len(firsts) // OPENING_EPISODES)][:OPENING_EPISODES]
    scale = np.ptp(starts, axis=0) + 0.01 * steps.observations[:: max(1, len(steps) // 10_000)].std(0) + 1e-6
    distances = (np.abs(steps.observations[firsts][:, None] - starts) / scale).max(-1)  # [episodes, starts]
    is_near = distances.min(1) <= 3
    if not is_near.any():
        return _compare_ranges(env, steps, findings)
    rows, distances = firsts[is_near, None] + np.arange(OPENING_STEPS), distances[is_near]
    nearest = distances.argsort(1)[:, :NEAREST_STARTS].tolist()
    paid = np.array(
        [
            [_play(env, seed, steps.actions[each]) for seed in seeds]
            for each, seeds in zip(rows, nearest, strict=True)
        ]
    )
    for step in range(OPENING_STEPS):
        if np.isnan(paid[..., step]).any():  # an episode is over already
            return None
        expected, spread = np.median(paid[..., step], axis=1), np.sqrt(paid[..., step].var(1, ddof=1).mean())
        usual = (1 + distances.min(1)) * spread + 1e-3 * np.abs(expected) + 1e-6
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


def _compare_ranges(env: TaskEnv, steps: Steps, findings: Findings) -> None:
    """Data whose episodes begin elsewhere should at least hold some rewards like the environment's."""
    actions = steps.actions[np.random.default_rng(0).integers(len(steps), size=(10, 20))]
    paid = np.concatenate([_play(env, seed, each) for seed, each in enumerate(actions)])
    values = np.unique(paid[~np.isnan(paid)].astype(np.float32))
    if len(values) <= 3:
        is_alike = np.isclose(np.unique(steps.rewards)[:, None], values, atol=1e-6).any()
    else:
        margin = values[-1] - values[0]
        is_alike = ((steps.rewards >= values[0] - margin) & (steps.rewards <= values[-1] + margin)).any()
    if not is_alike:
        findings.add(
            "rewards",
            f"The data's rewards run from {steps.rewards.min():g} to {steps.rewards.max():g}, and none is "
            f"like those that the environment pays, from {values[0]:g} to {values[-1]:g}. {REMEDY}.",
        )


def _play(env: TaskEnv, seed: int, actions: NDArray) -> NDArray:
    paid = np.full(len(actions), np.nan)
    env.reset(seed)
    for index, action in enumerate(actions):
        step = env.step(action)
        paid[index] = step.raw_reward
        if step.episode_over:
            break
    return paid
