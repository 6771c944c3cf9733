"""Estimates over seeds, with 95% intervals that hold for as few as three."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

CONFIDENCE = 0.95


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
    if seeds < 2 or standard_error <= 1e-12 * max(1.0, abs(value)):
        return Estimate(value, None, seeds)
    return Estimate(value, float(stdtrit(seeds - 1, (1 + CONFIDENCE) / 2)) * standard_error, seeds)


def mean(values: Sequence[float]) -> Estimate:
    """With Student's t interval."""
    count = len(values)
    average = math.fsum(values) / count
    variance = math.fsum((value - average) ** 2 for value in values) / max(count - 1, 1)
    return _with_interval(average, math.sqrt(variance / count), count)


def _middle_half(by_task: Sequence[NDArray]) -> float:
    values = np.concatenate(by_task)
    weights = np.concatenate([np.full(len(seeds), 1 / len(seeds) / len(by_task)) for seeds in by_task])
    order = np.argsort(values)
    quantiles = np.concatenate([[0], np.cumsum(weights[order])])
    return float(2 * np.diff(np.clip(quantiles, 0.25, 0.75)) @ values[order])


def interquartile_mean(by_task: Sequence[Sequence[float]]) -> Estimate:
    """The mean of the middle half of all runs, with each task weighing the same.

    The standard error is a jackknife's, leaving out one run of one task at a time. The middle half may
    come from a single task, so the degrees of freedom are those of the task with the fewest seeds.
    """
    arrays = [np.asarray(seeds, dtype=float) for seeds in by_task]
    fewest = min(map(len, arrays))
    variance = 0.0
    for index, seeds in enumerate(arrays if fewest > 1 else []):
        others = arrays[:index] + arrays[index + 1 :]
        without_one = [_middle_half([*others, np.delete(seeds, out)]) for out in range(len(seeds))]
        variance += (len(seeds) - 1) * float(np.var(without_one))
    return _with_interval(_middle_half(arrays), math.sqrt(variance), fewest)
