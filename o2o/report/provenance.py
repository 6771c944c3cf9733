"""Where the numbers come from: the data, the settings and the runs, with whatever should give pause."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from o2o.report.groups import Group, Task, partition, source_pattern
from o2o.report.rows import MEASURES
from o2o.report.settings import PROTOCOL, Settings, as_typed, describe, differing, short_name, source_of

VERSIONS_THAT_MATTER = ("o2o", "mujoco", "gymnasium", "gymnasium-robotics")


def cautions(tasks: Sequence[Task]) -> Iterator[str]:
    for task in tasks:
        runs = [run for group in task.groups for run in group.runs]
        for problem in dict.fromkeys(problem for run in runs for problem in run.problems):
            yield f"The data of {task.label}: {problem}"
        for library in VERSIONS_THAT_MATTER:
            versions = {run.versions[library] for run in runs if run.versions and library in run.versions}
            if len(versions) > 1:
                yield f"The runs on {task.label} mix {library} {' and '.join(sorted(versions))}."
        for group in task.groups:
            if not all(run.has_source for run in group.runs):
                sources = sorted({source_pattern(run) for run in group.runs})
                if len(sources) > 1:
                    yield (
                        f"The seeds of {group.label} on {task.label} start from {', '.join(sources)}. "
                        "Without those folders, nothing shows that they were pretrained alike."
                    )


def borrowed_pretrainings(tasks: Sequence[Task]) -> list[str]:
    """Names mostly leave `init_from` out."""
    groups = [group for task in tasks for group in task.groups]
    pretrained = [group for group in groups if group.settings.get("offline.steps") != "0"]
    borrowers = [group for group in pretrained if "init_from" in group.settings]
    unseen = [g for g in borrowers if not all(run.has_source for run in g.runs + g.unfinished)]

    def listed(some: Sequence[Group]) -> str:
        return "; ".join(dict.fromkeys(group.method for group in some))

    if not borrowers:
        return []
    note = f"Pretraining was taken from other runs (init_from) for {listed(borrowers)}."
    if borrowers == pretrained:
        note = "All pretraining was taken from other runs (init_from)."
    if unseen:
        whose = "Their folders" if unseen == borrowers else f"For {listed(unseen)}, their folders"
        note += f" {whose} were not found, so the names don't tell how it was done."
    return [note]


def derived_values(tasks: Sequence[Task]) -> Iterator[str]:
    """What each `auto` came to."""
    for task in tasks:
        labels: dict[tuple[str, str], list[str]] = {}
        for group in task.groups:
            for name in dict.fromkeys(name for run in group.runs for name in run.derived):
                values = sorted(run.derived[name] for run in group.runs if name in run.derived)
                span = " to ".join(dict.fromkeys(f"{value:.4g}" for value in (values[0], values[-1])))
                labels.setdefault((name, span), []).append(group.label)
        for (name, span), each in labels.items():
            yield f"On {task.label}, {name}=auto came to {span} for {'; '.join(each)}."


def _without_copies(settings: Settings) -> Settings:
    return {key: value for key, value in settings.items() if value != settings.get(source_of(key) or "")}


def differences_across_tasks(tasks: Sequence[Task]) -> list[str]:
    """Tasks have defaults and budgets of their own, which a line that spans tasks must admit."""
    budgets = [
        describe(alike[0].protocol, ", ") + f" on {'; '.join(task.label for task in alike)}"
        for alike in partition(tasks, lambda task: frozenset(task.protocol.items()))
    ]
    if len(budgets) == 1:
        budgets = [describe(tasks[0].protocol, ", ")]
    keys = {
        short_name(key): None
        for groups in partition(
            (group for task in tasks for group in task.groups), lambda group: group.method
        )
        for key in differing([_without_copies(group.settings) for group in groups])
        if key not in ("init_from", *PROTOCOL)
    }
    notes = [f"Unless named, runs have {budget}." for budget in budgets]
    return notes + [f"Defaults that differ from task to task: {', '.join(keys)}."] * bool(keys)


def differing_settings(task: Task) -> dict[str, list[str]]:
    """For each setting that differs between the task's groups, its value in each."""
    all_settings = [_without_copies(group.settings) for group in task.groups]
    keys = [key for key in differing(all_settings) if key != "algo.name" and not key.endswith("._target_")]
    return {key: [settings.get(key, "") for settings in all_settings] for key in sorted(keys)}


def run_records(tasks: Sequence[Task]) -> list[dict[str, Any]]:
    return [
        {
            "task": task.label,
            "method": group.label,
            "seed": run.seed,
            "finished": run.result is not None,
            **(asdict(run.result) if run.result else dict.fromkeys(MEASURES)),
            "fingerprint": run.fingerprint if run.result else None,
            "folder": str(run.path),
            "overrides": as_typed(group.overrides),
            "init_from": run.init_from,
            **{f"derived.{name}": value for name, value in run.derived.items()},
        }
        for task in tasks
        for group in task.groups
        for run in group.runs + group.unfinished
    ]
