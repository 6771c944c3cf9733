"""The checks that need no simulator, for data that has none and for a round's episodes."""

import numpy as np

from o2o.data import ranges
from o2o.data.checks.findings import Findings
from o2o.data.checks.resets import Resets
from o2o.data.checks.rough_rewards import compare_across_resets
from o2o.data.checks.shadows import Starts
from o2o.data.checks.structure import check_structure
from o2o.data.checks.terminals import REMEDY, RUNS, runs_of_terminals
from o2o.data.steps import Steps
from o2o.tasks.task import Task


def review_alone(task: Task, steps: Steps, findings: Findings) -> None:
    findings.replay = "not checked: there is no simulator"
    steps.disown_resets_after_terminals()
    ranges.check_actions(task, steps, findings)
    check_structure(task, steps, steps.observations[:1], True, findings)
    starts = Starts(task, steps.observations[steps.first_rows()], steps)
    Resets(steps, starts).check_alone(findings)
    if not task.ends_at_goal:  # there the reward says what is terminal
        _check_terminals(task, steps, findings)
    compare_across_resets(steps, starts, findings)


def _check_terminals(task: Task, steps: Steps, findings: Findings) -> None:
    """A time limit that is flagged as a terminal would teach that nothing is to be gained beyond it."""
    lasts, lengths = np.flatnonzero(steps.ends), steps.lengths()
    longest = lasts[lengths == lengths.max()]
    by_chance = max(2, 2 * np.bincount(lengths)[:-1].max())
    if len(runs := runs_of_terminals(steps)) >= 3:
        findings.add("terminals", f"{RUNS}, at {steps.named(runs)}. {REMEDY}.")
    elif (
        len(longest) > by_chance and steps.terminals[longest].all() and not steps.hold_bonuses(longest).all()
    ):
        cause = f"Every episode that lasts {lengths.max():,} steps ends in a terminal"
        is_proven = lengths.max() == task.env.max_episode_steps and steps.terminals.sum() == len(longest)
        is_proven = is_proven and not steps.hold_bonuses(longest).any()
        if findings.may_repair("terminals", f"{cause}, at {steps.named(longest)}. {REMEDY}.", is_proven):
            steps.terminals[longest] = False
            steps.note("terminals taken for the time limit that they all fall on", len(longest))
            steps.note("rows dropped for lack of a next observation", (~steps.has_next[longest]).sum())
