"""The numbers of the tables."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from o2o.report import intervals
from o2o.report.groups import Group, Task, joined
from o2o.report.intervals import Estimate
from o2o.report.runs import WITHOUT_RESULT, Run
from o2o.report.settings import BUDGET, PROTOCOL, as_typed, short_name

PRETRAINED = "offline"
MEASURES = ("offline", "final", "regret", "offline_length", "length")


@dataclass(frozen=True, kw_only=True)
class Row:
    task: str
    method: str
    score_is: str  # a value of task.score
    seeds: int  # finished ones; across tasks, the fewest on any
    unfinished: int = 0
    diverged: int = 0
    damaged: int = 0
    shares_pretraining: bool = False
    baseline: str | None = None  # in a row of differences, what was subtracted
    offline: Estimate | None = None
    final: Estimate | None = None
    regret: Estimate | None = None
    offline_length: Estimate | None = None
    length: Estimate | None = None
    # What a table leaves to its headings and notes. Across tasks, values that differ are joined by a slash.
    spread: str = ""
    overrides: str = ""
    protocol: str = ""
    baseline_overrides: str | None = None
    unequal_budget: str | None = None  # how the method's differs from the baseline's
    source: str | None = None  # beside published results: whether it was run here, or who published it

    @property
    def left_out(self) -> str:
        """Such as ` +2 diverged`."""
        return "".join(f" +{count} {status}" for status in WITHOUT_RESULT if (count := getattr(self, status)))


def measured(runs: Sequence[Run], measure: str) -> list[float]:
    """One value for each run, or none where the measure doesn't apply."""
    values = [getattr(run.result, measure) for run in runs]
    return [] if None in values else values


def evaluated_alike(runs: Sequence[Run]) -> bool:
    """Whether their regrets are means over the same steps."""
    return len({tuple(step for step in run.curve("online", "eval/return") if step) for run in runs}) < 2


def _overrides(*groups: Group) -> str:
    keys = [key for group in groups for key in group.overrides if key not in PROTOCOL]
    return as_typed(joined(groups, keys + ["init_from"] * ("init_from" in groups[0].settings)))


def row_of(task: Task, /, *groups: Group, **particulars: Any) -> Row:
    """Of one group, or of one method's groups on several tasks."""
    statuses = [run.status for group in groups for run in group.unfinished]
    usual: dict[str, Any] = {
        "task": task.label,
        "method": groups[0].label,
        "score_is": task.score_is,
        "seeds": min(len(group.runs) for group in groups),
        **{status: statuses.count(status) for status in WITHOUT_RESULT},
        "shares_pretraining": any(group.shares_pretraining for group in groups),
        "overrides": _overrides(*groups),
        "protocol": as_typed(joined(groups, PROTOCOL)),
        "spread": task.spread,
    }
    return Row(**usual | particulars)


def unequal_budget(group: Group, baseline: Group) -> str:
    """An algorithm that by design has no pretraining isn't short of any."""
    by_design = group.value("offline.steps") == "0" and "offline.steps" not in group.overrides
    return ", ".join(
        f"{short_name(key)}={group.value(key)} against {baseline.value(key)}"
        for key in BUDGET
        if group.value(key) != baseline.value(key) and not (by_design and key == "offline.steps")
    )


def result_row(task: Task, group: Group, **particulars: Any) -> Row:
    values = {measure: measured(group.runs, measure) for measure in MEASURES}
    means = {m: intervals.mean(each, task.limits(m), task.spread) for m, each in values.items() if each}
    return row_of(task, group, **means | particulars)


def paired_rows(task: Task) -> Iterator[Row]:
    """Each group less the baseline, seed by seed, which cancels the luck that they share."""
    for group in task.groups:
        baseline = task.closest_baseline(to=group)
        if baseline is None or group in task.baselines:
            continue
        partners = {run.seeds: run for run in baseline.runs}
        own = [run for run in group.runs if run.seeds in partners]
        same_span = all(evaluated_alike([run, partners[run.seeds]]) for run in own)
        differences = {}
        for measure in MEASURES:
            ours, theirs = measured(own, measure), measured([partners[run.seeds] for run in own], measure)
            if ours and theirs and (same_span or measure != "regret"):
                differences[measure] = intervals.mean_difference(
                    ours, theirs, task.limits(measure), task.spread
                )
        # A pair is lost with either of its runs.
        seeds = {run.seeds for run in group.runs}
        lost = group.unfinished + [run for run in baseline.unfinished if run.seeds in seeds]
        if own or lost:
            yield row_of(
                task,
                replace(group, runs=own, unfinished=lost),
                baseline=baseline.label,
                baseline_overrides=_overrides(baseline),
                unequal_budget=unequal_budget(group, baseline),
                **differences,
            )


def gain_rows(task: Task) -> Iterator[Row]:
    """What fine-tuning added to each run's own pretraining."""
    for group in task.groups:
        if group.fine_tunes and group.value("offline.steps") != "0":
            gains = {
                after: intervals.mean_difference(
                    measured(group.runs, after), measured(group.runs, before), task.limits(after), task.spread
                )
                for after, before in (("final", "offline"), ("length", "offline_length"))
                if measured(group.runs, before)
            }
            yield row_of(task, group, baseline=PRETRAINED, **gains)
