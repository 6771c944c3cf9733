"""Short names for tasks and their variants."""

from collections.abc import Iterator, Sequence
from pathlib import PurePath

from o2o.d4rl.catalogue import TASKS as D4RL_TASKS
from o2o.report.groups import Task, partition
from o2o.report.settings import Settings, describe, differing
from o2o.settings.files import is_shipped

LONGEST_VALUE = 16  # characters; a longer list of cells is only counted
VARIANTS = {
    "task.single_goal": "single goal",
    "task.collect.cells": "limited coverage",
    "task.change.open": "changed walls",
    "task.change.close": "changed walls",
    "task.change.actuators": "actuators ×{}",
}
SAID_IN_FULL = ("task.single_goal", "task.change.actuators")


def name_tasks(tasks: Sequence[Task]) -> None:
    """Gives each task a label of its own."""
    for variants in partition(tasks, _plain_name):
        for task in variants:
            words = (
                word.format(task.settings[key]) for key, word in VARIANTS.items() if key in task.settings
            )
            kwargs = describe({k: v for k, v in task.settings.items() if k.startswith("task.env_kwargs.")})
            task.label = ", ".join(filter(None, [_plain_name(task), *dict.fromkeys(words), kwargs]))
        for alike in partition(variants, lambda task: task.label):
            _tell_apart(alike)
        varied = differing([task.settings for task in variants])
        for task in variants:
            task.unsaid = {
                key: value
                for key, value in _brief(task.settings | task.overrides).items()
                if key in (*varied, *task.overrides, *VARIANTS) and key not in SAID_IN_FULL
                if value != _plain_name(task) and describe({key: value}) not in task.label
                if not _plain_name(task).endswith(f" on {value}")
            }


def unsaid_of_tasks(tasks: Sequence[Task]) -> Iterator[str]:
    for alike in partition(tasks, lambda task: describe(task.unsaid)):
        if unsaid := describe(alike[0].unsaid, ", "):
            is_everywhere = len(alike) == len(tasks) > 1
            yield f"{'Every task' if is_everywhere else '; '.join(task.label for task in alike)}: {unsaid}."


def not_the_benchmark(tasks: Sequence[Task]) -> Iterator[str]:
    if names := dict.fromkeys(_plain_name(task) for task in tasks if _replaces_official_file(task)):
        yield f"Not on D4RL's official file, so not comparable with published scores: {'; '.join(names)}."


def _replaces_official_file(task: Task) -> bool:
    name = task.settings["task.name"]
    return name in D4RL_TASKS and PurePath(task.dataset).name not in (name, D4RL_TASKS[name].file_name)


def _plain_name(task: Task) -> str:
    """A family's member goes by its dataset: a Minari id without its source, or a file's name."""
    name, data = task.settings["task.name"], PurePath(task.dataset)
    if name == "custom":
        return task.settings.get("task.env_id", data.name)
    if _replaces_official_file(task):
        return f"{name} on {data.name}"
    if "task.goal" in task.settings or not is_shipped("task", name):
        return name
    return data.name if data.suffix else "/".join(data.parts[-2:])


def _brief(settings: Settings) -> Settings:
    """Many cells go by their number, and a dataset by its name, since its location tells a reader nothing."""
    long = {k: v for k, v in settings.items() if v.startswith("[[") and len(v) > LONGEST_VALUE}
    names = {key: PurePath(value).name for key, value in settings.items() if key == "task.dataset"}
    return settings | names | {key: f"[{value.count('[') - 1} cells]" for key, value in long.items()}


def _tell_apart(tasks: Sequence[Task]) -> None:
    """By their settings, or else by their data, or else by number."""
    keys = differing([task.settings for task in tasks])
    for task in tasks:
        named = {key: value for key, value in _brief(task.settings).items() if key in keys}
        named = {key: value for key, value in named.items() if describe({key: value}) not in task.label}
        task.label += f", {describe(named)}" * bool(named)
    for alike in partition(tasks, lambda task: task.label):
        names = [PurePath(task.dataset).name for task in alike]
        digests = [task.fingerprint or task.dataset for task in alike]
        by_data = next((each for each in (names, digests) if len(set(each)) == len(alike)), None)
        for index, task in enumerate(alike if len(alike) > 1 else []):
            task.label += f", data={by_data[index]}" if by_data else f" #{index + 1}"
