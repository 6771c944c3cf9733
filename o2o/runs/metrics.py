"""Reads a run's metrics lines, says what follows from them, and holds them against its summary."""

import json
import math
from itertools import pairwise
from pathlib import Path
from statistics import fmean
from typing import Any

from o2o.errors import O2OError
from o2o.schema import BOUNDED_SCORES, SUCCESS_SCORES

Line = dict[str, Any]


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


def _fine_tuned(metrics: list[Line]) -> list[Line]:
    return [line for line in metrics if "eval/return" in line and line["phase"] == "online" and line["step"]]


def evaluated_evenly(metrics: list[Line], every: int) -> bool:
    """False for a run that was resumed with another `eval.every` after it had evaluated, or should have."""
    steps = [line["step"] for line in _fine_tuned(metrics)]
    return not steps or steps[:-1] == list(range(every, steps[-1], every))


def regret(metrics: list[Line], score_is: str, *, even: bool) -> float | None:
    """Uneven evaluations each stand for the steps since the one before, or the dense part would dominate."""
    rate = f"eval/{score_is}"
    lines = [line for line in _fine_tuned(metrics) if rate in line and score_is in BOUNDED_SCORES]
    spans = [after - before for before, after in pairwise([0, *(line["step"] for line in lines)])]
    best = 1 if score_is in SUCCESS_SCORES else 100
    return 1 - fmean([line[rate] / best for line in lines], None if even else spans) if lines else None


def first_and_last_evaluation(metrics: list[Line], summary: dict[str, Any], steps: int) -> tuple[Line, Line]:
    """At the hand-over and after `steps` online. Raises ValueError unless they bear the summary out."""
    evaluations = {(line["phase"], line["step"]): line for line in metrics if "eval/return" in line}
    pretrained = summary["pretraining"]["steps"] if summary["pretraining"] else None
    first = evaluations.get(("offline", pretrained), evaluations.get(("online", 0)))
    last = evaluations.get(("online", steps), None if steps else first)
    if first is None:
        raise ValueError("metrics.jsonl holds no evaluation from before fine-tuning")
    if last is None:
        raise ValueError(f"metrics.jsonl holds no evaluation at the run's last step, {steps:,}")
    if len(metrics) != (written := summary.get("metrics_lines", len(metrics))):
        raise ValueError(f"metrics.jsonl has {len(metrics):,} lines, and the run wrote {written:,}")

    score, scale = f"eval/{summary['score_is']}", 100 if summary["score_is"] in SUCCESS_SCORES else 1
    implied = {"regret": regret(metrics, summary["score_is"], even=summary.get("evaluated_evenly", True))}
    if score in last:
        implied |= {"offline_score": scale * first[score], "final_score": scale * last[score]}
    for key, value in implied.items():
        if None not in (value, summary[key]) and not math.isclose(summary[key], value or 0, abs_tol=1e-8):
            raise ValueError(f"{key} is {summary[key]}, and metrics.jsonl gives {value}")
    return first, last
