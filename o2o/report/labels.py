"""Short names that still tell every task and every group apart."""

from collections import Counter
from collections.abc import Sequence
from pathlib import PurePath

from o2o.report.groups import Group, Task, natural_order, partition
from o2o.report.settings import PROTOCOL, UNSET, Settings, describe, differing, source_of

ALGORITHM_ORDER = ("o2o", "calql", "cql", "iql", "disc_golf", "wsrl", "rlpd", "sac")


def name_all(tasks: Sequence[Task]) -> list[str]:
    """Names tasks and groups, and orders the groups. Returns what the names leave unsaid."""
    for same_name in partition(tasks, _task_name):
        _name_tasks(same_name)
    task_of = {group: task for task in tasks for group in task.groups}
    named: dict[Group, Settings] = {}
    notes = []
    for family in partition(task_of, lambda group: (group.algorithm, group.fine_tunes)):
        varied = _varied(partition(family, task_of.__getitem__))
        usual = _usual_values(family, varied)
        if usual:
            notes.append(f"Unless named, {family[0].algorithm} has {describe(usual, ', ')}.")
        for group in family:
            group.varied = varied
            named[group] = {
                key: value
                for key in varied
                if (value := group.settings.get(key, UNSET)) != usual.get(key) and not _is_implied(group, key)
            }
    for task in tasks:
        task.groups.sort(key=lambda group: _order(group, named[group]))
        task.protocol = _usual_protocol(task.groups)
    _name_groups(task_of, named)
    return notes


def methods(tasks: Sequence[Task]) -> list[str]:
    """In the order of the tables' rows."""
    groups = [group for task in sorted(tasks, key=lambda task: -len(task.groups)) for group in task.groups]
    return list(dict.fromkeys(group.method for group in sorted(groups, key=_algorithm_order)))


def _task_name(task: Task) -> str:
    name = task.settings["task.name"]
    return task.settings.get("task.env_id", PurePath(task.dataset).name) if name == "custom" else name


def _name_tasks(tasks: Sequence[Task]) -> None:
    keys = differing([task.settings for task in tasks])
    for task in tasks:
        values = {key: task.settings[key] for key in keys if key in task.settings}
        named = {key: value for key, value in values.items() if not leaves_task_plain(key, value)}
        task.label = f"{_task_name(task)} {describe(named)}".strip()
    for alike in partition(tasks, lambda task: task.label):
        names = [PurePath(task.dataset).name for task in alike]
        for task, name in zip(alike, names, strict=True):
            if len(alike) > 1:
                task.label += f" data={name if names.count(name) == 1 else task.fingerprint or task.dataset}"


def leaves_task_plain(key: str, value: str) -> bool:
    return key.startswith("task.change.") and value in ("[]", "1")


def _varied(by_task: list[list[Group]]) -> list[str]:
    """The settings that differ between one algorithm's groups on one task, without those that follow."""
    varied: dict[str, None] = {}
    for groups in by_task:
        by_preset = partition(groups, lambda group: group.settings.get("preset.name"))
        varied |= {"preset.name": None} if len(by_preset) > 1 else {}
        for alike in by_preset:
            all_settings = [group.settings for group in alike]
            keys = differing(all_settings)
            values = {key: [settings.get(key) for settings in all_settings] for key in keys}
            typed = [values[key] for key in keys if not source_of(key)]
            varied |= dict.fromkeys(key for key in keys if not (source_of(key) and values[key] in typed))
    ratios = {group.settings.get("replay.offline_ratio") for groups in by_task for group in groups}
    if "replay.mode" in varied and len(ratios - {None}) < 2:
        varied.pop("replay.offline_ratio", None)
    return list(varied)


def _is_implied(group: Group, key: str) -> bool:
    value = group.settings.get(key)
    if source := source_of(key):
        return value == group.settings.get(source)
    return value is None and key in ("replay.offline_ratio", "init_from")


def _usual_values(family: Sequence[Group], varied: Sequence[str]) -> Settings:
    """Where settings are ablated one at a time, the value that most variants keep needn't be named."""
    variants = {tuple(group.settings.get(key, UNSET) for key in varied) for group in family}
    usual = {}
    for index, key in enumerate(varied):
        (value, most), (_, next_most) = Counter(variant[index] for variant in variants).most_common(2)
        if most > next_most and not source_of(key) and value != UNSET:
            usual[key] = value
    return usual


def _algorithm_order(group: Group) -> tuple[int, str]:
    known = group.algorithm in ALGORITHM_ORDER
    return ALGORITHM_ORDER.index(group.algorithm) if known else len(ALGORITHM_ORDER), group.algorithm


def _order(group: Group, named: Settings) -> tuple[object, ...]:
    values = [(key, natural_order(value)) for key, value in named.items()]
    return _algorithm_order(group), not group.fine_tunes, values


def _protocol(group: Group) -> Settings:
    """To pretrain or not is the algorithm's own choice, and shows in the table as a missing score."""
    protocol = {key: group.settings[key] for key in PROTOCOL if key in group.settings}
    return {key: value for key, value in protocol.items() if (key, value) != ("offline.steps", "0")}


def _usual_protocol(groups: Sequence[Group]) -> Settings:
    protocols = [_protocol(group) for group in [group for group in groups if group.fine_tunes] or groups]
    counts = {key: Counter(protocol[key] for protocol in protocols if key in protocol) for key in PROTOCOL}
    return {key: count.most_common(1)[0][0] for key, count in counts.items() if count}


def _name_groups(task_of: dict[Group, Task], named: dict[Group, Settings]) -> None:
    def name(group: Group, departures: Settings) -> str:
        protocol = f"({describe(departures, ', ')})" if departures else ""
        return " ".join(filter(None, [group.algorithm, describe(named[group]), protocol]))

    def departures(group: Group) -> Settings:
        usual = task_of[group].protocol
        return {k: v for k, v in _protocol(group).items() if v != usual.get(k) and k not in named[group]}

    for across_tasks in partition(task_of, lambda group: (name(group, {}), group.fine_tunes)):
        by_task = {
            key: "/".join(dict.fromkeys(group.settings.get(key, UNSET) for group in across_tasks))
            for key in PROTOCOL
            if any(key in departures(group) for group in across_tasks)
        }
        for group in across_tasks:
            group.label = name(group, departures(group))
            group.method = name(group, by_task)
