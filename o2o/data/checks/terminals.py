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
    elif not np.isin(longest, confirmed).any():
        limits = (env.task.env.collection_limit, env.task.env.max_episode_steps)
        at_limit = np.isin(lengths, limits)
        alike = lasts[at_limit] if at_limit.any() or len(longest) < len(lasts) else lasts
        if len(alike) >= (2 if lengths.max() >= 100 else 3) and steps.terminals[alike].all():
            length = int(lengths[np.isin(lasts, alike)].max())
            ending = _ending(env, length)
            if ending == "goes on" and at_limit.any():
                _clear(steps, alike, findings)
            elif ending != "ends there":
                refuse(f"Every episode that lasts {length:,} steps ends in a terminal", alike)
        elif len(false) > max(2, len(confirmed)):
            refuse("The environment goes on after the data's terminals", false)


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
