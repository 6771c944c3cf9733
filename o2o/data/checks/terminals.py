"""Whether a terminal flag marks a step after which nothing can follow."""

import numpy as np
from numpy.typing import NDArray

from o2o.data.checks.findings import Findings
from o2o.data.checks.shadows import Played, Shadows
from o2o.data.checks.simulator import Replayed, Simulator
from o2o.data.steps import Steps, sample_of

MOST_REPLAYED = 300
REMEDY = "Flag a time limit or a cut in timeouts, and only a true end in terminals"
UNFLAGGED = "The environment terminates where the data has no terminal"
RUNS = "Trajectories go on through terminal after terminal"


def runs_of_terminals(steps: Steps) -> NDArray:
    rows = np.flatnonzero(steps.terminals[:-1] & steps.ends[:-1] & steps.terminals[1:])
    return rows[steps.go_on(rows)]


def check_terminals(
    steps: Steps, simulator: Simulator, shadows: Shadows, followed: Replayed, findings: Findings
) -> None:
    """`followed` are the steps of episodes that were played again exactly."""
    lasts, lengths, env = np.flatnonzero(steps.ends), steps.lengths(), shadows.env.task.env
    longest, early = lasts[lengths == lengths.max()], lasts[(lengths < lengths.max()) & (lengths > 3)]
    asked = simulator.replay(np.union1d(sample_of(lasts, MOST_REPLAYED), longest[:20]))
    asked = asked.where(asked.errors <= 1)
    seen = asked if len(asked.rows) else followed.where(steps.ends[followed.rows])
    flagged = steps.terminals[seen.rows]
    confirmed, false = seen.rows[flagged & seen.terminated], seen.rows[flagged & ~seen.terminated]
    missing = seen.rows[seen.terminated & ~flagged]
    at_limit = lengths.max() in (env.collection_limit, env.max_episode_steps)

    def refuse(cause: str, rows: NDArray) -> None:
        findings.add("terminals", f"{cause}, at {steps.named(rows)}. {REMEDY}.")

    def may_be_ends(rows: NDArray) -> bool:
        """They may if the environment terminates about there, or if it never comes to where they are."""
        are_apart, is_alike = _resemble(steps, rows, played := shadows.leading_to(rows))
        goes_on = (is_alike & played.is_near).sum() > played.is_first.sum() / 3
        return bool((played.terminated & played.is_near).any() or (are_apart and not goes_on))

    def clear(cause: str, rows: NDArray, is_proven: bool) -> None:
        if findings.may_repair("terminals", f"{cause}, at {steps.named(rows)}. {REMEDY}.", is_proven):
            steps.terminals[rows] = False
            steps.note("terminals taken for time limits, since the environment goes on there", len(rows))
            steps.note("rows dropped for lack of a next observation", np.count_nonzero(~steps.has_next[rows]))

    runs = runs_of_terminals(steps)
    if len(runs) >= 3 and not len(confirmed) and not may_be_ends(runs[~np.isin(runs - 1, runs)]):
        refuse(RUNS, runs)
    elif len(missing) > max(2, 0.1 * len(confirmed)):
        refuse(UNFLAGGED, missing)
    elif len(asked.rows):
        # A fall may hang on the last bits of a state, so a few disagreements are no evidence.
        if len(false) > 0.05 * len(confirmed) or np.isin(longest[:20], false).all():
            every = simulator.replay(lasts[steps.terminals[lasts]])
            if len(wrong := every.rows[~every.terminated & (every.errors <= 1)]):
                clear("The environment goes on after the data's terminals", wrong, is_proven=True)
    elif len(false) > max(2, len(confirmed)) and not (at_limit and np.isin(false, longest).all()):
        refuse("The environment goes on after the data's terminals", false)
    elif len(early) >= 3 and not steps.terminals[lasts].any():
        played = shadows.leading_to(early)
        is_alike = _resemble(steps, early, played)[1][played.terminated & played.is_near]
        if is_alike.sum() > max(2, played.is_first.sum() / 3):
            refuse(UNFLAGGED, early)
    elif len(longest) >= 2 and steps.terminals[longest].all():
        # Many episodes of just the greatest length suggest a limit: the environment's, or the collector's.
        by_chance = max(2, 2 * np.bincount(lengths)[:-1].max(), 0 if at_limit else len(lasts) / 5)
        is_suspect = len(longest) > by_chance and not np.isin(longest, confirmed).any()
        if (at_limit and findings.may_guess("terminals")) or (is_suspect and not may_be_ends(longest)):
            # Where nothing else ever terminates, and no bonus marks these steps, only the clock is left.
            are_alone = steps.terminals.sum() == len(longest) and not steps.hold_bonuses(longest).any()
            cause = f"Every episode that lasts {lengths.max():,} steps ends in a terminal"
            clear(cause, longest, is_proven=at_limit and are_alone)


def _resemble(steps: Steps, rows: NDArray, played: Played) -> tuple[bool, NDArray[np.bool_]]:
    """Whether a feature or the reward sets these rows apart, and which played steps match them in those."""
    others = sample_of(np.flatnonzero(~steps.ends), 20_000)
    own, rest = (np.column_stack([steps.next_observations[x], steps.rewards[x]]) for x in (rows, others))
    low, high, steps_played = own.min(0), own.max(0), np.column_stack([played.after, played.rewards])
    apart = ((rest >= low) & (rest <= high)).sum(0) <= len(others) * min(0.2, 3 * len(rows) / len(steps))
    apart &= (len(rows) >= 8) | (low == high)  # a few points span little of any range
    return bool(apart.any()), ((steps_played >= low) & (steps_played <= high))[:, apart].all(1)
