"""Takes the unit out of a task's rewards, so that every weight and threshold means the same on any task."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from o2o.data.transitions import Transitions
from o2o.schema import RewardTransform
from o2o.tasks.returns import BoundedReward, is_outlier, value_range
from o2o.tasks.task import Task

GAMMA = 0.99  # of the returns that are measured; fixed, so that algo.gamma doesn't rescale the rewards


class ValueScales(NamedTuple):
    value_range: tuple[float, float]  # what returns could be
    return_span: float  # the width of the data's own returns-to-go, zero included
    lowest_return: float  # the lower end of that span


def value_scales(task: Task, data: Transitions, gamma: float) -> ValueScales:
    """Under the task's reward transform. Where that bounds outliers, their episodes don't count."""
    usual = ~_in_outliers(task, data) if isinstance(task.reward, BoundedReward) else slice(None)
    rewards, terminals = data.raw_rewards[usual], data.terminals[usual]
    if task.ends_at_goal:
        rewards, terminals = np.array([0, 1], np.float32), np.array([False, True])
    returns = data.returns_to_go(task, gamma)[usual]
    low, high = returns.min(initial=0), returns.max(initial=0)
    return ValueScales(value_range(task.reward(rewards), terminals, gamma), float(high - low), float(low))


def _in_outliers(task: Task, data: Transitions, returns: NDArray | None = None) -> NDArray[np.bool_]:
    """For each row. `returns` are those of the unscaled rewards, if they are at hand."""
    unscaled, ends = _unscaled(task.reward), data.episode_ends
    returns = data.returns_to_go(replace(task, reward=unscaled), GAMMA) if returns is None else returns
    lengths, rewards = data.lengths, unscaled(data.raw_rewards)
    return np.repeat(is_outlier(returns, rewards, ends - lengths, data.terminals[ends - 1]), lengths)


def _unscaled(reward: RewardTransform) -> RewardTransform:
    """Only the ratio is left of the two, so that runs with different scales agree to the last bit."""
    return RewardTransform(scale=1.0, shift=_rounded(reward.shift / reward.scale))


def in_standard_units(task: Task, transitions: Transitions) -> Task:
    """The task with a plain scale and shift, under which the data's returns have the span that was asked."""
    span, unscaled = task.reward.span, _unscaled(task.reward)
    if span is None:
        return task
    if task.ends_at_goal:  # known without the data
        rewards, outlying = unscaled(np.array([0, 1])), np.zeros(2, bool)
        returns = np.array(value_range(rewards, np.array([False, True]), GAMMA))
    else:
        rewards = unscaled(transitions.raw_rewards)
        returns = transitions.returns_to_go(replace(task, reward=unscaled), GAMMA)
        outlying = _in_outliers(task, transitions, returns)
    low, high = float(returns[~outlying].min(initial=0)), float(returns[~outlying].max(initial=0))
    factor = _rounded(span / (high - low)) if high > low else 1.0
    scale, shift = factor, _rounded(factor * unscaled.shift)
    if not outlying.any():
        return replace(task, reward=RewardTransform(scale=scale, shift=shift))
    # A whole span beyond every usual return, so that a crash is still worse than any safe episode.
    least = _rounded(factor * min(low, float(rewards[~outlying].min())) - span)
    most = _rounded(factor * max(high, float(rewards[~outlying].max())) + span)
    floor, ceiling = (
        least if factor * rewards.min() < least else None,
        most if factor * rewards.max() > most else None,
    )
    return replace(task, reward=BoundedReward(scale=scale, shift=shift, low=floor, high=ceiling))


def notes_on_bounds(reward: RewardTransform) -> list[str]:
    if not isinstance(reward, BoundedReward):
        return []
    return [
        f"A few rewards dwarf all other returns, so the agent takes those {side} "
        f"{(bound - reward.shift) / reward.scale:.4g} as that. Scores count them in full."
        for side, bound in (("below", reward.low), ("above", reward.high))
        if bound is not None
    ]


def _rounded(number: float) -> float:
    """So that the mazes' 10r − 5 comes out as just that."""
    return float(f"{number:.12g}")
