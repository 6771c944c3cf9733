"""Holds the data's rewards against what the environment pays."""

from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from o2o.data.checks.findings import Findings
from o2o.data.checks.rough_rewards import REMEDY, ROUGH_CHECKS, unit_of
from o2o.data.checks.shadows import Shadows
from o2o.data.checks.simulator import Replayed
from o2o.data.steps import Steps
from o2o.tasks.environment import EnvRecipe
from o2o.tasks.task import TaskEnv

LAST_STEP_FROM = 0.6  # of the goal, whose radius is 0.45


def check_rewards(steps: Steps, replayed: Replayed, shadows: Shadows, findings: Findings) -> None:
    """By the surest means there is."""
    if (by_goal := _paid_by_goal(shadows.env, steps)) is not None:
        findings.rewards = f"{len(by_goal[0]):,} compared with the environment's for the same goal."
        _compare(steps, *by_goal, findings, pays_every_row=True)
    elif len(replayed.rows):
        findings.rewards = f"{len(replayed.rows):,} compared with the environment's for the same step."
        _compare(steps, replayed.rows, replayed.rewards, findings, pays_every_row=False)
    else:
        findings.rewards = "compared roughly, since no step could be taken again exactly."
        for compare in ROUGH_CHECKS:
            compare(steps, shadows, findings)
    check_pays(shadows.task.env, steps, findings)


def check_pays(env: EnvRecipe, steps: Steps, findings: Findings) -> None:
    """Poor play earns nothing in the kitchen. Of a user's own task, nothing shows that it ever pays."""
    if not steps.rewards.any() and (env.is_maze or not env.is_stock):
        findings.add("rewards", "In every episode the rewards are all 0: there is no reward to learn from.")


def _paid_by_goal(env: TaskEnv, steps: Steps) -> tuple[NDArray, NDArray] | None:
    """The rows and their rewards, in a goal environment, which can tell from the observations alone."""
    layout, inner = env.task.observation, cast(Any, env.env.unwrapped)
    # Another library's may need the step's info or be only a part of the reward, and a wrapper may change it.
    if not (env.task.env.is_stock and {"achieved_goal", "desired_goal"} <= layout.parts.keys()):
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
    if env.task.ends_at_goal:  # terminals just short of the goal pay 1, though their next observation is lost
        offsets = steps.observations[:, layout.columns("achieved_goal")] - steps.observations[:, goal]
        arrivals = steps.terminals & ~steps.has_next & (np.linalg.norm(offsets, axis=1) < LAST_STEP_FROM)
        if not (steps.rewards[arrivals] == 1).any() and not paid[is_clear].any():
            paid[arrivals], is_clear[arrivals] = 1, True
    return np.flatnonzero(is_clear), paid[is_clear]


def _compare(steps: Steps, rows: NDArray, paid: NDArray, findings: Findings, pays_every_row: bool) -> None:
    if not len(rows):
        return
    stored, unit = steps.rewards[rows].astype(float), unit_of(paid, steps.rewards)
    tolerance = 0.02 * paid.std() + 2e-3 * np.abs(paid) + 1e-6 * unit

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
    scale, shift = np.polyfit(paid / unit, stored, 1) / [unit, 1] if np.ptp(paid) else (0, 0)
    # Two values always lie on a line, so then they must be all that the data has.
    if scale > 0 and not misses((stored - shift) / scale).any() and _is_telling(paid / unit, steps.rewards):
        scale, shift = (
            float(f"{value:.4g}") for value in (scale, round(shift / scale / unit, 4) * unit * scale)
        )
        how = f"{scale:g}r {shift:+g}"
        if findings.may_repair("rewards", f"The rewards are {how}, where the environment pays r."):
            restored = ((steps.rewards.astype(float) - shift) / scale / unit).round(6)
            steps.rewards = (unit * restored).astype(np.float32)
            steps.note(f"rewards restored from {how} to the environment's own", len(steps))
        return
    for offset, word in ((1, "late"), (-1, "early")):
        in_episode = ~steps.ends[rows - (offset < 0)]
        shifted = np.where(in_episode, np.roll(steps.rewards, -offset)[rows], paid)
        if (wrong & in_episode).any() and not misses(shifted).any():
            found += f" They are one row {word}."
            if pays_every_row and findings.may_repair("rewards", found):
                at_an_edge = np.roll(steps.ends, offset < 0)
                steps.rewards = np.where(at_an_edge, steps.rewards, np.roll(steps.rewards, -offset))
                steps.rewards[rows] = paid
                steps.note(f"rewards that were one row {word} computed anew", wrong.sum())
                return
    findings.add("rewards", f"{found} {REMEDY}.")


def _is_telling(paid: NDArray, stored: NDArray) -> bool:
    return len(np.unique(paid.round(4))) > 4 or len(np.unique(stored)) == len(np.unique(paid))
