"""Lays the rows out as tables of plain text, which `formats` then escapes."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from statistics import mode

from o2o.report.groups import Task
from o2o.report.intervals import Estimate
from o2o.report.labels import methods
from o2o.report.provenance import differences_across_tasks
from o2o.report.rows import (
    BASELINE,
    MEASURES,
    PRETRAINED,
    Row,
    aggregate_rows,
    gain_rows,
    on_one_scale,
    paired_rows,
    result_row,
)
from o2o.report.settings import describe

MISSING, TIED, DEPENDENT, UNEQUAL = "–", "†", "‡", "§"
MARKS = {
    TIED: "No interval: the seeds show no spread, which doesn't prove that there is none.",
    DEPENDENT: "These seeds share a pretraining, so they are not independent: the interval leaves out how "
    "much pretraining varies.",
}


@dataclass(frozen=True)
class Section:
    heading: str
    detail: str
    lines: list[list[str]]


@dataclass(frozen=True, kw_only=True)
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
        table.notes.extend([*(f"{mark} {text}" for mark, text in MARKS.items() if mark in cells), *notes])
    return [table for table in tables if table.sections]


def _results(tasks: Sequence[Task]) -> Table:
    by_task = {task: [result_row(task, group) for group in task.groups] for task in tasks}
    rows = [row for each in by_task.values() for row in each]
    notes = ["Mean ± 95% interval over seeds (Student's t)." if any(row.seeds > 1 for row in rows) else ""]
    notes += ["One seed gives no interval." if any(row.seeds == 1 for row in rows) else ""]
    notes += ["Unfinished runs count in no number." if any(row.unfinished for row in rows) else ""]
    return Table(
        name="results",
        title="Offline to online",
        columns=["method", "seeds", "offline", "→ final", "regret", "offline length", "→ final"],
        sections=[_section(task, each, MEASURES) for task, each in by_task.items()],
        notes=[" ".join(filter(None, notes))],
        rows=rows,
    )


def _paired(tasks: Sequence[Task]) -> Table:
    by_task = {task: rows for task in tasks if (rows := list(paired_rows(task)))}
    measures = ("offline", "final", "regret", "length")
    return Table(
        name="paired",
        title=f"Differences from {BASELINE}",
        columns=["method", "pairs", "Δ offline", "Δ final", "Δ regret", "Δ length"],
        sections=[_section(task, rows, measures) for task, rows in by_task.items()],
        notes=[
            f"Mean ± 95% interval (Student's t) of the method less {BASELINE} on the same seed, with no "
            "correction for the number of comparisons. Regrets are compared only over the same steps.",
            *(
                f"{UNEQUAL} The budgets differ on {row.task}: {row.method} has {row.unequal_budget}."
                for rows in by_task.values()
                for row in rows
                if row.unequal_budget
            ),
        ],
        rows=[row for rows in by_task.values() for row in rows],
    )


def _gains(tasks: Sequence[Task]) -> Table:
    """With one seed, the first table says as much."""
    by_task = {task: list(gain_rows(task)) for task in tasks}
    by_task = {task: rows for task, rows in by_task.items() if any(row.seeds > 1 for row in rows)}
    return Table(
        name="gains",
        title="What fine-tuning added",
        columns=["method", "seeds", "Δ score", "Δ length"],
        sections=[_section(task, rows, ("final", "length")) for task, rows in by_task.items()],
        notes=["Mean ± 95% interval (Student's t) of each run's final evaluation less its offline one."],
        rows=[row for rows in by_task.values() for row in rows],
    )


def _aggregate(tasks: Sequence[Task]) -> Table:
    rows = list(aggregate_rows(tasks))
    scored = on_one_scale(tasks)
    notes = ["Interquartile mean ± 95% interval (a jackknife over seeds, with Student's t)."]
    notes += differences_across_tasks(scored)
    if absent := [method for method in methods(scored) if method not in {row.method for row in rows}]:
        notes.append(f"Left out for lack of a task: {'; '.join(absent)}.")
    lines = [[row.method, _seeds(row), *(_cell(row, m) for m in MEASURES[:3])] for row in rows]
    return Table(
        name="iqm",
        title="Across tasks",
        columns=["method", "fewest seeds", "offline", "→ final", "regret"],
        sections=[Section(rows[0].task, "; ".join(task.label for task in scored), lines)] if rows else [],
        notes=notes,
        rows=rows,
    )


def _overviews(tasks: Sequence[Task]) -> Iterator[Table]:
    """A paper's layout: a line for each method, and a column for each task."""
    rows = {(group.method, task): result_row(task, group) for task in tasks for group in task.groups}
    by_column = {task: [row.seeds for (_, on), row in rows.items() if on is task] for task in tasks}
    usual = {task: mode(counts) for task, counts in by_column.items()}
    unusual = {key for key, row in rows.items() if row.unfinished or row.seeds != usual[key[1]]}
    counts = list(map(str, usual.values()))
    seeds = f"{', '.join(counts)}, by column" if len(set(counts)) > 1 else counts[0]
    seeds += ", or as in brackets" * bool(unusual)

    def cell(method: str, task: Task, before: str, measure: str) -> str:
        if (row := rows.get((method, task))) is None:
            return ""
        start = getattr(row, before) if before else None
        offline = f"{start.value:z.{_decimals(row, before)}f} → " if start else ""
        remark = f" ({_seeds(row)})" if (method, task) in unusual else DEPENDENT * row.shares_pretraining
        return offline + _cell(row, measure) + remark

    for name, title, before, measure in (
        ("scores", "Offline → final score", "offline", "final"),
        ("regrets", "Regret", "", "regret"),
        ("lengths", "Offline → final episode length", "offline_length", "length"),
    ):
        if len(tasks) > 1 and any(getattr(row, measure) for row in rows.values()):
            lines = [[m, *(cell(m, task, before, measure) for task in tasks)] for m in methods(tasks)]
            yield Table(
                name=name,
                title=f"{title} by task",
                columns=["method", *(task.label + " (return)" * (not task.has_success) for task in tasks)],
                sections=[Section("", "", lines)],
                notes=[
                    f"Mean ± 95% interval (Student's t). Seeds: {seeds}.",
                    *differences_across_tasks(tasks),
                ],
            )


def _section(task: Task, rows: Sequence[Row], measures: Sequence[str]) -> Section:
    def name(row: Row) -> str:
        return (
            row.method if row.baseline in (None, BASELINE, PRETRAINED) else f"{row.method} vs {row.baseline}"
        )

    score = ("success in %; " if task.has_success else "return; ") * any(row.seeds for row in rows)
    lines = [[name(row), _seeds(row), *(_cell(row, measure) for measure in measures)] for row in rows]
    return Section(task.label, score + describe(task.protocol, ", "), lines)


def _seeds(row: Row) -> str:
    unfinished = f" +{row.unfinished} unfinished" if row.unfinished else ""
    return f"{row.seeds}{DEPENDENT * row.shares_pretraining}{UNEQUAL * bool(row.unequal_budget)}{unfinished}"


def _decimals(row: Row, measure: str) -> int:
    if row.score_is == "success" or measure not in ("offline", "final"):
        return 3 if measure == "regret" else 1
    estimate: Estimate = getattr(row, measure)  # a return, which may be of any size
    size = max(abs(estimate.value), estimate.half_width or 0)
    return min(2 - math.floor(math.log10(size)), 6) if 1e-9 < size < 1 else 1


def _cell(row: Row, measure: str) -> str:
    estimate: Estimate | None = getattr(row, measure)
    if estimate is None:
        return MISSING
    decimals = _decimals(row, measure)
    value = f"{estimate.value:{'+' if row.baseline else '-'}z.{decimals}f}"
    if estimate.half_width is None:
        return value + TIED * estimate.is_tied
    return f"{value} ± {max(estimate.half_width, 10**-decimals):.{decimals}f}"  # never rounded to nothing
