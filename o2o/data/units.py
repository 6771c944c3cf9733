"""Takes the unit out of a task's rewards, so that every weight and threshold means the same on any task."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from o2o.data.transitions import Transitions
from o2o.schema import RewardTransform
from o2o.tasks.returns import is_outlier, value_range
from o2o.tasks.task import Task

GAMMA = 0.99  # of the returns that are measured; fixed, so that algo.gamma doesn't rescale the rewards


class ValueScales(NamedTuple):
    value_range: tuple[float, float]  # what returns could be
    return_span: float  # the width of the data's own returns-to-go, zero included


def value_scales(task: Task, data: Transitions, gamma: float) -> ValueScales:
    """Under the task's reward transform, and without the episodes that are outliers."""
    rewards, returns = task.reward(data.raw_rewards), data.returns_to_go(task, gamma)
    lengths, ends = np.diff(data.episode_ends, prepend=0), data.episode_ends
    usual = np.repeat(~is_outlier(returns, rewards, ends - lengths, data.terminals[ends - 1]), lengths)
    possible = (rewards[usual], data.terminals[usual])
    if task.ends_at_goal:
        possible = (task.reward(np.array([0, 1], np.float32)), np.array([False, True]))
    low, high = (float(x) for x in (returns[usual].min(initial=0), returns[usual].max(initial=0)))
    return ValueScales(value_range(*possible, gamma), high - low)


def in_standard_units(task: Task, transitions: Transitions) -> Task:
    """The task with a plain scale and shift, under which the data's returns have the span that was asked."""
    asked = task.reward
    if asked.span is None:
        return task
    # Only the ratio is left of the two, so that runs with different scales agree to the last bit.
    unscaled = RewardTransform(scale=1.0, shift=_rounded(asked.shift / asked.scale))
    if task.ends_at_goal:  # known without the data
        low, high = value_range(unscaled(np.array([0, 1])), np.array([False, True]), GAMMA)
        found = max(high, 0) - min(low, 0)
    else:
        found = value_scales(replace(task, reward=unscaled), transitions, GAMMA).return_span
    factor = _rounded(asked.span / found) if found else 1.0
    return replace(task, reward=RewardTransform(scale=factor, shift=_rounded(factor * unscaled.shift)))


def _rounded(number: float) -> float:
    """So that the mazes' 10r − 5 comes out as just that."""
    return float(f"{number:.12g}")
