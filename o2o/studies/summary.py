"""A study's final numbers: as `summary.json`, trial by trial as CSV, and as a printed table."""

import csv
import math
import platform
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from o2o.common.columns import aligned
from o2o.common.student import CONFIDENCE
from o2o.studies.base import Study
from o2o.studies.results import Results, estimate

FORMAT_VERSION = 1
LIBRARIES = ("o2o", "numpy", "scipy", "matplotlib")


def _for_json(number: Any) -> Any:
    """JSON has no infinity, and strict readers refuse Python's spelling of it."""
    if math.isfinite(number):
        return number
    return None if math.isnan(number) else str(number)


def _reported(value: np.ndarray | float) -> Any:
    if isinstance(value, np.ndarray):
        return {name: _for_json(float(part)) for name, part in estimate(value)._asdict().items()}
    return _for_json(value)


def summarize(study: Study, results: Results, cpu_seconds: float) -> dict[str, Any]:
    return {
        "format_version": FORMAT_VERSION,
        "study": study.name,
        "seed": study.seed,
        "trials": study.trials,
        "episodes": study.episodes,
        "radius": study.radius,
        "confidence": CONFIDENCE,
        "problem": {name: _for_json(value) for name, value in results.problem.items()},
        "learners": {
            label: {name: _reported(value) for name, value in numbers.items()}
            for label, numbers in results.numbers.items()
        },
        "headline": list(results.headline),
        "figures": list(results.figures),
        "versions": {"python": platform.python_version()} | {name: version(name) for name in LIBRARIES},
        "time/cpu_s": round(cpu_seconds, 3),
    }


def write_trials(path: Path, results: Results) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["learner", "quantity", "trial", "value"])
        for label, numbers in results.numbers.items():
            for name, values in numbers.items():
                if isinstance(values, np.ndarray):
                    writer.writerows([label, name, *row] for row in enumerate(values.tolist()))


def _cell(value: Any) -> str:
    if not isinstance(value, dict):
        return f"{value:.3g}" if isinstance(value, float) else str(value)
    if value["high"] is None:
        return str(value["mean"])
    margin = value["high"] - value["mean"]
    if margin < 1e-9:
        return f"{round(value['mean'], 9) + 0.0:.4g}"  # the sum turns −0 into 0
    decimals = max(1 - math.floor(math.log10(margin)), 0)  # two digits of the margin
    return f"{value['mean']:.{decimals}f} +/- {margin:.{decimals}f}"


def describe(summary: dict[str, Any]) -> str:
    rows = [["", *summary["headline"]]]
    for label, numbers in summary["learners"].items():
        rows.append([label, *(_cell(numbers.get(name, "")) for name in summary["headline"])])
    note = "Means of {trials} trials, with {confidence:.0%} t intervals; radius {radius:g}.".format_map(
        summary
    )
    return "\n".join([*aligned(rows), note])
