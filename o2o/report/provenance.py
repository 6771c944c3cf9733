"""Where the numbers come from: the data, the settings and the runs, with whatever should give pause."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from o2o.report.groups import Task
from o2o.report.labels import leaves_task_plain
from o2o.report.rows import MEASURES
from o2o.report.settings import Settings, describe, differing, is_under, source_of

VERSIONS_THAT_MATTER = ("o2o", "mujoco", "gymnasium", "gymnasium-robotics")


def unnamed_changes(tasks: Sequence[Task]) -> Iterator[str]:
    """A task's name doesn't tell of a change that all the runs share."""
    for task in tasks:
        changes = {
            key: value
            for key, value in task.settings.items()
            if is_under(key, ["task.change", "task.collect.cells", "task.max_episode_steps"])
            and not leaves_task_plain(key, value)
            and describe({key: value}) not in task.label
        }
        if cells := changes.get("task.collect.cells"):
            changes["task.collect.cells"] = f"{cells.count('[') - 1} cells"
        if changes:
            yield f"{task.label} has {describe(changes, ', ')}."


def cautions(tasks: Sequence[Task]) -> Iterator[str]:
    for task in tasks:
        runs = [run for group in task.groups for run in group.runs]
        for problem in dict.fromkeys(problem for run in runs for problem in run.problems):
            yield f"The data of {task.label}: {problem}"
        for library in VERSIONS_THAT_MATTER:
            versions = {run.versions[library] for run in runs if run.versions and library in run.versions}
            if len(versions) > 1:
                yield f"The runs on {task.label} mix {library} {' and '.join(sorted(versions))}."


def differing_settings(task: Task) -> dict[str, list[str]]:
    """For each setting that differs between the task's groups, its value in each."""

    def without_copies(settings: Settings) -> Settings:
        return {key: value for key, value in settings.items() if value != settings.get(source_of(key) or "")}

    all_settings = [without_copies(group.settings) for group in task.groups]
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
