"""The report as one web page, which needs no other file."""

import base64
from importlib.resources import files
from typing import Any

import jinja2

from o2o.common.columns import printable
from o2o.report.cells import Best
from o2o.report.figures.plot import Plot
from o2o.report.groups import Task
from o2o.report.provenance import differing_settings, run_records
from o2o.report.tables import Table


def _shown(value: Any) -> Any:
    return printable(value) if type(value) is str and not value.isprintable() else value


def as_page(
    tasks: list[Task], tables: list[Table], figures: list[tuple[Plot, bytes]], warnings: list[str]
) -> str:
    """`figures` are the plots, each with its PNG."""
    environment = jinja2.Environment(
        autoescape=True, finalize=_shown, undefined=jinja2.StrictUndefined, trim_blocks=True
    )
    environment.tests["best"] = lambda cell: isinstance(cell, Best)
    template = environment.from_string(files("o2o.report").joinpath("page.html").read_text(encoding="utf-8"))
    return template.render(
        tasks=tasks,
        tables=tables,
        figures=[(plot, base64.b64encode(png).decode()) for plot, png in figures],
        warnings=warnings,
        differing_settings=differing_settings,
        runs=run_records(tasks),
    )
