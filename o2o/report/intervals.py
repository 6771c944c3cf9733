"""Estimates over seeds, with 95% intervals that hold for as few as three."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import numpy as np

from o2o.common.student import standard_errors


@dataclass(frozen=True)
class Estimate:
    value: float
    half_width: float | None  # None where the seeds give no measure of the spread
    seeds: int

    @property
    def is_tied(self) -> bool:
        return self.half_width is None and self.seeds > 1


def _with_interval(value: float, standard_error: float, seeds: int) -> Estimate:
    # Three seeds at 100 don't show that a fourth would be, so a width of 0 would claim too much.
    if seeds < 2 or standard_error <= max(1e-12 * abs(value), 1e-14):
        return Estimate(value, None, seeds)
    return Estimate(value, standard_errors(seeds) * standard_error, seeds)


def mean(values: Sequence[float]) -> Estimate:
    """With Student's t interval."""
    count = len(values)
    average = math.fsum(values) / count
    variance = math.fsum((value - average) ** 2 for value in values) / max(count - 1, 1)
    return _with_interval(average, math.sqrt(variance / count), count)


def mean_difference(ours: Sequence[float], theirs: Sequence[float]) -> Estimate:
    """With the paired t interval."""
    return mean([our - their for our, their in zip(ours, theirs, strict=True)])


def _middle_half(by_task: Sequence[Sequence[float]]) -> float:
    values = np.concatenate(by_task)
    weights = np.concatenate([np.full(len(seeds), 1 / len(seeds) / len(by_task)) for seeds in by_task])
    order = np.argsort(values)
    quantiles = np.concatenate([[0], np.cumsum(weights[order])])
    return float(2 * np.diff(np.clip(quantiles, 0.25, 0.75)) @ values[order])


def interquartile_mean(by_task: Sequence[Mapping[Any, float]]) -> Estimate:
    """The mean of the middle half of all runs, with each task weighing the same. Tasks map seeds to values.

    The standard error is a jackknife's. It leaves a seed out of all tasks at once, since variants of a task
    share that seed's pretraining and luck. The middle half may rest on a few runs of one task, so the error
    is never below the plain mean's, and the degrees of freedom are those of the task with the fewest seeds.
    """
    fewest = min(map(len, by_task))
    seeds = dict.fromkeys(seed for task in by_task for seed in task) if fewest > 1 else {}
    samples = [[[value for own, value in task.items() if own != out] for task in by_task] for out in seeds]
    estimates = [(_middle_half(sample), fmean(map(fmean, sample))) for sample in samples]
    variance = (len(seeds) - 1) * np.var(estimates, axis=0).max() if seeds else 0
    value = _middle_half([list(task.values()) for task in by_task])
    return _with_interval(value, math.sqrt(variance), fewest)
