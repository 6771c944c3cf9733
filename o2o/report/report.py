"""Puts a report together."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from o2o.errors import O2OError, did_you_mean
from o2o.report import formats
from o2o.report.choice import Methods, choose
from o2o.report.groups import Task, group_runs
from o2o.report.labels import name_groups
from o2o.report.output import check_free, replace_report
from o2o.report.provenance import (
    borrowed_pretrainings,
    data_problems,
    derived_values,
    gaits,
    mixed_versions,
    own_code,
    run_records,
    unpublished,
)
from o2o.report.rows import Row
from o2o.report.runs import find_runs
from o2o.report.tables import Table, make_tables
from o2o.report.task_names import name_tasks

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from o2o.report.figures.plot import Plot

Folders = str | Path | Sequence[str | Path]
PAGE = "index.html"
PRINTED = ("results", "paired", "iqm")


@dataclass(frozen=True)
class Report:
    """Print it for the terminal's tables."""

    tasks: list[Task]
    tables: dict[str, Table]
    warnings: list[str]
    curves: Sequence[str] = ()  # metrics that get a figure of their own

    @property
    def rows(self) -> list[Row]:
        return self.tables["results"].rows

    @cached_property
    def plots(self) -> dict[str, "Plot"]:
        """Adds to the warnings the maps that can't be read."""
        from o2o.report.figures import curves, maps, plot, sensitivity  # late, so that tables don't wait

        plots = [*curves.curve_plots(self.tasks, self.curves), *sensitivity.sensitivity_plots(self.tasks)]
        return plot.by_file_name([*plots, *maps.map_plots(self.tasks, self.warnings)])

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
        warnings = "\n".join(f"warning: {formats.printable(warning)}" for warning in self.warnings)
        return "\n\n".join(filter(None, [*blocks, warnings]))

    def write(self, out: str | Path) -> Path:
        """Returns the path of the web page."""
        from o2o.report.page import as_page

        out = Path(out).expanduser()
        texts = {"runs.csv": formats.as_csv(run_records(self.tasks))}
        for name, table in self.tables.items():
            texts |= {f"{name}.md": formats.as_markdown(table), f"{name}.tex": formats.as_latex(table)}
            if table.rows:
                texts[f"{name}.csv"] = formats.as_csv([formats.as_record(row) for row in table.rows])
        check_free(out, [PAGE, *texts])  # before the slow part

        renders = {name: plot.render() for name, plot in self.plots.items()}
        figures = [(plot, renders[name]["png"]) for name, plot in self.plots.items()]
        texts[PAGE] = as_page(self.tasks, list(self.tables.values()), figures, self.warnings)
        images = {f"{name}.{kind}": image for name, each in renders.items() for kind, image in each.items()}
        replace_report(out, images | {name: text.encode() for name, text in texts.items()})
        return out / PAGE


def make_report(
    dirs: Folders, baseline: str | None = None, methods: Methods | None = None, curves: Sequence[str] = ()
) -> Report:
    """Reads the runs under `dirs`, and writes nothing."""
    folders = [Path(folder).expanduser() for folder in ([dirs] if isinstance(dirs, str | Path) else dirs)]
    warnings: list[str] = []
    tasks = group_runs(find_runs(folders, warnings), warnings)
    notes = [*name_groups(tasks), *name_tasks(tasks)]
    tasks = choose(tasks, [methods] if isinstance(methods, str) else methods, baseline)
    curves = [curves] if isinstance(curves, str) else curves
    _check_logged(curves, tasks)
    notes += [*borrowed_pretrainings(tasks), *derived_values(tasks), *gaits(tasks)]
    notes += [*own_code(tasks), *unpublished(tasks)]
    warnings += [*data_problems(tasks), *mixed_versions(tasks)]
    # These bear on the numbers, so they go wherever a table goes.
    tables = {table.name: table for table in make_tables(tasks, list(dict.fromkeys(notes + warnings)))}
    return Report(tasks, tables, [*warnings, *mixed_versions(tasks, ["o2o"])], curves)


def _check_logged(metrics: Sequence[str], tasks: Sequence[Task]) -> None:
    runs = (run for task in tasks for group in task.groups for run in group.runs + group.unfinished)
    logged = {name for run in runs for line in run.metrics for name in line} if metrics else set()
    for metric in metrics:
        _require("A curve", metric, sorted(logged - {"phase", "step"}))


def _require(what: str, name: str, known: Sequence[str]) -> None:
    if name not in known:
        raise O2OError(f"{what} must be one of {', '.join(known)}, got {name!r}.{did_you_mean(name, known)}")
