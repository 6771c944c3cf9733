"""The preset, steps and evaluation that head a task's table, and how a group departs from them."""

from collections import Counter
from collections.abc import Sequence

from o2o.report.groups import Group, Task
from o2o.report.settings import PROTOCOL, Settings

DEFAULT = object()


def protocol_of(group: Group) -> Settings:
    """To pretrain or not is the algorithm's own choice, and its name says where the user chose otherwise."""
    protocol = {key: group.settings[key] for key in PROTOCOL if key in group.settings}
    return {key: value for key, value in protocol.items() if (key, value) != ("offline.steps", "0")}


def set_protocols(tasks: Sequence[Task]) -> None:
    """That of most groups. A choice that was made on every task comes first, so that like meets like."""
    voters = {task: [group for group in task.groups if group.fine_tunes] or task.groups for task in tasks}
    for key in PROTOCOL:
        having = {task: [g for g in groups if key in protocol_of(g)] for task, groups in voters.items()}
        having = {task: groups for task, groups in having.items() if groups}
        counts = [Counter(c for group in groups for c in _choices(group, key)) for groups in having.values()]
        everywhere = [choice for choice in sum(counts, Counter()) if all(choice in each for each in counts)]
        best = max(everywhere, key=lambda c: (sum(each[c] for each in counts), c is DEFAULT), default=None)
        for task, groups in having.items():
            chosen = [group for group in groups if best in _choices(group, key)] or groups
            task.protocol[key] = Counter(group.settings[key] for group in chosen).most_common(1)[0][0]
            if key == "preset.name":
                voters[task] = [group for group in groups if group.settings[key] == task.protocol[key]]


def _choices(group: Group, key: str) -> list[object]:
    is_default = key not in group.overrides and key != "preset.name"
    return [group.settings[key], *[DEFAULT] * is_default]


def departures(group: Group, task: Task) -> Settings:
    """Those that the rest of its name doesn't give."""
    said = list(group.named)
    if not group.fine_tunes:
        said += ["online.steps"] + ["eval.every"] * ("eval.every" not in group.varied)
    return {k: v for k, v in protocol_of(group).items() if v != task.protocol.get(k) and k not in said}
