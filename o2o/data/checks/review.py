"""Runs every check on a dataset. What can only be meant one way is repaired, and the rest is reported."""

import numpy as np
from numpy.typing import NDArray

from o2o.data.checks.findings import Findings
from o2o.data.checks.resets import Suspects
from o2o.data.checks.rewards import check_rewards
from o2o.data.checks.shadows import Shadows
from o2o.data.checks.simulator import Replayed, Simulator
from o2o.data.checks.terminals import check_terminals, join_idling
from o2o.data.steps import Steps
from o2o.tasks.instances import opened
from o2o.tasks.maze import MazeFrame
from o2o.tasks.task import Task, TaskEnv

ACTION_TOLERANCE = 1e-4  # of the half-range: rounding, not a different action space
MOST_IN_WALLS = 0.001
MOST_MISMATCHED = 0.05  # a rare contact on a knife's edge is no evidence
FAR_OFF = 25  # tolerances: half a standard deviation
FRESH_STARTS, SAMPLED, STRANGEST, EXTREME_REWARDS, SUSPECTS_AT_A_TIME = 32, 200, 50, 10, 50


def review(task: Task, steps: Steps, findings: Findings) -> None:
    _check_actions(task, steps, findings)
    _check_copies(steps, findings)
    if task.env.is_maze:
        check_walls(task, steps, findings, MOST_IN_WALLS)
        _give_first_rows_their_goal(task, steps)
    if task.ends_at_goal:
        join_idling(task, steps, findings)
    # An automatic reset spoils a terminal's next observation too, which does no harm, since nothing reads it.
    lasts = np.flatnonzero((steps.ends & steps.terminals)[:-1])
    steps.has_next[lasts[(steps.next_observations[lasts] == steps.observations[lasts + 1]).all(1)]] = False

    with opened(task, 1) as (env,):
        starts = _fresh_starts(env)
        simulator, shadows, suspects = (
            Simulator(env, steps),
            Shadows(env, steps, starts),
            Suspects(steps, starts),
        )
        _check_padding(task, steps, starts, findings)
        is_ordinary = steps.has_next & ~steps.terminals
        is_ordinary[suspects.ranked] = is_ordinary[suspects.automatic] = False
        rows = np.flatnonzero(is_ordinary)
        sample = simulator.replay(np.random.default_rng(0).permutation(rows)[:SAMPLED])
        is_faithful = _check_replay(steps, sample, findings)
        _check_resets(steps, suspects, simulator if is_faithful else shadows, sample, findings)

        followed = Replayed.of([]) if len(sample.rows) else simulator.follow(starts)
        if not task.ends_at_goal:  # there the reward says what is terminal
            check_terminals(steps, simulator, shadows, followed, findings)
        by_reward = np.argsort(steps.rewards, kind="stable")
        extremes = [*by_reward[:EXTREME_REWARDS], *by_reward[-EXTREME_REWARDS:]]
        paid = simulator.replay(np.union1d(sample.rows, extremes)) if is_faithful else followed
        check_rewards(steps, paid.where(paid.errors <= 1), shadows, findings)


def _fresh_starts(env: TaskEnv) -> NDArray:
    """For each seed from 0. A maze's data may start in any cell, and not only in the task's."""
    if env.task.env.is_maze:
        return np.array(
            [env.task.observation.flatten(env.env.reset(seed=seed)[0]) for seed in range(FRESH_STARTS)]
        )
    return np.array([env.reset(seed) for seed in range(FRESH_STARTS)])


def _check_copies(steps: Steps, findings: Findings) -> None:
    rows = np.flatnonzero(steps.has_next)[:: max(1, len(steps) // 10_000)]
    if len(rows) > 10 and (steps.observations[rows] == steps.next_observations[rows]).all():
        findings.add(
            "replay",
            "Every next observation equals its row's observation. "
            "If the environment reuses its array, copy each observation as you record it.",
        )


def _check_padding(task: Task, steps: Steps, starts: NDArray, findings: Findings) -> None:
    rows = np.flatnonzero((steps.rewards == 0) & (steps.observations[:, 0] == 0))
    is_blank = ~steps.observations[rows].any(1) & ~steps.next_observations[rows].any(1)
    rows = rows[is_blank & (steps.actions[rows] == task.action.to_unit(np.zeros(task.action.size))).all(1)]
    if len(rows) >= 5 and starts.any(1).all():
        findings.add("resets", f"Rows of zeros pad the data, at {steps.named(rows)}. Remove them.")


def _check_actions(task: Task, steps: Steps, findings: Findings) -> None:
    excess = np.abs(steps.actions).max(1) - 1
    if len(rows := np.flatnonzero(excess > ACTION_TOLERANCE)):
        findings.add(
            "actions",
            f"{len(rows):,} actions lie outside the action space of {task.env.id}, by up to "
            f"{excess.max() / 2:.2%} of its width, at {steps.named(rows)}. Accepting this clips them, which "
            "is right if the environment did so too; otherwise rescale them.",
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


def _give_first_rows_their_goal(task: Task, steps: Steps) -> None:
    """The point's published data is one run, cut at each success, so row 0 shows the goal just reached."""
    if task.env.id.startswith("PointMaze"):
        goal, rows = task.observation.columns("desired_goal"), steps.first_rows()
        rows = rows[(steps.observations[rows, goal] != steps.next_observations[rows, goal]).any(1)]
        steps.observations[rows, goal] = steps.next_observations[rows, goal]
        steps.note("first rows given their own episode's goal", len(rows))


def _check_replay(steps: Steps, sample: Replayed, findings: Findings) -> bool:
    """Whether the simulator can be set to the data's states, and does there what the data says."""
    wrong, count = sample.rows[sample.errors > 1], len(sample.rows)
    if count:
        findings.replay = f"{count - len(wrong)} of {count} sampled transitions replay as recorded."
    if len(wrong) > MOST_MISMATCHED * count:
        findings.add(
            "replay",
            f"{len(wrong)} of {count} sampled transitions don't replay as recorded, at {steps.named(wrong)}. "
            "Likely causes are another robot, maze or physics version, rescaled observations or actions, "
            "and shifted rows.",
        )
    return count > 0 and len(wrong) <= MOST_MISMATCHED * count


def _check_resets(
    steps: Steps, suspects: Suspects, judge: Simulator | Shadows, sample: Replayed, findings: Findings
) -> None:
    certain, likely = suspects.certain, suspects.likely
    if isinstance(judge, Simulator):
        strange = judge.replay(suspects.strangest[:STRANGEST])
        certain = _confirmed(suspects, judge)
        likely = np.union1d(*(each.rows[each.errors > FAR_OFF] for each in (strange, sample)))
    elif len(single := np.setdiff1d(np.union1d(certain, likely), suspects.automatic)):
        played = judge.leading_to(single)
        if suspects.resemble(played.before[~played.terminated], played.after[~played.terminated]):
            certain = likely = certain[:0]
    if len(suspects.automatic):  # the file's last row has no episode after it, but was recorded alike
        certain = np.union1d(certain, [*suspects.automatic, *likely[likely == len(steps) - 1]])
        likely = np.setdiff1d(likely, certain)

    if len(certain) and findings.may_repair("resets", f"A reset poses as a step, at {steps.named(certain)}."):
        steps.disown_next(certain)
        steps.note(f"rows dropped where a reset posed as a step ({steps.named(certain)})", len(certain))
    if len(likely):
        findings.add(
            "resets",
            f"The state jumps further than a step can take it, at {steps.named(likely)}. "
            "If an episode ends there, flag it in timeouts or terminals, and store its own last observation.",
        )


def _confirmed(suspects: Suspects, simulator: Simulator) -> NDArray[np.int64]:
    """Goes down the ranking for as long as the simulator disowns what it finds there."""
    wrong, asked = [suspects.certain[:0]], [suspects.certain[:0]]
    ranked = np.concatenate([suspects.certain, suspects.ranked[~np.isin(suspects.ranked, suspects.certain)]])
    for start in range(0, len(ranked), SUSPECTS_AT_A_TIME):
        replayed = simulator.replay(ranked[start : start + SUSPECTS_AT_A_TIME])
        asked.append(replayed.rows)
        wrong.append(replayed.rows[replayed.errors > 3])
        if not len(wrong[-1]) and start >= len(suspects.certain):
            break
    return np.union1d(np.concatenate(wrong), np.setdiff1d(suspects.certain, np.concatenate(asked)))
