"""The numbers that pool several tasks."""

from collections.abc import Iterator, Sequence
from statistics import mode

from o2o.report import intervals
from o2o.report.groups import Group, Task
from o2o.report.labels import methods
from o2o.report.rows import Row, evaluated_alike, measured, row_of, unequal_budget
from o2o.report.runs import WITHOUT_RESULT
from o2o.schema import BOUNDED_SCORES

PROBABILITY = "probability"  # in place of a task's score


def by_seed(group: Group, measure: str, sign: int = 1) -> intervals.Seeded:
    values = measured(group.runs, measure)
    return {run.seeds: sign * value for run, value in zip(group.runs, values, strict=False)}


def on_one_scale(tasks: Sequence[Task]) -> list[Task]:
    """Plain returns differ in scale from task to task. Of the other measures, the commonest is pooled."""
    bounded = [t for t in tasks if t.score_is in BOUNDED_SCORES and any(group.runs for group in t.groups)]
    return [task for task in bounded if task.score_is == mode(each.score_is for each in bounded)]


def on_every_task(tasks: Sequence[Task]) -> dict[str, list[Group]]:
    """The groups of each method that ran on all of several tasks."""
    groups = {m: [g for task in tasks for g in task.groups if g.method == m] for m in methods(tasks)}
    return {method: each for method, each in groups.items() if len(each) == len(tasks) > 1}


def iqm_rows(scored: Sequence[Task]) -> Iterator[Row]:
    for method, groups in on_every_task(scored).items():
        values = {m: [by_seed(group, m) for group in groups] for m in ("offline", "final", "regret")}
        means = {
            measure: intervals.interquartile_mean(each, scored[0].limits(measure), scored[0].spread)
            for measure, each in values.items()
            if all(each)
        }
        yield row_of(scored[0], *groups, task=f"IQM of {len(scored)} tasks", method=method, **means)


def meetings(tasks: Sequence[Task], method: str) -> dict[Task, tuple[Group, Group]]:
    """The method and its baseline, on each task where both have a finished run."""
    return {
        task: (group, baseline)
        for task in tasks
        for group in task.groups
        if group.method == method and group.runs and group not in task.baselines
        if (baseline := task.closest_baseline(to=group))
    }


def improvement_row(met: dict[Task, tuple[Group, Group]]) -> Row:
    """It compares ranks within each task, so the tasks need no common scale."""
    first, (ours, theirs) = next(iter(met)), zip(*met.values(), strict=True)
    same_span = all(evaluated_alike(group.runs + baseline.runs) for group, baseline in met.values())
    chances = {}
    for measure, sign in (("offline", 1), ("final", 1), ("regret", -1)):
        own, others = ([by_seed(group, measure, sign) for group in side] for side in (ours, theirs))
        if all(own + others) and (same_span or measure != "regret"):
            chances[measure] = intervals.probability_of_improvement(own, others, first.spread)
    budgets = dict.fromkeys(filter(None, (unequal_budget(*pair) for pair in met.values())))
    both = row_of(first, *ours, *theirs)  # a run that either side lacks weakens the comparison
    return row_of(
        first,
        *ours,
        **{count: getattr(both, count) for count in ("seeds", "shares_pretraining", *WITHOUT_RESULT)},
        task="; ".join(task.label for task in met),
        method=ours[0].method,
        score_is=PROBABILITY,
        baseline="/".join(dict.fromkeys(baseline.method for baseline in theirs)),
        unequal_budget=" or ".join(budgets),
        **chances,
    )
