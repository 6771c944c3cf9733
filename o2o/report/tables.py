"""Lays the rows out as tables of plain text, which `formats` then escapes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from statistics import mode
from typing import Any

from o2o.report import across, published
from o2o.report.cells import DEPENDENT, MISSING, TIED, UNEQUAL, cell, decimals, lines_of, marked, seeds_cell
from o2o.report.groups import Group, Task, partition
from o2o.report.intervals import SPREADS, Estimate
from o2o.report.labels import methods
from o2o.report.notes import notes_on
from o2o.report.provenance import differences_across_tasks
from o2o.report.rows import MEASURES, Row, gain_rows, paired_rows, result_row
from o2o.report.settings import describe
from o2o.schema import BOUNDED_SCORES

SCORES = MEASURES[:3]
# Each is a note on any table whose cells hold its key.
EXPLAINED = {
    "[": "[low, high] stands for a ± that would reach past what is possible, and is cut there.",
    "unfinished": "Unfinished runs count in no number.",
    "diverged": "Diverged runs count in no number, so a mean beside them is that of the survivors.",
    "damaged": "Damaged runs count in no number.",
    TIED: f"{TIED} No interval: the seeds show no spread, which doesn't prove that there is none.",
    DEPENDENT: f"{DEPENDENT} These seeds share a pretraining, so they are not independent: the interval "
    "leaves out how much pretraining varies.",
}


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
    groups: list[Group] = field(default_factory=list, repr=False)  # those that it shows
    records: list[dict[str, Any]] = field(default_factory=list)  # its numbers, where they are no rows


def make_tables(tasks: Sequence[Task], warnings: Sequence[str]) -> list[Table]:
    """`warnings` bear on the numbers, so they go wherever a table goes."""
    tables = [_results(tasks), _published(tasks), *_overviews(tasks), _paired(tasks), _gains(tasks)]
    tables = [table for table in (*tables, _aggregate(tasks), _improvement(tasks)) if table.sections]
    for table in tables:
        cells = "".join(text for section in table.sections for line in section.lines for text in line[1:])
        table.notes.extend(text for key, text in EXPLAINED.items() if key in cells)
        table.notes.extend([*notes_on(table.groups, tasks), *dict.fromkeys(warnings)])
    return tables


def _spread(tasks: Sequence[Task]) -> str:
    return f"± {SPREADS[tasks[0].spread]}"


def _groups(tasks: Sequence[Task], rows: Sequence[Row]) -> list[Group]:
    names = {(row.task, name) for row in rows for name in (row.method, row.baseline)}
    return [group for task in tasks for group in task.groups if (task.label, group.label) in names]


def _sections(tasks: Sequence[Task], rows: list[Row], measures: Sequence[str] = MEASURES) -> list[Section]:
    sections = []
    for task in tasks:
        own = [row for row in rows if row.task == task.label]
        score = f"{task.score_name}{' in %' * task.has_success}; " * any(row.seeds for row in own)
        lines = lines_of(own, measures, task.baseline_name)
        sections.append(Section(task.label, score + describe(task.protocol, ", "), lines))
    return [section for section in sections if section.lines]


def _unequal_budgets(rows: Sequence[Row]) -> Iterator[str]:
    for row in rows:
        if budget := row.unequal_budget:
            yield f"{UNEQUAL} The budgets differ on {row.task}: {row.method} has {budget}."


def _results(tasks: Sequence[Task]) -> Table:
    rows = [result_row(task, group) for task in tasks for group in task.groups]
    columns = ["method", "seeds", "offline", "→ final", "regret", "offline length", "→ final"]
    notes = [f"Mean {_spread(tasks)} over seeds."] * any(row.seeds > 1 for row in rows)
    notes += ["One seed gives no interval."] * any(row.seeds == 1 for row in rows)
    sections, groups = _sections(tasks, rows), _groups(tasks, rows)
    return Table("results", "Offline to online", columns, sections, [" ".join(notes)], rows, groups)


def _published(tasks: Sequence[Task]) -> Table:
    """A table of its own, so that no quoted number is pooled, paired or set in bold with the user's."""
    rows: list[Row] = []
    sections, sources = [], {}
    for task in filter(published.is_official, tasks):
        own = [result_row(task, group, source="run here") for group in task.groups]
        (section,) = _sections([task], own, SCORES)
        lines = [[str(text) for text in (*line, "run here")] for line in section.lines]
        rows += own
        for result in published.published_on(task):
            texts, source = [getattr(result, m) for m in SCORES], f"not run here: {result.source}"
            lines.append([result.method, str(published.SEEDS), *(text or MISSING for text in texts), source])
            sources[result.source] = published.SOURCES[result.source]
            offline, final, regret = (Estimate(float(t), None, published.SEEDS) if t else None for t in texts)
            rows.append(
                Row(
                    task=task.label,
                    method=result.method,
                    score_is=task.score_is,
                    seeds=published.SEEDS,
                    offline=offline,
                    final=final,
                    regret=regret,
                    protocol=published.PROTOCOL.replace(",", ""),
                    source=f"{source}: {sources[result.source]}",
                )
            )
        sections.append(Section(section.heading, section.detail, lines))
    notes = [
        f"Runs made here: mean {_spread(tasks)} over seeds. The other rows were not run here: they are "
        f"published means, from other code and D4RL's older simulator, with {published.PROTOCOL}.",
        *(f"{name}: {citation}" for name, citation in sources.items()),
        "The data here is taken to be D4RL's by its file's name, since D4RL publishes no checksum.",
    ]
    columns = ["method", "seeds", "offline", "→ final", "regret", "source"]
    groups = _groups(tasks, rows)
    return Table("published", "Beside published results", columns, sections, notes, rows, groups)


def _paired(tasks: Sequence[Task]) -> Table:
    rows = [row for task in tasks for row in paired_rows(task)]
    measures, baseline = (*SCORES, "length"), tasks[0].baseline_name
    columns = ["method", "pairs", *(f"Δ {measure}" for measure in measures)]
    notes = [
        f"Mean {_spread(tasks)} of the method less {baseline} on the same seed, with no correction for "
        "the number of comparisons. Regrets are compared only if evaluated at the same steps.",
        *_unequal_budgets(rows),
    ]
    sections, groups = _sections(tasks, rows, measures), _groups(tasks, rows)
    return Table("paired", f"Differences from {baseline}", columns, sections, notes, rows, groups)


def _gains(tasks: Sequence[Task]) -> Table:
    """With one seed, the first table says as much."""
    by_task = [list(gain_rows(task)) for task in tasks]
    rows = [row for each in by_task if any(row.seeds > 1 or row.left_out for row in each) for row in each]
    columns = ["method", "seeds", "Δ score", "Δ length"]
    notes = [f"Mean {_spread(tasks)} of each run's final evaluation less its offline one."]
    sections, groups = _sections(tasks, rows, ("final", "length")), _groups(tasks, rows)
    return Table("gains", "What fine-tuning added", columns, sections, notes, rows, groups)


def _aggregate(tasks: Sequence[Task]) -> Table:
    scored = across.on_one_scale(tasks)
    rows, pooled = list(across.iqm_rows(scored)), across.on_every_task(scored)
    notes = [f"Interquartile mean {_spread(tasks)}, from a jackknife over seeds."]
    notes += differences_across_tasks(scored)
    waiting = [task for task in tasks if not any(group.runs for group in task.groups)]
    if others := [t.label for t in tasks if t.score_is in BOUNDED_SCORES and t not in scored + waiting]:
        notes.append(f"Left out for another measure: {'; '.join(others)}.")
    if waiting:
        notes.append(f"Left out for lack of a finished run: {'; '.join(task.label for task in waiting)}.")
    if absent := [method for method in methods(scored) if method not in pooled]:
        notes.append(f"Left out for lack of a task: {'; '.join(absent)}.")
    detail = "; ".join(task.label for task in scored)
    sections = [Section(rows[0].task, detail, lines_of(rows, SCORES))] if rows else []
    columns = ["method", "fewest seeds", "offline", "→ final", "regret"]
    groups = [group for each in pooled.values() for group in each]
    return Table("iqm", "Across tasks", columns, sections, notes, rows, groups)


def _improvement(tasks: Sequence[Task]) -> Table:
    baseline = tasks[0].baseline_name
    contests = [met for method in methods(tasks) if len(met := across.meetings(tasks, method)) > 1]
    rows, sections = [], []
    for alike in partition(contests, tuple):
        own = list(map(across.improvement_row, alike))
        sections.append(Section(f"Over {len(alike[0])} tasks", own[0].task, lines_of(own, SCORES, baseline)))
        rows += own
    notes = [
        f"The probability that a run of the method beats a run of {baseline} on a task drawn at random, "
        f"{_spread(tasks)}, from a jackknife over seeds. A tie counts half, so 0.5 is no difference.",
        *differences_across_tasks([task for task in tasks if any(task in met for met in contests)]),
        *_unequal_budgets(rows),
    ]
    columns = ["method", "fewest seeds", "higher offline", "higher final", "lower regret"]
    groups = [group for met in contests for pair in met.values() for group in pair]
    title = f"Probability of improvement on {baseline}"
    return Table("improvement", title, columns, sections, notes, rows, groups)


def _overviews(tasks: Sequence[Task]) -> Iterator[Table]:
    """A paper's layout: a line for each method, and a column for each task."""
    rows = {(group.method, task): result_row(task, group) for task in tasks for group in task.groups}
    by_column = {task: [row.seeds for (_, on), row in rows.items() if on is task] for task in tasks}
    usual = {task: mode(counts) for task, counts in by_column.items()}
    unusual = {key for key, row in rows.items() if row.left_out or row.seeds != usual[key[1]]}
    counts = list(map(str, usual.values()))
    seeds = f"{', '.join(counts)}, by column" if len(set(counts)) > 1 else counts[0]
    seeds += ", or as in parentheses" * bool(unusual)

    def text(method: str, task: Task, before: str, measure: str) -> str:
        if (row := rows.get((method, task))) is None:
            return ""
        start = getattr(row, before) if before else None
        offline = f"{start.value:z.{decimals(row, before)}f} → " if start else ""
        remark = f" ({seeds_cell(row)})" if (method, task) in unusual else DEPENDENT * row.shares_pretraining
        rivals = [other for (_, on), other in rows.items() if on is task]
        return marked(offline + cell(row, measure) + remark, row, rivals, measure)

    columns = [
        "method",
        *(task.label + f" ({task.score_name})" * (task.score_is != "success") for task in tasks),
    ]
    notes = [f"Mean {_spread(tasks)}. Seeds: {seeds}.", *differences_across_tasks(tasks)]
    for name, title, before, measure in (
        ("scores", "Offline → final score", "offline", "final"),
        ("regrets", "Regret", "", "regret"),
        ("lengths", "Offline → final episode length", "offline_length", "length"),
    ):
        if len(tasks) > 1 and any(getattr(row, measure) for row in rows.values()):
            shown = {method for (method, _), row in rows.items() if getattr(row, measure) or row.left_out}
            lines = [[m, *(text(m, t, before, measure) for t in tasks)] for m in methods(tasks) if m in shown]
            groups = [group for task in tasks for group in task.groups if group.method in shown]
            yield Table(name, f"{title} by task", columns, [Section("", "", lines)], list(notes), [], groups)
