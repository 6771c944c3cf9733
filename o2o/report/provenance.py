"""Where the numbers come from: the data, the settings and the runs, with whatever should give pause."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from o2o.report.groups import Task, partition, source_pattern
from o2o.report.rows import MEASURES
from o2o.report.settings import Settings, differing, short_name, source_of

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
            if any(run.source is None for run in group.runs):
                sources = sorted({source_pattern(run) for run in group.runs})
                if len(sources) > 1:
                    yield (
                        f"The seeds of {group.label} on {task.label} start from {', '.join(sources)}. "
                        "Without those folders, nothing shows that they were pretrained alike."
                    )


def _without_copies(settings: Settings) -> Settings:
    return {key: value for key, value in settings.items() if value != settings.get(source_of(key) or "")}


def differences_across_tasks(tasks: Sequence[Task]) -> list[str]:
    """A method may be tuned for each task, which a line that spans tasks must admit."""
    keys = {
        short_name(key): None
        for groups in partition(
            (group for task in tasks for group in task.groups), lambda group: group.method
        )
        for key in differing([_without_copies(group.settings) for group in groups])
        if key != "init_from"
    }
    return [f"Settings that differ from task to task: {', '.join(keys)}."] if keys else []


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
        }
        for task in tasks
        for group in task.groups
        for run in group.runs + group.unfinished
    ]
