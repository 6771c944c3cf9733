"""Takes the unit out of a task's rewards, so that every weight and threshold means the same on any task."""

from dataclasses import replace

import numpy as np

from o2o.data.transitions import Transitions
from o2o.schema import RewardTransform
from o2o.tasks.returns import value_range
from o2o.tasks.task import Task

GAMMA = 0.99  # of the returns that are measured; fixed, so that algo.gamma doesn't rescale the rewards


def in_standard_units(task: Task, transitions: Transitions) -> Task:
    """The task with a plain scale and shift, under which the data's returns have the span that was asked."""
    asked = task.reward
    if asked.span is None:
        return task
    # Only the ratio is left of the two, so that runs with different scales agree to the last bit.
    unscaled = RewardTransform(scale=1.0, shift=_rounded(asked.shift / asked.scale))
    if task.ends_at_goal:  # known without the data
        returns = np.array(value_range(unscaled(np.array([0, 1])), np.array([False, True]), GAMMA))
    else:
        returns = transitions.returns_to_go(replace(task, reward=unscaled), GAMMA)
    found = float(returns.max(initial=0)) - float(returns.min(initial=0))
    factor = _rounded(asked.span / found) if found else 1.0
    return replace(task, reward=RewardTransform(scale=factor, shift=_rounded(factor * unscaled.shift)))


def _rounded(number: float) -> float:
    """So that the mazes' 10r − 5 comes out as just that."""
    return float(f"{number:.12g}")
