"""Puts a report together."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from o2o.common.columns import printable
from o2o.errors import O2OError, did_you_mean
from o2o.report import formats
from o2o.report.choice import Methods, choose
from o2o.report.groups import Task, group_runs
from o2o.report.intervals import SPREADS
from o2o.report.labels import name_groups
from o2o.report.output import check_free, replace_report
from o2o.report.provenance import data_problems, mixed_versions, run_records
from o2o.report.recorded import RecordedRun
from o2o.report.recorded_tables import recorded_tables
from o2o.report.rows import Row
from o2o.report.runs import find_runs
from o2o.report.tables import Table, make_tables
from o2o.report.task_names import name_tasks

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from o2o.report.figures.plot import Plot

Folders = str | Path | Sequence[str | Path]
PAGE = "index.html"
PRINTED = ("results", "published", "paired", "iqm", "improvement", "rounds", "held_out")


@dataclass(frozen=True)
class Report:
    """Print it for the terminal's tables."""

    tasks: list[Task]
    tables: dict[str, Table]
    warnings: list[str]
    curves: Sequence[str] = ()  # metrics that get a figure of their own
    recorded: Sequence[RecordedRun] = ()

    @property
    def rows(self) -> list[Row]:
        return self.tables["results"].rows if self.tasks else []

    @cached_property
    def plots(self) -> dict[str, "Plot"]:
        """Adds to the warnings the maps that can't be read."""
        # Late, so that tables don't wait.
        from o2o.report.figures import curves, maps, plot, profiles, recorded, sensitivity

        plots = []
        if self.tasks:
            plots += [*curves.curve_plots(self.tasks, self.curves), *profiles.profile_plots(self.tasks)]
            plots += [*sensitivity.sensitivity_plots(self.tasks), *maps.map_plots(self.tasks, self.warnings)]
        return plot.by_file_name([*plots, *recorded.recorded_plots(self.recorded, self.curves)])

    def figure(self, name: str) -> "Figure":
        _require("The figure's name", name, list(self.plots))
        return self.plots[name].draw()

    def __str__(self) -> str:
        shown = [table for table in self.tables.values() if table.name in PRINTED]
        said = set(self.warnings)
        blocks = []
        for table in shown:
            heading = f"== {table.title} ==\n" if len(shown) > 1 else ""
            blocks.append(heading + formats.as_terminal(table, [n for n in table.notes if n not in said]))
            said.update(table.notes)
        warnings = "\n".join(f"warning: {printable(warning)}" for warning in self.warnings)
        return "\n\n".join(filter(None, [*blocks, warnings]))

    def write(self, out: str | Path) -> Path:
        """Returns the path of the web page."""
        from o2o.report.page import as_page

        out = Path(out).expanduser()
        texts = {"runs.csv": formats.as_csv(run_records(self.tasks))} if self.tasks else {}
        for name, table in self.tables.items():
            texts |= {f"{name}.md": formats.as_markdown(table), f"{name}.tex": formats.as_latex(table)}
            if records := table.records or [formats.as_record(row) for row in table.rows]:
                texts[f"{name}.csv"] = formats.as_csv(records)
        check_free(out, [PAGE, *texts])  # before the slow part

        renders = {name: plot.render() for name, plot in self.plots.items()}
        figures = [(plot, renders[name]["png"]) for name, plot in self.plots.items()]
        texts[PAGE] = as_page(self.tasks, list(self.tables.values()), figures, self.warnings)
        images = {f"{name}.{kind}": image for name, each in renders.items() for kind, image in each.items()}
        replace_report(out, images | {name: text.encode() for name, text in texts.items()})
        return out / PAGE


def make_report(
    dirs: Folders,
    baseline: str | None = None,
    methods: Methods | None = None,
    curves: Sequence[str] = (),
    spread: str = "ci",
) -> Report:
    """Reads the runs under `dirs`, and writes nothing."""
    _require("The spread", spread, list(SPREADS))
    folders = [Path(folder).expanduser() for folder in ([dirs] if isinstance(dirs, str | Path) else dirs)]
    warnings: list[str] = []
    runs, recorded = find_runs(folders, warnings)
    if tasks := group_runs(runs, spread):
        name_groups(tasks)
        name_tasks(tasks)
    tasks = choose(tasks, [methods] if isinstance(methods, str) else methods, baseline)
    curves = [curves] if isinstance(curves, str) else curves
    _check_logged(curves, tasks, recorded)
    warnings += [warning for task in tasks for group in task.groups for warning in group.warnings]
    warnings += [*data_problems(tasks), *mixed_versions(tasks)]
    scored = make_tables(tasks, warnings) if tasks else []
    tables = {table.name: table for table in [*scored, *recorded_tables(recorded)]}
    return Report(tasks, tables, [*warnings, *mixed_versions(tasks, ["o2o"])], curves, recorded)


def _check_logged(metrics: Sequence[str], tasks: Sequence[Task], recorded: Sequence[RecordedRun]) -> None:
    runs = (run for task in tasks for group in task.groups for run in group.runs + group.unfinished)
    histories = [*(run.metrics for run in runs), *(run.metrics for run in recorded)]
    logged = {name for lines in histories for line in lines for name in line} if metrics else set()
    for metric in metrics:
        _require("A curve", metric, sorted(logged - {"phase", "step"}))


def _require(what: str, name: str, known: Sequence[str]) -> None:
    if name not in known:
        raise O2OError(f"{what} must be one of {', '.join(known)}, got {name!r}.{did_you_mean(name, known)}")
