"""Short names that still tell every group apart."""

from collections import Counter
from collections.abc import Sequence

from o2o.report.groups import Group, Task, natural_order, partition
from o2o.report.settings import PROTOCOL, UNSET, Settings, describe, differing, source_of

ALGORITHM_ORDER = ("o2o", "calql", "cql", "iql", "disc_golf", "wsrl", "rlpd", "sac")


def name_groups(tasks: Sequence[Task]) -> list[str]:
    """Names and orders the groups. Returns what the names leave unsaid."""
    task_of = {group: task for task in tasks for group in task.groups}
    notes = []
    for family in partition(task_of, lambda group: (group.algorithm, group.fine_tunes)):
        varied = _varied(partition(family, task_of.__getitem__))
        usual = _usual_values(family, varied)
        if usual:
            notes.append(f"Unless named, {family[0].algorithm} has {describe(usual, ', ')}.")
        for group in family:
            group.varied = varied
            group.named = {
                key: value
                for key in varied
                if (value := group.settings.get(key, UNSET)) != usual.get(key) and not _is_implied(group, key)
            }
    for task in tasks:
        _name_sources(task.groups)
        task.groups.sort(key=_order)
        task.protocol = _usual_protocol(task.groups)
    _label(task_of)
    return notes


def methods(tasks: Sequence[Task]) -> list[str]:
    """In the order of the tables' rows."""
    groups = [group for task in sorted(tasks, key=lambda task: -len(task.groups)) for group in task.groups]
    return list(dict.fromkeys(group.method for group in sorted(groups, key=_algorithm_order)))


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
    varied.pop("init_from", None)
    ratios = {group.settings.get("replay.offline_ratio") for groups in by_task for group in groups}
    if "replay.mode" in varied and len(ratios - {None}) < 2:
        varied.pop("replay.offline_ratio", None)
    return list(varied)


def _is_implied(group: Group, key: str) -> bool:
    value = group.settings.get(key)
    if source := source_of(key):
        return value == group.settings.get(source)
    return value is None and key == "replay.offline_ratio"


def _name_sources(groups: Sequence[Group]) -> None:
    """`init_from` is mostly a way to save time, so it is named only where nothing else differs."""
    for twins in partition(groups, lambda g: (g.algorithm, g.fine_tunes, frozenset(g.named.items()))):
        for group in twins:
            if len(twins) > 1 and "init_from" in group.settings:
                group.named["init_from"] = group.settings["init_from"]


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


def _order(group: Group) -> tuple[object, ...]:
    values = [(key, natural_order(value)) for key, value in group.named.items()]
    return _algorithm_order(group), not group.fine_tunes, values


def _protocol(group: Group) -> Settings:
    """To pretrain or not is the algorithm's own choice, and shows in the table as a missing score."""
    protocol = {key: group.settings[key] for key in PROTOCOL if key in group.settings}
    return {key: value for key, value in protocol.items() if (key, value) != ("offline.steps", "0")}


def _usual_protocol(groups: Sequence[Group]) -> Settings:
    protocols = [_protocol(group) for group in [group for group in groups if group.fine_tunes] or groups]
    counts = {key: Counter(protocol[key] for protocol in protocols if key in protocol) for key in PROTOCOL}
    return {key: count.most_common(1)[0][0] for key, count in counts.items() if count}


def _label(task_of: dict[Group, Task]) -> None:
    some_fine_tune = any(group.fine_tunes for group in task_of)

    def name(group: Group, departures: Settings) -> str:
        remarks = ["offline only" * (some_fine_tune and not group.fine_tunes), describe(departures, ", ")]
        protocol = f"({', '.join(filter(None, remarks))})" if any(remarks) else ""
        return " ".join(filter(None, [group.algorithm, describe(group.named), protocol]))

    def departures(group: Group) -> Settings:
        usual = task_of[group].protocol
        said = [*group.named, *([] if group.fine_tunes else ["online.steps", "eval.every"])]
        return {k: v for k, v in _protocol(group).items() if v != usual.get(k) and k not in said}

    for across_tasks in partition(task_of, lambda group: (name(group, {}), group.fine_tunes)):
        by_task = {
            key: "/".join(dict.fromkeys(group.settings.get(key, UNSET) for group in across_tasks))
            for key in PROTOCOL
            if any(key in departures(group) for group in across_tasks)
        }
        for group in across_tasks:
            group.label = name(group, departures(group))
            group.method = name(group, by_task)
