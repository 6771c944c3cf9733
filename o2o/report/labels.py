"""Short names that tell every group apart, and say where it leaves its defaults."""

from collections.abc import Iterable, Iterator, Sequence

from o2o.report.defaults import STAND_IN
from o2o.report.groups import Group, Task, natural_order, partition
from o2o.report.protocols import departures, protocol_of, set_protocols
from o2o.report.settings import PRETRAINING, PROTOCOL, UNSET, Settings, describe, differing, source_of

ALGORITHM_ORDER = ("o2o", "calql", "cql", "iql", "disc_golf", "wsrl", "rlpd", "sac")


def name_groups(tasks: Sequence[Task]) -> list[str]:
    """Names and orders the groups. Returns what the names leave unsaid."""
    task_of = {group: task for task in tasks for group in task.groups}
    for group in task_of:
        group.named = {k: v for k, v in group.overrides.items() if k not in PROTOCOL}
    notes = list(_take_out_shared(list(task_of)))
    for group in task_of:
        if _changes_whether_it_pretrains(group):
            group.named["offline.steps"] = group.settings["offline.steps"]
    for family in partition(task_of, lambda group: (group.algorithm, group.fine_tunes)):
        varied = _varied(partition(family, task_of.__getitem__))
        notes += _unless_named(family, varied)
        for group in family:
            group.varied = varied
    _name_sources(task_of)
    for task in tasks:
        _tell_apart(task.groups)
        task.groups.sort(key=_order)
    set_protocols(tasks)
    for task in tasks:
        task.groups.sort(key=lambda group: (_order(group)[:-1], bool(departures(group, task))))
    _label(task_of)
    return list(dict.fromkeys(notes))


def methods(tasks: Sequence[Task]) -> list[str]:
    """In the order of the tables' rows."""
    groups = [group for task in sorted(tasks, key=lambda task: -len(task.groups)) for group in task.groups]
    return list(dict.fromkeys(group.method for group in sorted(groups, key=_algorithm_order)))


def _take_out_shared(groups: Sequence[Group]) -> Iterator[str]:
    """What tells no rows apart goes in a note, unless it makes the algorithm another, as beta does."""

    def take_out(members: Sequence[Group], kept: Iterable[str]) -> Settings:
        unshared = {PRETRAINING, *kept, *differing([group.settings for group in members])}
        shared = {k: v for group in members for k, v in group.named.items() if k not in unshared}
        for family in partition(members, lambda group: group.algorithm):  # else it makes one like another
            shared = {k: v for k, v in shared.items() if any(k in group.named for group in family)}
        for group in members:
            group.named = {k: v for k, v in group.named.items() if k not in shared}
        return shared

    if shared := take_out(groups, (key for group in groups for key in group.particular)):
        yield f"Every run has {describe(shared, ', ')}."
    for family in partition((g for g in groups if not g.has_known_defaults), lambda g: g.algorithm):
        own = {key: value for key, value in take_out(family, ()).items() if not _is_wiring(key, value)}
        unlike = f" Unlike {STAND_IN}, it has {describe(own, ', ')}." * bool(own)
        yield f"The defaults of {family[0].algorithm} are unknown, so it is named by what varies.{unlike}"


def _is_wiring(key: str, value: str) -> bool:
    """Which class an agent is, and which arguments it doesn't take."""
    return key.endswith("._target_") or (value == UNSET and source_of(key) is not None)


def _changes_whether_it_pretrains(group: Group) -> bool:
    steps = group.settings.get("offline.steps")
    return steps is not None and (steps == "0") != (group.defaults["offline.steps"] == "0")


def _varied(by_task: list[list[Group]]) -> list[str]:
    """The settings that were swept for one algorithm on one task, without those that follow."""
    varied: dict[str, None] = {}
    for groups in by_task:
        by_preset = partition(groups, lambda group: group.settings.get("preset.name"))
        varied |= {"preset.name": None} if len(by_preset) > 1 else {}
        for alike in by_preset:
            chosen = {key for group in alike for key in group.overrides} - {PRETRAINING}
            varied |= dict.fromkeys(key for key in differing([g.settings for g in alike]) if key in chosen)
    return list(varied)


def _unless_named(family: Sequence[Group], varied: Sequence[str]) -> list[str]:
    usual = {
        key: " or ".join(dict.fromkeys(values))
        for key in varied
        if key not in PROTOCOL and not source_of(key)
        if (values := [g.settings[key] for g in family if key in g.settings and key not in g.named])
    }
    return [f"Unless named, {family[0].algorithm} has {describe(usual, ', ')}."] if usual else []


def _twins(groups: Iterable[Group]) -> list[list[Group]]:
    return partition(groups, lambda g: (g.algorithm, g.fine_tunes, frozenset(g.named.items())))


def _name_sources(groups: Iterable[Group]) -> None:
    """`init_from` is mostly a way to save time, so it is named only where nothing else differs."""
    for twins in _twins(groups):
        some_pretrain = any("init_from" not in group.settings for group in twins)
        for group in twins:
            if (source := group.settings.get("init_from")) and (some_pretrain or source != "*"):
                group.named["init_from"] = source


def _tell_apart(groups: Sequence[Group]) -> None:
    """The last resort, for groups whose differences all seemed to follow from something else."""
    for twins in _twins(groups):
        for alike in partition(twins, lambda group: frozenset(protocol_of(group).items())):
            keys = differing([group.settings for group in alike])
            for group in alike:
                group.named |= {key: group.settings.get(key, UNSET) for key in keys}


def _algorithm_order(group: Group) -> tuple[int, str]:
    known = group.algorithm in ALGORITHM_ORDER
    return ALGORITHM_ORDER.index(group.algorithm) if known else len(ALGORITHM_ORDER), group.algorithm


def _order(group: Group) -> tuple[object, ...]:
    named, protocol = (
        [(key, natural_order(value)) for key, value in settings.items()]
        for settings in (group.named, protocol_of(group))
    )
    return _algorithm_order(group), not group.fine_tunes, named, protocol


def _label(task_of: dict[Group, Task]) -> None:
    some_fine_tune = any(group.fine_tunes for group in task_of)
    departing = {group: departures(group, task) for group, task in task_of.items()}

    def name(group: Group, protocol: Settings) -> str:
        remarks = ["offline only" * (some_fine_tune and not group.fine_tunes), describe(protocol, ", ")]
        brackets = f"({', '.join(filter(None, remarks))})" if any(remarks) else ""
        return " ".join(filter(None, [group.algorithm, describe(group.named), brackets]))

    def chosen(group: Group) -> Settings:
        return {k: v for k, v in departing[group].items() if k in group.overrides or k == "preset.name"}

    # An algorithm's default budget may be the usual one on one task and not on the next.
    for across_tasks in partition(task_of, lambda group: name(group, chosen(group))):
        keys = [key for key in PROTOCOL if any(key in departing[group] for group in across_tasks)]
        by_task = {k: "/".join(dict.fromkeys(g.settings.get(k, UNSET) for g in across_tasks)) for k in keys}
        alike = all(k not in g.overrides or k in chosen(g) for g in across_tasks for k in keys)
        for group in across_tasks:
            group.label = name(group, departing[group])
            group.method = name(group, by_task) if alike else group.label
