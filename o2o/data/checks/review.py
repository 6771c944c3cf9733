"""Runs every check on a dataset. What is proven to be meant one way is repaired, and the rest is reported."""

import numpy as np

from o2o.data import ranges
from o2o.data.checks.findings import Findings
from o2o.data.checks.resets import Resets
from o2o.data.checks.rewards import check_rewards
from o2o.data.checks.shadows import Shadows
from o2o.data.checks.simulator import Replayed, Simulator
from o2o.data.checks.structure import check_structure
from o2o.data.checks.terminals import check_terminals
from o2o.data.steps import Steps, sample_of
from o2o.tasks.instances import opened
from o2o.tasks.task import Task

MOST_IN_WALLS = 0.001
MOST_MISMATCHED = 0.05  # a rare contact on a knife's edge is no evidence
SAMPLED, EXTREME_REWARDS = 200, 10


def review(task: Task, steps: Steps, findings: Findings) -> None:
    ranges.check_actions(task, steps, findings)
    if task.env.is_maze:
        ranges.check_walls(task, steps, findings, MOST_IN_WALLS)
    with opened(task, 1) as (env,):
        simulator, shadows = Simulator(env, steps), Shadows(env, steps)
        can_move = bool((shadows.openings.before != shadows.openings.after).any())
        check_structure(task, steps, shadows.starts, can_move, findings)
        resets = Resets(steps, shadows)
        sample = simulator.replay(sample_of(resets.ordinary, SAMPLED))
        is_faithful = _check_replay(steps, sample, findings)
        if not len(sample.rows):
            ranges.check_starts(steps, shadows, findings)
        resets.check(simulator if is_faithful else None, shadows, sample, findings)

        followed = Replayed.of([]) if len(sample.rows) else simulator.follow(shadows.starts, findings)
        if not task.ends_at_goal:  # there the reward says what is terminal
            check_terminals(steps, simulator, shadows, followed, findings)
        by_reward = np.argsort(steps.rewards, kind="stable")
        extremes = [*by_reward[:EXTREME_REWARDS], *by_reward[-EXTREME_REWARDS:]]
        paid = simulator.replay(np.union1d(sample.rows, extremes)) if is_faithful else followed
        check_rewards(steps, paid.where(paid.errors <= 1), shadows, findings)


def _check_replay(steps: Steps, sample: Replayed, findings: Findings) -> bool:
    """Whether the simulator can be set to the data's states, and does there what the data says."""
    wrong, count = sample.rows[sample.errors > 1], len(sample.rows)
    if count:
        findings.replay = f"{count - len(wrong)} of {count} sampled transitions replay as recorded."
    if len(wrong) > MOST_MISMATCHED * count:
        cause = f"{len(wrong)} of {count} sampled transitions don't replay as recorded"
        likely = "another robot, maze or physics version, rescaled observations or actions, and shifted rows"
        findings.add("replay", f"{cause}, at {steps.named(wrong)}. Likely causes are {likely}.")
    return count > 0 and len(wrong) <= MOST_MISMATCHED * count
