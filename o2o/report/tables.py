"""Lays the rows out as tables of plain text, which `formats` then escapes."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from statistics import mode

from o2o.report.groups import Task
from o2o.report.intervals import Estimate
from o2o.report.labels import methods
from o2o.report.provenance import differences_across_tasks
from o2o.report.rows import MEASURES, PRETRAINED, Row, gain_rows, iqm_rows, paired_rows, result_row
from o2o.report.settings import describe
from o2o.schema import BOUNDED_SCORES, SUCCESS_SCORES

MISSING, TIED, DEPENDENT, UNEQUAL = "–", "†", "‡", "§"
MARKS = {
    TIED: "No interval: the seeds show no spread, which doesn't prove that there is none.",
    DEPENDENT: "These seeds share a pretraining, so they are not independent: the interval leaves out how "
    "much pretraining varies.",
}
LEFT_OUT = {
    "unfinished": "Unfinished runs count in no number.",
    "diverged": "Diverged runs count in no number, so a mean beside them is that of the survivors.",
    "damaged": "Damaged runs count in no number.",
}


class Best(str):
    """A cell that is set in bold."""


@dataclass(frozen=True)
class Section:
    heading: str
    detail: str
    lines: list[list[str]]


@dataclass(frozen=True)
class Table:
    name: str  # of its files
    title: str
    columns: list[str]
    sections: list[Section]
    notes: list[str]
    rows: list[Row] = field(default_factory=list)  # its numbers, unless another table has them


def make_tables(tasks: Sequence[Task], notes: Sequence[str]) -> list[Table]:
    """`notes` complete the names of the methods, so every table carries them."""
    tables = [_results(tasks), *_overviews(tasks), _paired(tasks), _gains(tasks), _aggregate(tasks)]
    for table in tables:
        cells = "".join(cell for section in table.sections for line in section.lines for cell in line[1:])
        table.notes.extend(text for status, text in LEFT_OUT.items() if status in cells)
        table.notes.extend([*(f"{mark} {text}" for mark, text in MARKS.items() if mark in cells), *notes])
    return [table for table in tables if table.sections]


def _results(tasks: Sequence[Task]) -> Table:
    rows = [result_row(task, group) for task in tasks for group in task.groups]
    columns = ["method", "seeds", "offline", "→ final", "regret", "offline length", "→ final"]
    notes = ["Mean ± 95% interval over seeds (Student's t)."] * any(row.seeds > 1 for row in rows)
    notes += ["One seed gives no interval."] * any(row.seeds == 1 for row in rows)
    return Table("results", "Offline to online", columns, _sections(tasks, rows), [" ".join(notes)], rows)


def _paired(tasks: Sequence[Task]) -> Table:
    rows = [row for task in tasks for row in paired_rows(task)]
    measures, baseline = ("offline", "final", "regret", "length"), tasks[0].baseline_name
    columns = ["method", "pairs", *(f"Δ {measure}" for measure in measures)]
    notes = [
        f"Mean ± 95% interval (Student's t) of the method less {baseline} on the same seed, with no "
        "correction for the number of comparisons. Regrets are compared only over the same steps."
    ]
    for row in rows:
        if budget := row.unequal_budget:
            notes.append(f"{UNEQUAL} The budgets differ on {row.task}: {row.method} has {budget}.")
    sections = _sections(tasks, rows, measures)
    return Table("paired", f"Differences from {baseline}", columns, sections, notes, rows)


def _gains(tasks: Sequence[Task]) -> Table:
    """With one seed, the first table says as much."""
    by_task = [list(gain_rows(task)) for task in tasks]
    rows = [row for each in by_task if any(row.seeds > 1 or row.left_out for row in each) for row in each]
    columns, sections = (
        ["method", "seeds", "Δ score", "Δ length"],
        _sections(tasks, rows, ("final", "length")),
    )
    notes = ["Mean ± 95% interval (Student's t) of each run's final evaluation less its offline one."]
    return Table("gains", "What fine-tuning added", columns, sections, notes, rows)


def _aggregate(tasks: Sequence[Task]) -> Table:
    """Plain returns differ in scale from task to task. Of the other measures, the commonest is pooled."""
    bounded = [t for t in tasks if t.score_is in BOUNDED_SCORES and any(group.runs for group in t.groups)]
    scored = [task for task in bounded if task.score_is == mode(each.score_is for each in bounded)]
    rows = list(iqm_rows(scored))
    notes = ["Interquartile mean ± 95% interval (a jackknife over seeds, with Student's t)."]
    notes += differences_across_tasks(scored)
    if others := [task.label for task in bounded if task not in scored]:
        notes.append(f"Left out for another measure: {'; '.join(others)}.")
    if waiting := [task.label for task in tasks if not any(group.runs for group in task.groups)]:
        notes.append(f"Left out for lack of a finished run: {'; '.join(waiting)}.")
    if absent := [method for method in methods(scored) if method not in {row.method for row in rows}]:
        notes.append(f"Left out for lack of a task: {'; '.join(absent)}.")
    lines = _lines(rows, MEASURES[:3])
    sections = [Section(rows[0].task, "; ".join(task.label for task in scored), lines)] if rows else []
    columns = ["method", "fewest seeds", "offline", "→ final", "regret"]
    return Table("iqm", "Across tasks", columns, sections, notes, rows)


def _overviews(tasks: Sequence[Task]) -> Iterator[Table]:
    """A paper's layout: a line for each method, and a column for each task."""
    rows = {(group.method, task): result_row(task, group) for task in tasks for group in task.groups}
    by_column = {task: [row.seeds for (_, on), row in rows.items() if on is task] for task in tasks}
    usual = {task: mode(counts) for task, counts in by_column.items()}
    unusual = {key for key, row in rows.items() if row.left_out or row.seeds != usual[key[1]]}
    counts = list(map(str, usual.values()))
    seeds = f"{', '.join(counts)}, by column" if len(set(counts)) > 1 else counts[0]
    seeds += ", or as in brackets" * bool(unusual)

    def cell(method: str, task: Task, before: str, measure: str) -> str:
        if (row := rows.get((method, task))) is None:
            return ""
        start = getattr(row, before) if before else None
        offline = f"{start.value:z.{_decimals(row, before)}f} → " if start else ""
        remark = f" ({_seeds(row)})" if (method, task) in unusual else DEPENDENT * row.shares_pretraining
        rivals = [other for (_, on), other in rows.items() if on is task]
        return _marked(offline + _cell(row, measure) + remark, row, rivals, measure)

    columns = [
        "method",
        *(task.label + f" ({task.score_name})" * (task.score_is != "success") for task in tasks),
    ]
    notes = [f"Mean ± 95% interval (Student's t). Seeds: {seeds}.", *differences_across_tasks(tasks)]
    for name, title, before, measure in (
        ("scores", "Offline → final score", "offline", "final"),
        ("regrets", "Regret", "", "regret"),
        ("lengths", "Offline → final episode length", "offline_length", "length"),
    ):
        if len(tasks) > 1 and any(getattr(row, measure) for row in rows.values()):
            lines = [[m, *(cell(m, task, before, measure) for task in tasks)] for m in methods(tasks)]
            yield Table(name, f"{title} by task", columns, [Section("", "", lines)], list(notes))


def _sections(tasks: Sequence[Task], rows: list[Row], measures: Sequence[str] = MEASURES) -> list[Section]:
    sections = []
    for task in tasks:
        own = [row for row in rows if row.task == task.label]
        score = f"{task.score_name}{' in %' * task.has_success}; " * any(row.seeds for row in own)
        lines = _lines(own, measures, task.baseline_name)
        sections.append(Section(task.label, score + describe(task.protocol, ", "), lines))
    return [section for section in sections if section.lines]


def _lines(rows: Sequence[Row], measures: Sequence[str], baseline: str = "") -> list[list[str]]:
    return [
        [
            row.method + f" vs {row.baseline}" * (row.baseline not in (None, baseline, PRETRAINED)),
            _seeds(row),
            *(_marked(_cell(row, measure), row, rows, measure) for measure in measures),
        ]
        for row in rows
    ]


def _marked(text: str, row: Row, rivals: Sequence[Row], measure: str) -> str:
    """The highest final score and the lowest regret, as they are printed, unless all are level."""

    def merit(each: Row) -> float:
        value = round(getattr(each, measure).value, _decimals(each, measure))
        return -value if measure == "regret" else value

    if measure not in ("final", "regret") or row.baseline or getattr(row, measure) is None:
        return text
    merits = {merit(each) for each in rivals if getattr(each, measure)}
    return Best(text) if len(merits) > 1 and merit(row) == max(merits) else text


def _seeds(row: Row) -> str:
    return (
        f"{row.seeds}{DEPENDENT * row.shares_pretraining}{UNEQUAL * bool(row.unequal_budget)}{row.left_out}"
    )


def _decimals(row: Row, measure: str) -> int:
    if row.score_is in SUCCESS_SCORES or measure not in ("offline", "final"):
        return 3 if measure == "regret" else 1
    estimate: Estimate = getattr(row, measure)  # a return, which may be of any size
    size = max(abs(estimate.value), estimate.half_width or 0)
    return min(2 - math.floor(math.log10(size)), 12) if 1e-11 < size < 1 else 1


def _cell(row: Row, measure: str) -> str:
    estimate: Estimate | None = getattr(row, measure)
    if estimate is None:
        return MISSING
    decimals = _decimals(row, measure)
    value = f"{estimate.value:{'+' if row.baseline else '-'}z.{decimals}f}"
    if estimate.half_width is None:
        return value + TIED * estimate.is_tied
    return f"{value} ± {max(estimate.half_width, 10**-decimals):.{decimals}f}"  # never rounded to nothing
