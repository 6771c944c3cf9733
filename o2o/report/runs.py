"""Reads what a report needs of each run."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from o2o.common.nested import flatten, is_under
from o2o.errors import O2OError
from o2o.report.recorded import RecordedRun
from o2o.report.search import DAMAGE, describe_damage, holds_run, walk
from o2o.report.settings import PHASES, Settings, task_and_method
from o2o.runs.folder import RunFolder
from o2o.runs.metrics import first_and_last_evaluation, is_number, regret
from o2o.runs.origin import INCIDENTAL, Origin, Pretraining, as_trained

RECORDED_SOURCE = "*"  # in place of an `init_from` path, where the settings say how that run pretrained
UNEVEN = "mixed"  # in place of `eval.every`, where a resume changed it
OF_RECORDED = ("rounds", "task.held_out")  # settings that no scored run reads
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
    damage: str = ""  # a sentence on it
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
    step_limit: int | None = None  # of an episode, where the summary gives it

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


def find_runs(folders: Sequence[Path], skipped: list[str]) -> tuple[list[Run], list[RecordedRun]]:
    """The runs under `folders`. Adds to `skipped` a sentence on each that belongs to no row."""
    runs: list[Run] = []
    recorded: list[RecordedRun] = []
    for path, names in walk(folders, skipped):
        run = None
        try:
            if not holds_run(path, names):
                continue
            config = (folder := RunFolder(path)).settings()
            if apart := RecordedRun.in_folder(folder, config):
                recorded.append(apart)
            else:
                runs.append(run := _identify(folder, config))
                _read(run, folder)
        except DAMAGE as error:
            sentence = f"Left out {path}: {describe_damage(error, path)}."
            if run is None:
                skipped.append(sentence)
            else:
                run.damage = sentence
    if not recorded and all(run.status == "damaged" for run in runs):
        where, causes = ", ".join(map(str, folders)), [*skipped, *(run.damage for run in runs)]
        raise O2OError(" ".join([f"Found no run of o2o train to report in {where}.", *causes[:3]]))
    return runs, recorded


def _identify(folder: RunFolder, config: dict[str, Any]) -> Run:
    origin = folder.origin()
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
        run.step_limit = int(summary.get("max_episode_steps") or 0) or None
        run.result = _result(summary, metrics, int(run.method["online.steps"]))
        run.method |= {} if summary.get("evaluated_evenly", True) else {"eval.every": UNEVEN}
    run.metrics, run.score_is = metrics, run.score_is or own_measure(metrics)
    run.status = "finished" if summary else "diverged" if folder.has_diverged() else "unfinished"


def own_measure(metrics: list[dict[str, Any]]) -> str | None:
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
        if not is_under(
            k, [*INCIDENTAL, "task.dataset", "task.score", "task.published_returns", *OF_RECORDED]
        )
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
