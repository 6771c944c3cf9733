"""Estimates over seeds, with intervals that hold for as few as three and keep to what is possible."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import numpy as np

from o2o.common.student import standard_errors

Limits = tuple[float, float]  # the least and the most that a quantity can be
Seeded = Mapping[Any, float]  # a value for each seed

UNLIMITED, SHARE = (-math.inf, math.inf), (0.0, 1.0)
SPREADS = {"ci": "95% interval (Student's t)", "std": "standard deviation", "sem": "standard error"}


@dataclass(frozen=True)
class Estimate:
    """The truth lies within the limits, so an interval that is cut there holds it just as often."""

    value: float
    half_width: float | None  # before any cut; None where the seeds give no measure of the spread
    seeds: int
    limits: Limits = UNLIMITED
    is_deviation: bool = False  # that describes the seeds and bounds nothing, so it is printed whole

    @property
    def is_tied(self) -> bool:
        return self.half_width is None and self.seeds > 1

    @property
    def low(self) -> float:
        return min(self.value, max(self.value - (self.half_width or 0), self.limits[0]))

    @property
    def high(self) -> float:
        return max(self.value, min(self.value + (self.half_width or 0), self.limits[1]))

    def text(self, decimals: int, signed: bool = False) -> str:
        """`80.0 ± 12.4`, or `80.0 [55.2, 100.0]` where the printed ± would reach past a limit."""
        form = f"{'+' if signed else '-'}z.{decimals}f"
        if self.half_width is None:
            return f"{self.value:{form}}"
        value = round(self.value, decimals)
        reach = max(round(self.half_width, decimals), 10**-decimals)  # never rounded to nothing
        lowest, highest = (round(end, decimals) for end in (value - reach, value + reach))
        if self.is_deviation or (self.limits[0] <= lowest and highest <= self.limits[1]):
            return f"{self.value:{form}} ± {reach:.{decimals}f}"
        return f"{self.value:{form}} [{self.low:{form}}, {self.high:{form}}]"


def _estimate(value: float, standard_error: float, seeds: int, limits: Limits, spread: str) -> Estimate:
    # Three seeds at 100 don't show that a fourth would be, so a width of 0 would claim too much.
    if seeds < 2 or standard_error <= max(1e-12 * abs(value), 1e-14):
        return Estimate(value, None, seeds, limits)
    errors = {"ci": standard_errors(seeds), "std": math.sqrt(seeds), "sem": 1}[spread]
    return Estimate(value, errors * standard_error, seeds, limits, spread == "std")


def mean(values: Sequence[float], limits: Limits = UNLIMITED, spread: str = "ci") -> Estimate:
    count = len(values)
    average = math.fsum(values) / count
    variance = math.fsum((value - average) ** 2 for value in values) / max(count - 1, 1)
    return _estimate(average, math.sqrt(variance / count), count, limits, spread)


def mean_difference(
    ours: Sequence[float], theirs: Sequence[float], limits: Limits = UNLIMITED, spread: str = "ci"
) -> Estimate:
    """Of pairs. `limits` are those of either side."""
    width = limits[1] - limits[0]
    return mean([our - their for our, their in zip(ours, theirs, strict=True)], (-width, width), spread)


def _jackknife(
    samples: Sequence[Seeded],
    statistics: Sequence[Callable[[list[list[float]]], float]],
    limits: Limits,
    spread: str,
) -> Estimate:
    """The first statistic, with the largest standard error of any.

    A seed is left out of all samples at once, since they may share that seed's pretraining and luck.
    The degrees of freedom are those of the sample with the fewest seeds.
    """
    fewest = min(map(len, samples))
    seeds = dict.fromkeys(seed for sample in samples for seed in sample) if fewest > 1 else {}
    reduced = [[[value for own, value in each.items() if own != out] for each in samples] for out in seeds]
    estimates = [[statistic(each) for statistic in statistics] for each in reduced]
    variance = (len(seeds) - 1) * np.var(estimates, axis=0).max() if seeds else 0
    value = statistics[0]([list(sample.values()) for sample in samples])
    return _estimate(value, math.sqrt(variance), fewest, limits, spread)


def _mean_of_means(by_task: Sequence[Sequence[float]]) -> float:
    return fmean(map(fmean, by_task))


def _middle_half(by_task: Sequence[Sequence[float]]) -> float:
    values = np.concatenate(by_task)
    weights = np.concatenate([np.full(len(seeds), 1 / len(seeds) / len(by_task)) for seeds in by_task])
    order = np.argsort(values)
    quantiles = np.concatenate([[0], np.cumsum(weights[order])])
    middle = 2 * np.diff(np.clip(quantiles, 0.25, 0.75)) @ values[order]
    return float(np.clip(middle, values.min(), values.max()))  # rounding may carry it past 100


def interquartile_mean(by_task: Sequence[Seeded], limits: Limits = UNLIMITED, spread: str = "ci") -> Estimate:
    """The mean of the middle half of all runs, with each task weighing the same.

    The middle half may rest on a few runs of one task, so its error is never taken below the plain mean's.
    """
    return _jackknife(by_task, [_middle_half, _mean_of_means], limits, spread)


def share_above(by_task: Sequence[Seeded], threshold: float, spread: str = "ci") -> Estimate:
    """A point of a performance profile: the share of runs that score more, each task weighing the same."""
    above = [{seed: float(value > threshold) for seed, value in task.items()} for task in by_task]
    return _jackknife(above, [_mean_of_means], SHARE, spread)


def probability_of_improvement(
    ours: Sequence[Seeded], theirs: Sequence[Seeded], spread: str = "ci"
) -> Estimate:
    """That a run of ours has a higher value than one of theirs, on a task drawn at random. A tie is half."""

    def wins(samples: list[list[float]]) -> float:
        pairs = zip(samples[: len(ours)], samples[len(ours) :], strict=True)
        return fmean((1 + np.sign(np.subtract.outer(*pair).round(9)).mean()) / 2 for pair in pairs)

    return _jackknife([*ours, *theirs], [wins], SHARE, spread)
