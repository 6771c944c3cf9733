"""What a study finds: curves and final numbers, kept trial by trial until they are reported."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from o2o.common.student import standard_errors

CURVE_POINTS = 200

# An array holds one value for each trial, and is reported with an interval. A plain number is reported as is.
Numbers = dict[str, np.ndarray | float]


class Estimate(NamedTuple):
    mean: np.ndarray
    low: np.ndarray
    high: np.ndarray
    sd: np.ndarray


def estimate(samples: np.ndarray, *, geometric: bool = False) -> Estimate:
    """The mean over the first axis with Student's interval. One infinite trial makes it infinite, with none.

    A geometric mean suits ratios that span decades; its `sd` is a factor.
    """
    with np.errstate(invalid="ignore", divide="ignore"):
        values = np.log(samples) if geometric else samples
        mean, sd = values.mean(axis=0), values.std(axis=0, ddof=1)
        margin = standard_errors(len(values)) * sd / np.sqrt(len(values))
        parts = (mean, mean - margin, mean + margin, sd)
    return Estimate(*(map(np.exp, parts) if geometric else parts))


class Style(NamedTuple):
    color: str
    dashes: str = "-"


@dataclass(frozen=True)
class Curve:
    label: str
    x: np.ndarray  # [N]
    samples: np.ndarray  # [T, N]
    style: Style


def over_episodes(label: str, samples: np.ndarray, style: Style) -> Curve:
    """Keeps evenly spaced episodes of [T, K], with the first and the last."""
    kept = np.unique(np.linspace(0, samples.shape[1] - 1, CURVE_POINTS).round().astype(int))
    return Curve(label, kept + 1, samples[:, kept], style)


@dataclass(frozen=True, kw_only=True)
class Panel:
    title: str
    y_label: str
    curves: list[Curve]
    x_label: str = "online episode"
    geometric: bool = False  # geometric means, on a logarithmic axis
    points: bool = False  # separate measurements, with error bars rather than a band


@dataclass(frozen=True)
class Results:
    figures: dict[str, list[list[Panel]]]  # each figure's rows
    numbers: dict[str, Numbers]  # by learner
    problem: dict[str, float]  # exact facts about the environment and the data
    headline: tuple[str, ...]  # the numbers to print
