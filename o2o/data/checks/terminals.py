"""Whether a terminal flag marks a step after which nothing can follow."""

import numpy as np
from numpy.typing import NDArray

from o2o.data.checks.findings import Findings
from o2o.data.checks.shadows import Shadows
from o2o.data.checks.simulator import Replayed, Simulator
from o2o.data.steps import Steps
from o2o.tasks.task import Task, TaskEnv

MOST_REPLAYED = 300
REMEDY = "Flag a time limit or a cut in timeouts, and only a true end in terminals"


def _goes_on(steps: Steps, rows: NDArray) -> NDArray[np.bool_]:
    """Whether the row after each of these is the next step of the same trajectory."""
    every = max(1, len(steps) // 10_000)
    sizes = np.abs(steps.next_observations[::every] - steps.observations[::every])[steps.has_next[::every]]
    longest = 2 * np.quantile(sizes, 0.999, axis=0) if len(sizes) else 0
    following = steps.observations[rows + 1]
    is_near = (np.abs(following - steps.observations[rows]) <= longest).all(1)
    return np.where(steps.has_next[rows], (following == steps.next_observations[rows]).all(1), is_near)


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


def check_terminals(
    steps: Steps, simulator: Simulator, shadows: Shadows, followed: Replayed, findings: Findings
) -> None:
    """`followed` are the steps of episodes that were played again from their seeds."""
    lasts, lengths = np.flatnonzero(steps.ends), steps.lengths()
    longest = lasts[lengths == lengths.max()]
    asked = simulator.replay(
        np.union1d(np.random.default_rng(0).permutation(lasts)[:MOST_REPLAYED], longest[:20])
    )
    asked = asked.where(asked.errors <= 1)
    seen = asked if len(asked.rows) else followed.where(steps.ends[followed.rows])
    flagged = steps.terminals[seen.rows]
    confirmed, false = seen.rows[flagged & seen.terminated], seen.rows[flagged & ~seen.terminated]
    missing = seen.rows[seen.terminated & ~flagged]

    def refuse(cause: str, rows: NDArray) -> None:
        findings.add("terminals", f"{cause}, at {steps.named(rows)}. {REMEDY}.")

    runs = np.flatnonzero(steps.terminals[:-1] & steps.ends[:-1] & steps.terminals[1:])
    if len(runs := runs[_goes_on(steps, runs)]) >= 3 and not np.isin(runs, confirmed).any():
        refuse("Trajectories go on through terminal after terminal", runs)
    elif len(missing) > max(2, 0.1 * len(confirmed)):
        refuse("The environment terminates where the data has no terminal", missing)
    elif len(asked.rows):
        # A fall may hang on the last bits of a state, so a few disagreements are no evidence.
        if len(false) > 0.05 * len(confirmed) or np.isin(longest[:20], false).all():
            every = simulator.replay(lasts[steps.terminals[lasts]])
            _clear(steps, every.rows[~every.terminated & (every.errors <= 1)], findings)
    elif len(false) > max(2, len(confirmed)) and not _reach_the_limit(shadows.env, steps, false):
        refuse("The environment goes on after the data's terminals", false)
    else:
        if len(early := _unflagged_terminations(steps, shadows)):
            refuse("The environment terminates where the data has no terminal", early)
        # Many episodes of just the greatest length mark a limit: the environment's, or the collector's own.
        at_limit = _reach_the_limit(shadows.env, steps, longest)
        stands_out = (
            len(longest) >= max(3, len(lasts) / 5) and len(longest) > 2 * np.bincount(lengths)[:-1].max()
        )
        if (stands_out or (at_limit and len(longest) >= 2)) and steps.terminals[longest].all():
            if (
                np.isin(longest, confirmed).any()
                or (ending := _ending(shadows.env, lengths.max())) == "ends there"
            ):
                return
            if at_limit and ending == "goes on":
                _clear(steps, longest, findings)
            elif at_limit or not shadows.leading_to(longest).mostly_terminates:
                refuse(f"Every episode that lasts {lengths.max():,} steps ends in a terminal", longest)


def _reach_the_limit(env: TaskEnv, steps: Steps, lasts: NDArray) -> bool:
    lengths = steps.lengths()[np.isin(np.flatnonzero(steps.ends), lasts)]
    return bool(np.isin(lengths, (env.task.env.collection_limit, env.task.env.max_episode_steps)).all())


def _unflagged_terminations(steps: Steps, shadows: Shadows) -> NDArray:
    """Early ends without a terminal, if the environment terminates in just such states."""
    lasts, lengths = np.flatnonzero(steps.ends), steps.lengths()
    early = lasts[(lengths < lengths.max()) & (lengths > 3)]
    if len(early) < 3 or steps.terminals[early].any():
        return early[:0]
    played = shadows.leading_to(early)
    nearest = shadows.nearest_rows(played.after[played.terminated])
    is_an_end = np.isin(nearest, early) | np.isin(nearest + 1, early)
    return early if len(nearest) >= 2 and is_an_end.mean() > 0.7 else early[:0]


def _ending(env: TaskEnv, length: int) -> str:
    """What an episode of the environment does at that step, which tells a fixed horizon from a time limit."""
    env.reset(0)
    for count in range(1, length + 1):
        step = env.step(np.zeros(env.task.action.size))
        if step.episode_over and count < length:
            return "ends sooner"
    return "ends there" if step.terminal else "goes on"


def _clear(steps: Steps, rows: NDArray, findings: Findings) -> None:
    if len(rows) and findings.may_repair(
        "terminals", f"The environment goes on after the terminals at {steps.named(rows)}."
    ):
        steps.terminals[rows] = False
        steps.note("terminals taken for time limits, since the environment goes on there", len(rows))
        steps.note("rows dropped for lack of a next observation", np.count_nonzero(~steps.has_next[rows]))
