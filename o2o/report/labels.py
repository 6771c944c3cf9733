"""Short names that tell every group apart, and say where it leaves its defaults."""

from collections.abc import Iterator, Sequence

from o2o.common.nested import flatten
from o2o.report.groups import Group, Task, joined, natural_order, partition
from o2o.report.protocols import choice, departures, set_protocols
from o2o.report.settings import CODE, PROTOCOL, Settings, describe, differing
from o2o.runs.origin import BORROWED_FROM
from o2o.settings.files import base_values

ALGORITHM_ORDER = ("o2o", "calql", "cql", "iql", "disc_golf", "wsrl", "rlpd", "sac", "fql", "rebrac", "bc")


def name_groups(tasks: Sequence[Task]) -> None:
    """Names and orders the groups."""
    task_of = {group: task for task in tasks for group in task.groups}
    shared = _shared(list(task_of))
    for group in task_of:
        group.shared = shared
        group.named = {k: v for k, v in group.overrides.items() if k not in PROTOCOL and k not in shared}
        if "0" in (group.overrides.get("offline.steps"), group.defaults.get("offline.steps")):
            group.named["offline.steps"] = group.overrides["offline.steps"]  # it changes whether it pretrains
    _add_to_names(list(task_of), [CODE])
    for family in partition(task_of, lambda group: (group.algorithm, group.fine_tunes)):
        varied = list({key: None for alike in partition(family, task_of.get) for key in _varied(alike)})
        for group in family:
            group.varied = varied
    for twins in partition(task_of, lambda group: _name(group, {})):
        if not all("init_from" in group.settings for group in twins):  # else it only saved time
            _add_to_names(twins, ["init_from"])
    set_protocols(tasks)
    for task in tasks:
        _tell_apart(task)
    _label(task_of)


def methods(tasks: Sequence[Task]) -> list[str]:
    """In the order of the tables' rows."""
    groups = [group for task in sorted(tasks, key=lambda task: -len(task.groups)) for group in task.groups]
    return list(
        dict.fromkeys(group.method for group in sorted(groups, key=lambda g: (g.place, _algorithm_order(g))))
    )


def _shared(groups: Sequence[Group]) -> Settings:
    """The overrides that tell no rows apart, less an algorithm's own, such as beta, which make it another."""
    general, families = {*flatten(base_values()), "replay.mode"}, partition(groups, lambda g: g.algorithm)
    return {
        key: value
        for key, value in (item for group in groups for item in group.overrides.items())
        if key in general and key not in PROTOCOL and all(group.value(key) == value for group in groups)
        if all(any(key in group.overrides for group in family) for family in families)
    }


def _varied(groups: Sequence[Group]) -> Iterator[str]:
    """The settings that were swept for one algorithm on one task, without those that follow the preset."""
    by_preset = partition(groups, lambda group: group.value("preset.name"))
    yield from ["preset.name"] * (len(by_preset) > 1)
    for alike in by_preset:
        chosen = {key for group in alike for key in group.overrides} - {BORROWED_FROM}
        keys = differing([group.settings for group in alike])
        yield from (key for key in keys if key in chosen and len({g.value(key) for g in alike}) > 1)


def _add_to_names(groups: Sequence[Group], keys: Sequence[str]) -> None:
    for group in groups:
        group.named |= {key: group.settings[key] for key in keys if key in group.settings}


def _tell_apart(task: Task) -> None:
    """Groups with the same overrides may differ still: in their source, or in the defaults of their day."""
    for _ in task.groups:  # again, since a longer name may be that of a third group
        by_name = partition(task.groups, lambda group: _name(group, departures(group, task)))
        if len(by_name) == len(task.groups):
            break
        for twins in by_name:
            _add_to_names(twins, differing([group.settings for group in twins]))

    def order(group: Group) -> tuple[object, ...]:
        parts = (group.named, departures(group, task))
        values = [[(key, natural_order(value)) for key, value in part.items()] for part in parts]
        return _algorithm_order(group), not group.fine_tunes, values

    task.groups.sort(key=order)


def _algorithm_order(group: Group) -> tuple[int, str]:
    return (*ALGORITHM_ORDER, group.algorithm).index(group.algorithm), group.algorithm


def _name(group: Group, protocol: Settings, mark_offline: bool = True) -> str:
    remarks = ["offline only" * (mark_offline and not group.fine_tunes), describe(protocol, ", ")]
    brackets = f"({', '.join(filter(None, remarks))})" if any(remarks) else ""
    return " ".join(filter(None, [group.algorithm, describe(group.named), brackets]))


def _label(task_of: dict[Group, Task]) -> None:
    """An algorithm's default budget splits nothing, though it be usual on one task and not on the next."""
    some_fine_tune = any(group.fine_tunes for group in task_of)
    departing = {group: departures(group, task) for group, task in task_of.items()}
    for alike in partition(
        task_of, lambda g: _name(g, {k: v for k, v in departing[g].items() if choice(g, k)})
    ):
        keys = [key for key in PROTOCOL if any(key in departing[group] for group in alike)]
        is_one_method = len(partition(alike, task_of.get)) == len(alike) and all(
            key not in group.overrides or key in departing[group] for group in alike for key in keys
        )
        for group in alike:
            group.label = _name(group, departing[group], some_fine_tune)
            group.method = _name(group, joined(alike, keys), some_fine_tune) if is_one_method else group.label
