"""The learning settings in which methods differ, which their names give only where they leave a default."""

from collections.abc import Iterator, Sequence

from o2o.common.nested import flatten, is_under
from o2o.report.groups import Group, Task, partition
from o2o.report.protocols import departures
from o2o.report.settings import CODE, PHASES, Settings, describe, differing
from o2o.settings.files import base_values
from o2o.settings.phases import shared_key

NOT_OF_LEARNING = ("algo.name", "preset", "eval", "init_from", CODE)
OF_PRETRAINING = ("algo.offline", "offline.n_step")
OF_FINE_TUNING = ("algo.online", "online", "replay")


def learning_differences(tasks: Sequence[Task]) -> Iterator[str]:
    """One note for all the tasks on which it reads the same."""
    general = set(flatten(base_values()))
    said = {task: _on(task, general) for task in tasks if len(task.groups) > 1}
    for alike in partition(said, said.get):
        where = f" on {'; '.join(task.label for task in alike)}" * (len(alike) < len(tasks))
        if text := said[alike[0]]:
            yield f"Learning settings that differ{where}: {text}"
        else:
            yield f"The methods agree in every learning setting that they share{where}."


def renamed(tasks: Sequence[Task]) -> Iterator[str]:
    """What a method's usual name said of it, and its new one doesn't."""
    for task in tasks:
        for group in task.groups:
            if group.method != group.usual_name and (unsaid := group.named | departures(group, task)):
                where = f" on {task.label}" * (len(tasks) > 1 and unsaid != group.named)
                yield f"{group.method} has {describe(unsaid, ', ')}{where}."


def _on(task: Task, general: set[str]) -> str:
    usual: Settings = {}
    own: dict[Group, Settings] = {group: {} for group in task.groups}
    baseline_first = sorted(task.groups, key=lambda group: group not in task.baselines)
    keys = differing([group.settings for group in task.groups])
    for key in sorted(keys, key=lambda key: (is_under(key, PHASES), key)):
        values = {group: group.value(key) for group in baseline_first if _has(group, key, general)}
        shared = shared_key(key) or key
        is_unlike = len(set(values.values())) > 1
        if key != shared:  # a phase's own, which matters only where it isn't the shared value
            has_own = any(value != group.value(shared) for group, value in values.items())
            is_unlike = has_own and (is_unlike or shared in usual)
        if not is_unlike:
            continue
        usual[key] = next(iter(values.values()))
        for group, value in values.items():
            is_exception = key in group.settings and shared in own[group]  # to what was just said of it
            own[group] |= {key: value} if value != usual[key] or is_exception else {}
    alike = partition(filter(own.get, own), lambda group: tuple(own[group].items()))
    parts = [
        f"{' and '.join(group.label for group in groups)} {'have' if groups[1:] else 'has'} "
        + describe(own[groups[0]], ", ")
        for groups in alike
    ]
    return f"{'; '.join(parts)}. Otherwise, where they apply: {describe(usual, ', ')}." if parts else ""


def _has(group: Group, key: str, general: set[str]) -> bool:
    """Not a setting of a phase that it skips, nor one that only other algorithms take."""
    if is_under(key, NOT_OF_LEARNING) or key.endswith("._target_"):
        return False
    if is_under(key, OF_PRETRAINING) and group.value("offline.steps") == "0":
        return False
    if is_under(key, OF_FINE_TUNING) and key != "online.steps" and not group.fine_tunes:
        return False
    shared, known = shared_key(key) or key, {*general, *group.settings, *group.overrides}
    return not known.isdisjoint({key, shared}) and _is_read(group, shared)


def _is_read(group: Group, key: str) -> bool:
    """A run records the arguments of the class that pretrained. Of any other class, all may be read."""
    pretraining = (group.runs + group.unfinished)[0].origin.pretraining
    agent = pretraining.agent if pretraining and pretraining.agent else {}
    is_only_class = not group.fine_tunes or agent.get("_target_") == group.value("algo.online._target_")
    return not (agent and is_only_class and is_under(key, ["algo"])) or key.split(".")[1] in agent
