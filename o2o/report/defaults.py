"""Which of a group's settings the user chose. The caller knows the defaults, since they need Hydra."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from o2o.report.groups import Task
from o2o.report.settings import OFFLINE_AGENT, PRETRAINING, UNSET, Settings, is_under, source_of

STAND_IN = "calql"


@dataclass(frozen=True, kw_only=True)
class Defaults:
    task: Settings | None  # None for a task file of the user's own
    dataset: str | None
    method: Settings
    follows: dict[str, str]  # for each setting that copies another, that one's key
    general: frozenset[str]  # the settings that every algorithm has
    is_stand_in: bool  # the algorithm is the user's own, and these are those of STAND_IN


DefaultsOf = Callable[[Settings, str, str], Defaults]  # from the task's settings, algorithm and preset


def find_overrides(tasks: Sequence[Task], defaults_of: DefaultsOf) -> None:
    """Sets what each task and group has in place of its defaults."""
    for task in tasks:
        for group in task.groups:
            preset = group.settings.get("preset.name", UNSET)
            defaults = defaults_of(task.settings, group.algorithm, preset)
            group.defaults, group.has_known_defaults = defaults.method, not defaults.is_stand_in
            group.overrides = _overrides(group.settings, defaults)
            if borrowed := group.settings.get(PRETRAINING):
                theirs = _overrides(group.settings, defaults_of(task.settings, borrowed, preset))
                group.overrides = {
                    **{key: value for key, value in group.overrides.items() if not _is_offline(key)},
                    **{key: value for key, value in theirs.items() if _is_offline(key)},
                }
            group.particular = {
                key for key in group.overrides if key.startswith("algo.") and key not in defaults.general
            }
            if defaults.task is not None:
                task.overrides = _task_overrides(task, defaults.task, defaults.dataset)


def _is_offline(key: str) -> bool:
    return is_under(key, [OFFLINE_AGENT])


def _task_overrides(task: Task, defaults: Settings, dataset: str | None) -> Settings:
    keys = [key for key in task.settings | defaults if task.settings.get(key) != defaults.get(key)]
    other_data = {"task.dataset": task.dataset} if dataset not in (None, task.dataset) else {}
    return other_data | {key: task.settings.get(key, UNSET) for key in keys}


def _overrides(settings: Settings, defaults: Defaults) -> Settings:
    """Without the settings that only follow from another."""

    def is_chosen(key: str) -> bool:
        value, source = settings.get(key), defaults.follows.get(key)
        if key in ("algo.name", "preset.name", "init_from"):
            return False
        if value is None and key in ("replay.offline_ratio", "offline.steps"):
            return False  # another replay has no ratio, and borrowed steps are known only at the end
        if source == "offline.steps" and "init_from" in settings:
            return False
        if source is None and key not in defaults.method:
            source = source_of(key)
        if source is None or (source not in settings and PRETRAINING in settings and _is_offline(key)):
            return value != defaults.method.get(key)
        return value != settings.get(source)

    return {key: settings.get(key, UNSET) for key in settings | defaults.method if is_chosen(key)}
