"""Where the numbers come from: the data, the settings and the runs, with whatever should give pause."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from o2o.report.groups import Task, partition
from o2o.report.rows import MEASURES
from o2o.report.runs import RECORDED_SOURCE
from o2o.report.settings import CODE, PROTOCOL, as_typed, describe, differing, short_name
from o2o.report.versions import code_notes

SIMULATORS = ("mujoco", "gymnasium", "gymnasium-robotics")


def data_problems(tasks: Sequence[Task]) -> Iterator[str]:
    for task in tasks:
        problems = (problem for group in task.groups for run in group.runs for problem in run.problems)
        yield from (f"The data of {task.label}: {problem}" for problem in dict.fromkeys(problems))


def mixed_versions(tasks: Sequence[Task], libraries: Sequence[str] = SIMULATORS) -> Iterator[str]:
    for task in tasks:
        runs = [run for group in task.groups for run in group.runs]
        for library in libraries:
            versions = {run.versions[library] for run in runs if library in run.versions}
            if len(versions) > 1:
                yield f"The runs on {task.label} mix {library} {' and '.join(sorted(versions))}."


def borrowed_pretrainings(tasks: Sequence[Task]) -> Iterator[str]:
    """Names mostly leave `init_from` out."""
    pretrained = [group for task in tasks for group in task.groups if group.value("offline.steps") != "0"]
    borrowers = [group for group in pretrained if "init_from" in group.settings]
    names = "; ".join(dict.fromkeys(group.method for group in borrowers))
    if borrowers and borrowers == pretrained:
        yield "All pretraining was taken from other runs (init_from)."
    elif borrowers:
        yield f"Pretraining was taken from other runs (init_from) for {names}."
    if paths := sorted({group.value("init_from") for group in borrowers} - {RECORDED_SOURCE}):
        yield f"Older runs started from {', '.join(paths)}. Nothing more was recorded of those."


def own_code(tasks: Sequence[Task]) -> Iterator[str]:
    groups = [(group, task) for task in tasks for group in task.groups]
    if any(CODE in group.settings or f"task.env.{CODE}" in task.settings for group, task in groups):
        yield (
            f"{CODE}= tells apart versions of your own code, by the start of the digests that runs.csv and "
            "each run's summary.json list."
        )
    for group, task in groups:
        yield from code_notes(group.runs, f"{group.label} on {task.label}")


def unpublished(tasks: Sequence[Task]) -> Iterator[str]:
    places = dict.fromkeys(
        f"{group.label} on {task.label}"
        for task in tasks
        for group in task.groups
        if any(run.published is False for run in group.runs + group.unfinished)
    )
    if places:
        yield f"No paper ran these, though they have preset=paper: {'; '.join(places)}."


def gaits(tasks: Sequence[Task]) -> Iterator[str]:
    """A preset may bring one, and then no name shows it."""
    groups = [group for task in tasks for group in task.groups]
    steering = [group for group in groups if group.settings.get("algo.gait.steps", "0") != "0"]
    places = dict.fromkeys(
        f"{g.label} on {task.label}" for task in tasks for g in task.groups if g in steering
    )
    if steering:
        who = "Every policy steers" if steering == groups else f"{'; '.join(places)}: the policy steers"
        yield f"{who} a cloned gait, so its score is not that of an actor that drives the joints."


def derived_values(tasks: Sequence[Task]) -> Iterator[str]:
    """What each `auto` came to."""
    for task in tasks:
        labels: dict[str, list[str]] = {}
        for group in task.groups:
            for name in dict.fromkeys(name for run in group.runs for name in run.derived):
                values = sorted(run.derived[name] for run in group.runs if name in run.derived)
                ends = (
                    value if isinstance(value, str) else f"{value:.4g}" for value in (values[0], values[-1])
                )
                span = (" and " if isinstance(values[0], str) else " to ").join(dict.fromkeys(ends))
                labels.setdefault(f"{name}=auto came to {span}", []).append(group.label)
        yield from (f"On {task.label}, {fact} for {'; '.join(each)}." for fact, each in labels.items())


def differences_across_tasks(tasks: Sequence[Task]) -> list[str]:
    """Tasks have defaults and budgets of their own, which a line that spans tasks must admit."""
    by_budget, notes = partition(tasks, lambda task: frozenset(task.protocol.items())), []
    for alike in by_budget:
        where = f" on {'; '.join(task.label for task in alike)}" * (len(by_budget) > 1)
        notes.append(f"Unless named, runs have {describe(alike[0].protocol, ', ')}{where}.")
    by_method = partition((group for task in tasks for group in task.groups), lambda group: group.method)
    unlike = [key for groups in by_method for key in differing([group.settings for group in groups])]
    keys = dict.fromkeys(short_name(key) for key in unlike if key not in ("init_from", *PROTOCOL))
    return notes + [f"Defaults that differ from task to task: {', '.join(keys)}."] * bool(keys)


def differing_settings(task: Task) -> dict[str, list[str]]:
    """For each setting that differs between the task's groups, its value in each."""
    all_settings = [group.settings for group in task.groups]
    keys = [key for key in differing(all_settings) if key != "algo.name" and not key.endswith("._target_")]
    return {key: [settings.get(key, "") for settings in all_settings] for key in sorted(keys)}


def run_records(tasks: Sequence[Task]) -> list[dict[str, Any]]:
    return [
        {
            "task": task.label,
            "method": group.label,
            "seed": run.seed,
            "finished": run.result is not None,
            "status": run.status,
            **(asdict(run.result) if run.result else dict.fromkeys(MEASURES)),
            "fingerprint": run.fingerprint if run.result else None,
            "folder": str(run.path),
            "overrides": as_typed(group.overrides),
            "init_from": run.init_from,
            **{
                f"code.{part}": each.digest
                for part, each in run.origin.code.items()
                if each.sources or (each.spec and f"task.env.{CODE}" in task.settings)
            },
            **{f"derived.{name}": value for name, value in run.derived.items()},
        }
        for task in tasks
        for group in task.groups
        for run in group.runs + group.unfinished
    ]
