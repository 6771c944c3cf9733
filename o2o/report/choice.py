"""Which methods a report shows, under what names, and which one the others are held against."""

from collections.abc import Mapping, Sequence

from o2o.errors import O2OError
from o2o.report.groups import Task
from o2o.report.labels import methods

USUAL_BASELINE = "calql"

Methods = Sequence[str] | Mapping[str, str]  # names as the tables give them, or each with its new name


def choose(tasks: list[Task], chosen: Methods | None, baseline: str | None) -> list[Task]:
    """The tasks that still have a group. Their groups come in the order asked for."""
    groups, known = [group for task in tasks for group in task.groups], methods(tasks)
    new_names = dict(chosen) if isinstance(chosen, Mapping) else {name: name for name in chosen or known}
    for name in new_names.keys() - set(known):
        raise O2OError(f"There is no method {name} in these runs, only: {'; '.join(known)}.")
    if len(set(new_names.values())) < len(new_names):
        raise O2OError("Two methods can't have one name.")
    shown = [group for group in groups if group.method in new_names]
    wanted = baseline or USUAL_BASELINE
    by_algorithm = [group for group in shown if group.algorithm == wanted]
    by_name = [group for group in shown if wanted in (group.method, new_names[group.method])]
    if baseline and not (by_algorithm or by_name):
        raise O2OError(f"The baseline {baseline} is not among the methods: {'; '.join(new_names.values())}.")
    baselines = (by_name if baseline else None) or by_algorithm  # by default, each method meets its closest
    for group in shown:
        group.place, group.usual_name = list(new_names).index(group.method) if chosen else 0, group.method
        if new_names[group.method] != group.method:
            group.label = group.method = new_names[group.method]
    renamed = {group.method for group in baselines if group.method != group.usual_name}
    for task in tasks:
        task.groups = sorted(
            (group for group in task.groups if group in shown), key=lambda group: group.place
        )
        task.baselines = [group for group in task.groups if group in baselines]
        task.baseline_name = new_names.get(wanted, " or ".join(sorted(renamed)) or wanted)
    return [task for task in tasks if task.groups]
