"""The study's tables, in Markdown, and the rules that it is judged by."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
from scipy import stats

from o2o.report import intervals
from o2o.runs.archive import readable
from o2o.runs.folder import RunFolder
from scripts.trust.plan import ARMS, TASKS, WITH, Job

Summaries = dict[Job, dict[str, Any]]

# A win must survive the six tries that it gets. A loss needn't.
LEVEL_OF_A_WIN, LEVEL_OF_A_LOSS = 1 - 0.05 / 6, 0.95


def read(results: Path, jobs: Sequence[Job]) -> Summaries:
    root = readable(results)
    return {job: RunFolder(root / job.path.as_posix()).summary() or {} for job in jobs}


def values(summaries: Summaries, measure: str, **wanted: str) -> list[float]:
    """In the order of the seeds."""
    return [run[measure] for job, run in summaries.items() if wanted.items() <= job._asdict().items()]


def _settings(summaries: Summaries) -> Iterator[tuple[list[str], dict[str, str]]]:
    for replay, task in dict.fromkeys((job.replay, job.task) for job in summaries):
        yield [_kept(replay), TASKS[task].label], {"replay": replay, "task": task}


def _kept(replay: str) -> str:
    return "kept" if replay == WITH else "dropped"


def _table(heading: Sequence[str], rows: Sequence[Sequence[str]]) -> list[str]:
    return [f"| {' | '.join(row)} |" for row in (heading, ["---"] * len(heading), *rows)]


def _mean(numbers: Sequence[float], decimals: int, limits: intervals.Limits, signed: bool = False) -> str:
    if not numbers:
        return ""
    estimate = intervals.mean(numbers, limits)
    return estimate.text(decimals, signed) + "†" * estimate.is_tied


def regret(summaries: Summaries) -> list[str]:
    rows = [
        [
            *labels,
            *(_mean(values(summaries, "regret", arm=arm, **setting), 3, intervals.SHARE) for arm in ARMS),
        ]
        for labels, setting in _settings(summaries)
    ]
    return _table(["dataset", "task", *(arm.label for arm in ARMS.values())], rows)


def final(summaries: Summaries) -> list[str]:
    def from_to(**wanted: str) -> str:
        before, after = (values(summaries, f"{when}_score", **wanted) for when in ("offline", "final"))
        return f"{fmean(before):.0f} → {_mean(after, 0, (0, 100))}" if before else ""

    rows = [[*labels, *(from_to(arm=arm, **each) for arm in ARMS)] for labels, each in _settings(summaries)]
    return _table(["dataset", "task", *(arm.label for arm in ARMS.values())], rows)


def compared(ours: Sequence[float], theirs: Sequence[float]) -> str:
    """Whether the paired t interval of the differences in regret is clear of 0."""
    differences = np.subtract(ours, theirs)
    if len(differences) < 2 or not differences.std():
        return "unclear"
    test = stats.ttest_1samp(differences, 0)
    if test.confidence_interval(LEVEL_OF_A_WIN).high < 0:
        return "lower"
    return "higher" if test.confidence_interval(LEVEL_OF_A_LOSS).low > 0 else "unclear"


def verdicts(summaries: Summaries) -> list[str]:
    rows = []
    for labels, setting in _settings(summaries):
        ours, *others = (
            values(summaries, "regret", arm=arm, **setting) for arm in ("o2o", "calql", "beta-0")
        )
        if ours and all(others):
            share = fmean(ours) / fmean(others[0]) if any(others[0]) else np.inf
            gaps = [_mean(np.subtract(ours, x).tolist(), 3, (-1, 1), signed=True) for x in others]
            cells = [f"{gap}, {compared(ours, x)}" for gap, x in zip(gaps, others, strict=True)]
            pays = share <= 0.5 and compared(ours, others[1]) == "lower"
            rows.append([*labels, f"{share:.2f}", *cells, "yes" if pays else "no"])
    return _table(["dataset", "task", "÷ Cal-QL's", "− Cal-QL's", "− that of β = 0", "trust pays"], rows)


def tuning(summaries: Summaries) -> list[str]:
    rows = []
    for name, arm in ARMS.items():
        for replay, candidates in arm.candidates.items():
            regrets = {
                c: values(summaries, "regret", arm=name, replay=replay, candidate=c) for c in candidates
            }
            cells = {c: f"{c}: {fmean(numbers):.3f}" for c, numbers in regrets.items() if numbers}
            if cells:
                marked = (f"**{cell}**" if c == arm.chosen.get(replay) else cell for c, cell in cells.items())
                rows.append([arm.label, _kept(replay), *marked])
    return _table(["method", "dataset", "mean regret", "", ""], rows)
