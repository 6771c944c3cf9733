"""The figures that a set of runs gives rise to."""

from collections.abc import Sequence

from o2o.report.figures.curves import curve_plots
from o2o.report.figures.maps import map_plots
from o2o.report.figures.plot import Plot
from o2o.report.figures.sensitivity import sensitivity_plots
from o2o.report.groups import Task


def plan_plots(tasks: Sequence[Task], warnings: list[str]) -> list[Plot]:
    """Adds to `warnings` the maps that can't be read."""
    return [*curve_plots(tasks), *sensitivity_plots(tasks), *map_plots(tasks, warnings)]
