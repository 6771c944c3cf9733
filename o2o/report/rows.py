"""The numbers of the tables."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from o2o.report import intervals
from o2o.report.groups import Group, Task
from o2o.report.intervals import Estimate
from o2o.report.labels import methods
from o2o.report.runs import Run
from o2o.report.settings import BUDGET, PROTOCOL, UNSET, Settings, as_typed, short_name

BASELINE = "calql"
PRETRAINED = "offline"
MEASURES = ("offline", "final", "regret", "offline_length", "length")


@dataclass(frozen=True, kw_only=True)
class Row:
    task: str
    method: str
    score_is: str  # success, from 0 to 100, or return
    seeds: int  # finished ones; across tasks, the fewest on any
    unfinished: int = 0
    shares_pretraining: bool = False
    baseline: str | None = None  # in a row of differences, what was subtracted
    offline: Estimate | None = None
    final: Estimate | None = None
    regret: Estimate | None = None
    offline_length: Estimate | None = None
    length: Estimate | None = None
    # What a table leaves to its headings and notes. Across tasks, values that differ are joined by a slash.
    overrides: str = ""
    protocol: str = ""
    baseline_overrides: str | None = None
    unequal_budget: str | None = None  # how the method's differs from the baseline's


def measured(runs: Sequence[Run], measure: str) -> list[float]:
    """One value for each run, or none where the measure doesn't apply."""
    values = [getattr(run.result, measure) for run in runs]
    return [] if None in values else values


def _by_seed(runs: Sequence[Run], measure: str) -> dict[tuple[int, int], float]:
    return dict(zip((run.seeds for run in runs), measured(runs, measure), strict=False))


def _joined(groups: Sequence[Group], keys: Iterable[str]) -> Settings:
    return {k: "/".join(dict.fromkeys(group.settings.get(k, UNSET) for group in groups)) for k in keys}


def _overrides(*groups: Group) -> str:
    keys = [key for group in groups for key in group.overrides if key not in PROTOCOL]
    return as_typed(_joined(groups, keys + ["init_from"] * ("init_from" in groups[0].settings)))


def _protocol(*groups: Group) -> str:
    return as_typed(_joined(groups, PROTOCOL))


def _unequal_budget(group: Group, baseline: Group) -> str:
    """An algorithm that by design has no pretraining isn't short of any."""
    keys = [key for key in BUDGET if group.settings.get(key) != baseline.settings.get(key)]
    if group.settings.get("offline.steps") == group.defaults["offline.steps"] == "0":
        keys = [key for key in keys if key != "offline.steps"]
    return ", ".join(
        f"{short_name(key)}={group.settings.get(key)} against {baseline.settings.get(key)}" for key in keys
    )


def result_row(task: Task, group: Group) -> Row:
    values = {measure: measured(group.runs, measure) for measure in MEASURES}
    return Row(
        task=task.label,
        method=group.label,
        score_is=task.score_is,
        seeds=len(group.runs),
        unfinished=len(group.unfinished),
        shares_pretraining=group.shares_pretraining,
        baseline=None,
        overrides=_overrides(group),
        protocol=_protocol(group),
        baseline_overrides=None,
        unequal_budget=None,
        **{measure: intervals.mean(each) for measure, each in values.items() if each},
    )


def paired_rows(task: Task) -> Iterator[Row]:
    """Each group less the baseline, seed by seed, which cancels the luck that they share."""
    for group in task.groups:
        baseline = task.closest_of(BASELINE, to=group)
        if baseline is None or group.algorithm == BASELINE:
            continue
        partners = {run.seeds: run for run in baseline.runs}
        own = [run for run in group.runs if run.seeds in partners]
        if not own:
            continue
        differences = {}
        same_span = all(
            group.settings.get(k) == baseline.settings.get(k) for k in ("online.steps", "eval.every")
        )
        for measure in MEASURES:
            ours, theirs = measured(own, measure), measured([partners[run.seeds] for run in own], measure)
            if ours and theirs and (same_span or measure != "regret"):
                differences[measure] = intervals.mean_difference(ours, theirs)
        yield Row(
            task=task.label,
            method=group.label,
            score_is=task.score_is,
            baseline=baseline.label,
            seeds=len(own),
            unfinished=0,
            shares_pretraining=len({run.pretraining_seed for run in own}) < len(own),
            overrides=_overrides(group),
            protocol=_protocol(group),
            baseline_overrides=_overrides(baseline),
            unequal_budget=_unequal_budget(group, baseline),
            **differences,
        )


def gain_rows(task: Task) -> Iterator[Row]:
    """What fine-tuning added to each run's own pretraining."""
    for group in task.groups:
        if group.fine_tunes and measured(group.runs, "offline"):
            final, length = (
                intervals.mean_difference(measured(group.runs, after), measured(group.runs, before))
                for after, before in (("final", "offline"), ("length", "offline_length"))
            )
            yield Row(
                task=task.label,
                method=group.label,
                score_is=task.score_is,
                baseline=PRETRAINED,
                seeds=len(group.runs),
                shares_pretraining=group.shares_pretraining,
                final=final,
                length=length,
                overrides=_overrides(group),
                protocol=_protocol(group),
            )


def on_one_scale(tasks: Sequence[Task]) -> list[Task]:
    """Returns differ in scale from task to task, so only success is pooled."""
    return [task for task in tasks if task.has_success and any(group.runs for group in task.groups)]


def aggregate_rows(tasks: Sequence[Task]) -> Iterator[Row]:
    """The interquartile mean across tasks, for the methods that ran on all of them."""
    scored = on_one_scale(tasks)
    for method in methods(scored) if len(scored) > 1 else []:
        groups = [group for task in scored for group in task.groups if group.method == method and group.runs]
        if len(groups) < len(scored):
            continue
        values = {m: [_by_seed(group.runs, m) for group in groups] for m in ("offline", "final", "regret")}
        yield Row(
            task=f"IQM of {len(scored)} tasks",
            method=method,
            score_is="success",
            seeds=min(len(group.runs) for group in groups),
            unfinished=sum(len(group.unfinished) for group in groups),
            shares_pretraining=any(group.shares_pretraining for group in groups),
            baseline=None,
            overrides=_overrides(*groups),
            protocol=_protocol(*groups),
            baseline_overrides=None,
            unequal_budget=None,
            **{m: intervals.interquartile_mean(by_task) for m, by_task in values.items() if all(by_task)},
        )
