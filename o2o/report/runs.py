"""Finds run folders, and reads what a report needs of each."""

import json
import math
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from o2o.errors import O2OError
from o2o.report.settings import Settings, comparable
from o2o.report.sources import find_source, with_source
from o2o.runs.folder import RunFolder


@dataclass(frozen=True, kw_only=True)
class Result:
    """What a finished run measured. Scores are success from 0 to 100, or returns."""

    offline: float | None  # None without pretraining
    final: float
    regret: float | None
    offline_length: float | None
    length: float


@dataclass(frozen=True, kw_only=True)
class Run:
    path: Path
    seed: int
    pretraining_seed: int  # the run's own seed, unless it took another run's pretraining
    init_from: str | None
    has_source: bool  # that run's folder was found, and `method` holds its offline settings
    task: Settings
    method: Settings
    dataset: str
    metrics: list[dict[str, Any]]
    # The rest is known once the run has finished.
    result: Result | None = None
    fingerprint: str | None = None
    problems: tuple[str, ...] = ()
    versions: dict[str, str] | None = None
    derived: dict[str, float] = field(default_factory=dict)  # what each `auto` came to

    @property
    def seeds(self) -> tuple[int, int]:
        return self.seed, self.pretraining_seed

    def curve(self, phase: str, metric: str) -> dict[int, float]:
        """By step. Fine-tuning's evaluations start with the last one of pretraining."""
        lines = [line for line in self.metrics if metric in line]
        points = {line["step"]: line[metric] for line in lines if line["phase"] == phase}
        if phase == "online" and metric.startswith("eval/") and points:
            before = [line[metric] for line in lines if line["phase"] == "offline"]
            return {0: before[-1]} | points if before else points
        return points


def find_runs(folders: Sequence[Path]) -> tuple[list[Run], list[str]]:
    """The runs under `folders`, and a sentence on each that couldn't be read."""
    for folder in folders:
        if not folder.is_dir():
            raise O2OError(f"{folder} {'is not a folder' if folder.exists() else 'does not exist'}.")
    runs: list[Run] = []
    skipped: list[str] = []
    for path in _candidates(folders, skipped):
        try:
            if run := _read(path):
                runs.append(run)
        except (O2OError, OSError) as error:
            cause = " ".join(str(error).replace(f"{path}{os.sep}", "its ").split()).removeprefix(f"{path} ")
            skipped.append(f"Left out {path}: {cause.rstrip('.')}.")
        except (KeyError, IndexError, TypeError, ValueError, AttributeError) as error:
            cause = f"they lack {error}" if isinstance(error, KeyError) else str(error)
            skipped.append(f"Left out {path}: its files are damaged ({cause}).")
    if not runs:
        where = ", ".join(map(str, folders))
        raise O2OError(" ".join([f"Found no run of o2o train to report in {where}.", *skipped[:3]]))
    return runs, skipped


def _candidates(folders: Sequence[Path], skipped: list[str]) -> Iterator[Path]:
    seen = set()

    def unreadable(error: OSError) -> None:
        skipped.append(f"Left out {error.filename}: {error.strerror}.")

    for folder in folders:
        for name, children, files in os.walk(folder, onerror=unreadable, followlinks=True):
            path = Path(name)
            if path.resolve() in seen:
                children.clear()
                continue
            seen.add(path.resolve())
            children[:] = sorted(child for child in children if not child.startswith("."))
            if "config.yaml" in files or {"metrics.jsonl", "summary.json"} <= set(files):
                yield path


def _read(path: Path) -> Run | None:
    if not (path / "metrics.jsonl").exists() and b"format_version" not in (path / "config.yaml").read_bytes():
        return None  # the output of `o2o study`, or of another program
    folder = RunFolder(path)
    config = folder.settings()
    if "study" in config:
        return None
    summary = folder.summary()  # before the metrics, which are then complete if it exists
    metrics = _read_metrics(path / "metrics.jsonl", finished=summary is not None)
    task, method = comparable(config)
    if missing := {"task.name", "algo.name", "offline.steps", "online.steps"} - (task | method).keys():
        raise KeyError(min(missing))
    pretraining = (summary and summary["pretraining"]) or {}
    source = None
    if init_from := config.get("init_from"):
        if source := find_source(path, str(init_from), summary):
            method = with_source(method, source)
        del method["offline.steps"]  # the other run's, which only the summary tells
        method |= {"offline.steps": str(pretraining["steps"])} if pretraining else {}
    facts: dict[str, Any] = {"dataset": str(config["task"].get("dataset"))}
    if summary is not None:
        facts |= {
            "result": _result(summary, metrics),
            "fingerprint": str(summary["dataset"]["fingerprint"]),
            "problems": tuple(map(str, summary["dataset"].get("problems") or ())),
            "versions": {str(name): str(version) for name, version in summary.get("versions", {}).items()},
            "derived": {str(name): float(value) for name, value in summary.get("derived", {}).items()},
        }
    return Run(
        path=path,
        seed=int(config["seed"]),
        pretraining_seed=int(pretraining.get("seed", config["seed"])),
        init_from=str(init_from) if init_from else None,
        has_source=bool(source),
        task=task,
        method=method,
        metrics=metrics,
        **facts,
    )


def _read_metrics(path: Path, *, finished: bool) -> list[dict[str, Any]]:
    texts = path.read_bytes().splitlines()
    lines = []
    for number, text in enumerate(texts, 1):
        try:
            line = json.loads(text)
            numbers = {name: value for name, value in line.items() if _is_number(value)}
            lines.append(numbers | {"phase": line["phase"], "step": int(numbers["step"])})
        except (ValueError, KeyError, AttributeError) as error:
            if text.strip() and (finished or number < len(texts)):  # the last may still be being written
                raise O2OError(f"line {number} of its metrics.jsonl is damaged") from error
    return lines


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and math.isfinite(value)


def _result(summary: dict[str, Any], metrics: list[dict[str, Any]]) -> Result:
    def number(key: str) -> float:
        if not _is_number(summary[key]):
            raise ValueError(f"{key} is {summary[key]!r}")
        return float(summary[key])

    evaluations = [line for line in metrics if "eval/length" in line]
    before = [line for line in evaluations if line["phase"] == "offline" or line["step"] == 0]
    if not before:
        raise ValueError("metrics.jsonl holds no evaluation from before fine-tuning")
    return Result(
        offline=number("offline_score") if summary["pretraining"] else None,
        final=number("final_score"),
        regret=None if summary["regret"] is None else number("regret"),
        offline_length=float(before[-1]["eval/length"]) if summary["pretraining"] else None,
        length=float(evaluations[-1]["eval/length"]),
    )
