"""Whether a terminal flag marks a step after which nothing can follow."""

import numpy as np
from numpy.typing import NDArray

from o2o.data.checks.findings import Findings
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
    here, following = steps.next_observations[rows], steps.next_observations[rows + 1]
    distance = np.linalg.norm(steps.observations[rows + 1][:, position] - here[:, position], axis=1)
    rows = rows[(here[:, goal] == following[:, goal]).all(1) & (distance < 0.3)]
    if len(rows) and findings.may_repair(
        "terminals", f"Episodes go on after a terminal, at {steps.named(rows)}."
    ):
        steps.ends[rows], steps.has_next[rows] = False, True
        steps.next_observations[rows] = steps.observations[rows + 1]
        steps.note("terminal flags at the goal taken for no episode's end", len(rows))


def check_terminals(
    env: TaskEnv, steps: Steps, simulator: Simulator, followed: Replayed, findings: Findings
) -> None:
    lasts, lengths = np.flatnonzero(steps.ends), steps.lengths()
    tried = np.random.default_rng(0).permutation(lasts)[:MOST_REPLAYED]
    longest = lasts[lengths == lengths.max()]
    seen = simulator.replay(np.union1d(tried, longest[:20]))
    seen = seen.where(seen.errors <= 1) if len(seen.rows) else followed.where(steps.ends[followed.rows])
    flagged = steps.terminals[seen.rows]

    def agrees(rows: NDArray) -> bool | None:
        """Whether the environment mostly ends at these terminals. None where it can't be asked."""
        asked = seen.terminated[flagged & np.isin(seen.rows, rows)]
        return bool(asked.mean() > 0.5) if len(asked) else None

    terminals = np.flatnonzero(steps.terminals)
    limits = (env.task.env.collection_limit, env.task.env.max_episode_steps)
    at_limit = lasts[np.isin(lengths, limits)]
    if (
        len(terminals)
        and not seen.terminated.any()
        and agrees(terminals) is False
        and np.isin(terminals, lasts).all()
    ):
        _clear(steps, terminals, findings)
    elif len(at_limit) >= 3 and steps.terminals[at_limit].all() and not agrees(at_limit):
        ending = _ending(env, int(lengths[np.isin(lengths, limits)].max()))
        if agrees(at_limit) is False or ending == "goes on":
            _clear(steps, at_limit, findings)
        elif ending != "ends there":
            findings.add(
                "terminals",
                f"All episodes that reach the time limit end in a terminal, at {steps.named(at_limit)}. {REMEDY}.",
            )
    elif (
        len(lasts) >= 3 and len(longest) == len(lasts) and steps.terminals[lasts].all() and not agrees(lasts)
    ):
        if _ending(env, int(lengths[0])) != "ends there":
            findings.add(
                "terminals",
                f"Every episode ends in a terminal after {lengths[0]:,} steps, at {steps.named(lasts)}. {REMEDY}.",
            )
    elif flagged.sum() >= 3 and (false := flagged & ~seen.terminated).sum() > 0.1 * flagged.sum():
        findings.add(
            "terminals",
            f"The environment goes on after the terminals at {steps.named(seen.rows[false])}. {REMEDY}.",
        )

    missing = seen.rows[seen.terminated & ~flagged]
    if len(missing) > max(2, 0.1 * seen.terminated.sum()):
        findings.add(
            "terminals",
            f"The environment terminates at {steps.named(missing)}, where the data has no terminal. {REMEDY}.",
        )
    rows = np.flatnonzero(steps.terminals[:-1] & steps.ends[:-1] & steps.terminals[1:])
    if len(rows := rows[_goes_on(steps, rows)]) >= 3 and not agrees(rows):
        findings.add(
            "terminals",
            f"Trajectories go on through terminal after terminal, at {steps.named(rows)}. {REMEDY}.",
        )


def _ending(env: TaskEnv, length: int) -> str:
    """What an episode of the environment does at that step, which tells a fixed horizon from a time limit."""
    env.reset(0)
    for count in range(1, length + 1):
        step = env.step(np.zeros(env.task.action.size))
        if step.episode_over and count < length:
            return "ends sooner"
    return "ends there" if step.terminal else "goes on"


def _clear(steps: Steps, rows: NDArray, findings: Findings) -> None:
    if findings.may_repair(
        "terminals", f"The environment goes on after the terminals at {steps.named(rows)}."
    ):
        steps.terminals[rows] = False
        steps.note("terminals taken for time limits, since the environment goes on there", len(rows))
        steps.note("rows dropped for lack of a next observation", np.count_nonzero(~steps.has_next[rows]))
