"""Finds run folders, and reads what a report needs of each."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from o2o.common.nested import flatten, is_under
from o2o.errors import O2OError
from o2o.report.settings import PHASES, Settings, task_and_method
from o2o.runs.archive import readable
from o2o.runs.folder import RunFolder
from o2o.runs.metrics import first_and_last_evaluation, is_number, regret
from o2o.runs.origin import INCIDENTAL, Origin, Pretraining, as_trained

RECORDED_SOURCE = "*"  # in place of an `init_from` path, where the settings say how that run pretrained
UNEVEN = "mixed"  # in place of `eval.every`, where a resume changed it
WITHOUT_RESULT = ("unfinished", "diverged", "damaged")


@dataclass(frozen=True, kw_only=True)
class Result:
    """What a finished run measured. Scores are success from 0 to 100, or returns."""

    offline: float | None  # None without pretraining
    final: float
    regret: float | None
    offline_length: float | None
    length: float


@dataclass
class Run:
    path: Path
    seed: int
    init_from: str | None
    task: Settings
    method: Settings
    origin: Origin
    dataset: str
    status: str = "damaged"  # finished, or one of WITHOUT_RESULT
    metrics: list[dict[str, Any]] = field(default_factory=list)
    score_is: str | None = None  # until something tells
    published: bool | None = None  # whether a paper ran these settings
    # The rest is known once the run has finished.
    result: Result | None = None
    fingerprint: str | None = None
    problems: tuple[str, ...] = ()
    versions: dict[str, str] = field(default_factory=dict)
    derived: dict[str, float | str] = field(default_factory=dict)  # what each `auto` came to
    data_level: dict[str, float] = field(default_factory=dict)

    @property
    def seeds(self) -> tuple[int, int]:
        """Its own and its pretraining's, which differ only where it took another run's."""
        return self.seed, self.origin.pretraining.seed if self.origin.pretraining else self.seed

    def curve(self, phase: str, metric: str) -> dict[int, float]:
        """By step. Fine-tuning's evaluations start with the last one of pretraining."""
        lines = [line for line in self.metrics if metric in line]
        points = {line["step"]: line[metric] for line in lines if line["phase"] == phase}
        if phase == "online" and metric.startswith("eval/") and points:
            before = [line[metric] for line in lines if line["phase"] == "offline"]
            return {0: before[-1]} | points if before else points
        return points


def find_runs(folders: Sequence[Path], skipped: list[str]) -> list[Run]:
    """The runs under `folders`. Adds to `skipped` a sentence on each that couldn't be read."""
    runs: list[Run] = []
    seen: set[Path] = set()
    for path in [path for folder in folders for path in _candidates(readable(folder), seen, skipped)]:
        try:
            # Else it is the output of `o2o study`, or of another program.
            if (path / "metrics.jsonl").exists() or b"format_version" in (path / "config.yaml").read_bytes():
                runs.append(_identify(RunFolder(path)))
                _read(runs[-1], RunFolder(path))
        except (O2OError, OSError) as error:
            cause = " ".join(str(error).replace(f"{path}{os.sep}", "its ").split()).removeprefix(f"{path} ")
            skipped.append(f"Left out {path}: {cause.rstrip('.')}.")
        except (KeyError, IndexError, TypeError, ValueError, AttributeError) as error:
            cause = f"they lack {error}" if isinstance(error, KeyError) else str(error)
            skipped.append(f"Left out {path}: its files are damaged ({cause}).")
    if all(run.status == "damaged" for run in runs):
        where = ", ".join(map(str, folders))
        raise O2OError(" ".join([f"Found no run of o2o train to report in {where}.", *skipped[:3]]))
    return runs


def _candidates(folder: Path, seen: set[Path], skipped: list[str]) -> Iterator[Path]:
    if not folder.is_dir():
        raise O2OError(f"{folder} {'is not a folder' if folder.exists() else 'does not exist'}.")
    if (place := Path(str(folder)).resolve()) in seen:
        return
    seen.add(place)
    try:
        names = {entry.name for entry in folder.iterdir()}
        if "config.yaml" in names or {"metrics.jsonl", "summary.json"} <= names:
            yield folder
        for name in sorted(names):
            if not name.startswith(".") and (folder / name).is_dir():
                yield from _candidates(folder / name, seen, skipped)
    except OSError as error:
        skipped.append(f"Left out {folder}: {error.strerror}.")


def _identify(folder: RunFolder) -> Run:
    config, origin = folder.settings(), folder.origin()
    task, method = _comparable(config, origin.pretraining)
    seed, init_from, dataset = int(config["seed"]), config["init_from"], str(config["task"]["dataset"])
    known = {"score_is": config["task"]["score"], "published": config["preset"].get("published")}
    return Run(folder.path, seed, init_from, task, method, origin, dataset, **known)


def _read(run: Run, folder: RunFolder) -> None:
    """Leaves the run as damaged unless all of it can be read."""
    summary = folder.summary()  # before the metrics, which are then complete if it exists
    metrics = folder.metrics()
    if summary is not None:
        run.fingerprint = str(summary["dataset"]["fingerprint"])
        run.problems = tuple(map(str, summary["dataset"].get("problems") or ()))
        run.versions = {str(name): str(version) for name, version in summary.get("versions", {}).items()}
        run.derived = {
            str(name): value if isinstance(value, str) else float(value)
            for name, value in summary.get("derived", {}).items()
        }
        run.data_level = {str(k): float(v) for k, v in summary["dataset"].get("level", {}).items()}
        run.result = _result(summary, metrics, int(run.method["online.steps"]))
        run.method |= {} if summary.get("evaluated_evenly", True) else {"eval.every": UNEVEN}
    run.metrics, run.score_is = metrics, run.score_is or _own_measure(metrics)
    run.status = "finished" if summary else "diverged" if folder.has_diverged() else "unfinished"


def _own_measure(metrics: list[dict[str, Any]]) -> str | None:
    """A task's own measure is the first of these that its evaluations hold."""
    logged = (
        name for name in ("final_success", "success", "return") for line in metrics if f"eval/{name}" in line
    )
    return next(logged, None)


def _comparable(config: dict[str, Any], pretraining: Pretraining | None) -> tuple[Settings, Settings]:
    """Of the task and of the method. Null counts as absent, unless it replaces a value for one phase."""
    values = flatten(as_trained(config, pretraining))
    values = {
        k: v
        for k, v in values.items()
        if not is_under(k, [*INCIDENTAL, "task.dataset", "task.score", "task.published_returns"])
    }
    values = {k: v for k, v in values.items() if not (is_under(k, ["task.change"]) and v in ([], 1))}
    values["task.single_goal"] = values["task.single_goal"] or None
    task, method = task_and_method({k: v for k, v in values.items() if v is not None or is_under(k, PHASES)})
    if missing := {"task.name", "algo.name", "offline.steps", "online.steps"} - (task | method).keys():
        raise KeyError(min(missing))
    if path := config["init_from"]:
        pattern = _any_seed(str(path), pretraining.seed if pretraining else config["seed"])
        method["init_from"] = RECORDED_SOURCE if pretraining and pretraining.agent else pattern
        if pretraining is None:
            del method["offline.steps"]  # before format 4, only the summary tells the other run's
    return task, method


def _any_seed(path: str, seed: int) -> str:
    """The path with a star for the seed: the number after `seed`, or else the last that equals it."""
    before = r".*seed\D?" if re.search(rf"seed\D?{seed}(?!\d)", path) else r".*(?<!\d)"
    pattern = re.sub(rf"^({before}){seed}(?!\d)", r"\1*", path)
    return f"./{pattern}" if pattern == RECORDED_SOURCE else pattern


def _result(summary: dict[str, Any], metrics: list[dict[str, Any]], steps: int) -> Result:
    def number(key: str) -> float:
        if not is_number(summary[key]):
            raise ValueError(f"{key} is {summary[key]!r}")
        return float(summary[key])

    first, last = first_and_last_evaluation(metrics, summary, steps)
    return Result(
        offline=number("offline_score") if summary["pretraining"] else None,
        final=number("final_score"),
        regret=regret(metrics, summary["score_is"]),
        offline_length=float(first["eval/length"]) if summary["pretraining"] else None,
        length=float(last["eval/length"]),
    )
