"""The preset, steps and evaluation that head a task's table, and how a group departs from them."""

from collections.abc import Sequence

from o2o.report.groups import Group, Task, natural_order, partition
from o2o.report.settings import PROTOCOL, Settings


def set_protocols(tasks: Sequence[Task]) -> None:
    """That of most groups. A choice that was made on every task comes first, so that like meets like."""
    for key in PROTOCOL:
        everywhere = set.intersection(*({choice(group, key) for group in task.groups} for task in tasks))
        for task in tasks:
            groups = [group for group in task.groups if group.fine_tunes] or task.groups
            groups = [group for group in groups if key in group.protocol]
            groups = [g for g in groups if "preset.name" not in departures(g, task)] or groups
            groups = [group for group in groups if choice(group, key) in everywhere] or groups
            if groups:
                task.protocol[key] = _commonest(groups, key)


def _commonest(groups: Sequence[Group], key: str) -> str:
    """By groups, then by runs. At a tie a default wins, or else the least, since runs get extended."""

    def rank(alike: Sequence[Group]) -> tuple[object, ...]:
        runs = sum(len(group.runs + group.unfinished) for group in alike)
        is_override = all(key in group.overrides for group in alike)
        return -len(alike), -runs, is_override, is_override and natural_order(alike[0].protocol[key])

    return min(partition(groups, lambda group: group.protocol[key]), key=rank)[0].protocol[key]


def choice(group: Group, key: str) -> str | None:
    """None for a default, whose value may differ by task."""
    return group.value(key) if key in group.overrides or key == "preset.name" else None


def departures(group: Group, task: Task) -> Settings:
    """Those that the rest of its name doesn't give."""
    said = list(group.named)
    if not group.fine_tunes:
        said += ["online.steps"] + ["eval.every"] * ("eval.every" not in group.varied)
    return {k: v for k, v in group.protocol.items() if v != task.protocol.get(k) and k not in said}
