"""Short names for tasks and their variants."""

from collections.abc import Iterator, Sequence
from pathlib import PurePath

from o2o.report.groups import Task, partition
from o2o.report.settings import Settings, describe, differing, is_under

LONGEST_VALUE = 16  # characters; a longer list of cells is only counted
# A reader must hear of these even where all the runs share them.
CHANGES = ("task.change", "task.collect.cells", "task.max_episode_steps")


def name_tasks(tasks: Sequence[Task]) -> list[str]:
    """Gives each task a label of its own. Returns what the labels leave unsaid."""
    notes = []
    for variants in partition(tasks, _plain_name):
        for task in variants:
            task.label = ", ".join([_plain_name(task), *_variant_words(_given(task))])
        for alike in partition(variants, lambda task: task.label):
            _tell_apart(alike)
        varied = differing([task.settings for task in variants])
        for task in variants:
            unsaid = {
                key: _counted(value)
                for key, value in (_given(task) | _overrides(task)).items()
                if (key in varied or key in task.overrides or is_under(key, CHANGES))
                and key != "task.change.actuators"
                and (key, value) != ("task.env_id", _plain_name(task))
                and describe({key: _counted(value)}) not in task.label
            }
            notes += [f"{task.label}: {describe(unsaid, ', ')}."] if unsaid else []
    return notes


def _plain_name(task: Task) -> str:
    name = task.settings["task.name"]
    return task.settings.get("task.env_id", PurePath(task.dataset).name) if name == "custom" else name


def _given(task: Task) -> Settings:
    """Without the changes that change nothing."""
    return {k: v for k, v in task.settings.items() if not (is_under(k, ["task.change"]) and v in ("[]", "1"))}


def _overrides(task: Task) -> Settings:
    """A dataset goes by its name, since its location means nothing to a reader."""
    return {k: PurePath(v).name if k == "task.dataset" else v for k, v in task.overrides.items()}


def _variant_words(given: Settings) -> Iterator[str]:
    if "task.collect.cells" in given:
        yield "limited coverage"
    if given.keys() & {"task.change.open", "task.change.close"}:
        yield "changed walls"
    if factor := given.get("task.change.actuators"):
        yield f"actuators ×{factor}"


def _counted(value: str) -> str:
    return (
        f"[{value.count('[') - 1} cells]" if value.startswith("[[") and len(value) > LONGEST_VALUE else value
    )


def _tell_apart(tasks: Sequence[Task]) -> None:
    """By their settings, or else by their data, or else by number."""
    keys = differing([task.settings for task in tasks])
    for task in tasks:
        named = {key: _counted(value) for key, value in _given(task).items() if key in keys}
        task.label += f", {describe(named)}" * bool(named)
    for alike in partition(tasks, lambda task: task.label):
        names = [PurePath(task.dataset).name for task in alike]
        digests = [task.fingerprint or task.dataset for task in alike]
        by_data = next((each for each in (names, digests) if len(set(each)) == len(alike)), None)
        for index, task in enumerate(alike if len(alike) > 1 else []):
            task.label += f", data={by_data[index]}" if by_data else f" #{index + 1}"
