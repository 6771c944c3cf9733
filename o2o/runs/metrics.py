"""Reads a run's metrics lines, says what follows from them, and holds them against its summary."""

import json
import math
from itertools import pairwise
from pathlib import Path
from statistics import fmean
from typing import Any

from o2o.errors import O2OError
from o2o.schema import BOUNDED_SCORES, SUCCESS_SCORES, EvalSettings

Line = dict[str, Any]
HELD_OUT = "held_out/episodes"  # on each evaluation's line in a run without a simulator
ERRORS = ("action_error", "td_error")  # likewise under held_out/, if any episode was held out


def is_number(value: object) -> bool:
    return isinstance(value, int | float) and math.isfinite(value)


def read_metrics(path: Path, *, finished: bool) -> list[Line]:
    texts = path.read_bytes().splitlines()
    lines = []
    for number, text in enumerate(texts, 1):
        try:
            line = json.loads(text)
            numbers = {name: value for name, value in line.items() if is_number(value)}
            lines.append(numbers | {"phase": line["phase"], "step": int(numbers["step"])})
        except (ValueError, KeyError, AttributeError) as error:
            if text.strip() and (finished or number < len(texts)):  # the last may still be being written
                raise O2OError(f"line {number} of {path} is damaged.") from error
    return lines


def evaluations(metrics: list[Line]) -> list[Line]:
    return [line for line in metrics if "eval/return" in line or HELD_OUT in line]


def _fine_tuned(metrics: list[Line]) -> list[Line]:
    """Empty after a round, whose policy is evaluated only once it has learned from all the round's steps."""
    lines = [line for line in metrics if "eval/return" in line and line["phase"] == "online" and line["step"]]
    return [] if any("round" in line for line in lines) else lines


def kept_to_schedule(metrics: list[Line], schedule: EvalSettings) -> bool:
    """False for a run that was resumed with another schedule after it had evaluated, or should have."""
    *steps, last = [line["step"] for line in _fine_tuned(metrics)] or [0]
    planned = {*range(schedule.every, last, schedule.every), *schedule.early}
    return steps == sorted(step for step in planned if step < last)


def mean_over_steps(lines: list[Line], metric: str) -> float | None:
    """Each line stands for the steps since the one before, or a densely recorded stretch would dominate."""
    spans = [after - before for before, after in pairwise([0, *(line["step"] for line in lines)])]
    weighted = [(line[metric], span) for line, span in zip(lines, spans, strict=True) if metric in line]
    return fmean(*zip(*weighted, strict=True)) if weighted else None


def regret(metrics: list[Line], score_is: str) -> float | None:
    mean = mean_over_steps(_fine_tuned(metrics), f"eval/{score_is}") if score_is in BOUNDED_SCORES else None
    return None if mean is None else 1 - mean / (1 if score_is in SUCCESS_SCORES else 100)


def first_and_last_evaluation(metrics: list[Line], summary: dict[str, Any], steps: int) -> tuple[Line, Line]:
    """At the hand-over and after `steps` online. Raises ValueError unless they bear the summary out."""
    by_step = {(line["phase"], line["step"]): line for line in evaluations(metrics)}
    pretrained = summary["pretraining"]["steps"] if summary["pretraining"] else None
    first = by_step.get(("offline", pretrained), by_step.get(("online", 0)))
    last = by_step.get(("online", steps), None if steps else first)
    if first is None:
        raise ValueError("metrics.jsonl holds no evaluation from before fine-tuning")
    if last is None:
        raise ValueError(f"metrics.jsonl holds no evaluation at the run's last step, {steps:,}")
    if len(metrics) != (written := summary.get("metrics_lines", len(metrics))):
        raise ValueError(f"metrics.jsonl has {len(metrics):,} lines, and the run wrote {written:,}")

    score, scale = f"eval/{summary['score_is']}", 100 if summary["score_is"] in SUCCESS_SCORES else 1
    weighed = _fine_tuned(metrics)
    if summary.get("format_version", 0) < 6 and summary.get("evaluated_evenly", True):
        weighed = [line | {"step": n} for n, line in enumerate(weighed, 1)]  # a short last stretch in full
    implied = {"regret": regret(weighed, summary["score_is"])}
    if score in last:
        implied |= {"offline_score": scale * first[score], "final_score": scale * last[score]}
    for key, value in implied.items():
        if None not in (value, summary[key]) and not math.isclose(summary[key], value or 0, abs_tol=1e-8):
            raise ValueError(f"{key} is {summary[key]}, and metrics.jsonl gives {value}")
    return first, last
