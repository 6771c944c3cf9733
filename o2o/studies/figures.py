"""Draws a study's figures, and writes the numbers behind each beside it."""

import csv
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

from o2o.common.student import CONFIDENCE
from o2o.studies.results import Panel, estimate

PANEL_INCHES = (4.2, 3.1)
SHORT_LABEL = 12  # characters
LOOK: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "legend.fontsize": 8,
    "pdf.fonttype": 42,  # venues refuse Type 3 fonts
}


def _use_log_scale(axes: Axes) -> None:
    low, high = axes.dataLim.intervaly
    axes.set_yscale("log")
    axes.yaxis.set_major_locator(LogLocator(subs=(1,) if high > 300 * low else (1, 2, 5)))
    axes.yaxis.set_major_formatter("{x:,g}")
    axes.yaxis.set_minor_formatter(NullFormatter())


def _draw(axes: Axes, panel: Panel) -> None:
    for curve in panel.curves:
        mean, low, high, _ = estimate(curve.samples, geometric=panel.geometric)
        color, dashes = curve.style
        shown = np.where(np.isfinite(mean) & np.isfinite(low), mean, np.nan)
        if panel.points:
            axes.errorbar(
                curve.x, shown, high - mean, color=color, ls=dashes, marker="o", ms=3, label=curve.label
            )
        else:
            axes.plot(curve.x, shown, color=color, ls=dashes, lw=1.4, label=curve.label)
            axes.fill_between(curve.x, low, high, color=color, alpha=0.18, lw=0)
    if panel.geometric and np.isfinite(axes.dataLim.intervaly).all():
        _use_log_scale(axes)
    if not panel.points:
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 2.5, 5, 10]))
        axes.set_xlim(0, panel.curves[0].x[-1])
    axes.set(title=panel.title, xlabel=panel.x_label, ylabel=panel.y_label)
    axes.grid(alpha=0.25, lw=0.5)


def _add_legends(figure: Figure, panels: list[Panel]) -> None:
    """Outside the axes, where no curve can cross them, and only once if all panels show the same series."""
    if len({tuple((curve.label, curve.style) for curve in panel.curves) for panel in panels}) == 1:
        figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
        return
    for axes, panel in zip(figure.axes, panels, strict=True):
        columns = 2 if max(len(curve.label) for curve in panel.curves) > SHORT_LABEL else 3
        axes.legend(loc="upper center", bbox_to_anchor=(0.45, -0.2), ncols=columns, columnspacing=1)


def _caption(panels: list[Panel]) -> str:
    curves = [curve for panel in panels for curve in panel.curves]
    mean = "Geometric mean" if panels[0].geometric else "Mean"
    gaps = " A gap: infinite in some trial." * any(np.isinf(curve.samples).any() for curve in curves)
    return f"{mean} of {len(curves[0].samples)} trials, with pointwise {CONFIDENCE:.0%} t intervals.{gaps}"


def _write_numbers(path: Path, rows: list[list[Panel]]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["panel", "quantity", "series", "x", "mean", "low", "high", "sd", "trials"])
        for panel in (panel for row in rows for panel in row):
            for curve in panel.curves:
                columns = (curve.x, *estimate(curve.samples, geometric=panel.geometric))
                for point in zip(*(column.tolist() for column in columns), strict=True):
                    writer.writerow([panel.title, panel.y_label, curve.label, *point, len(curve.samples)])


def save_figure(folder: Path, name: str, rows: list[list[Panel]]) -> None:
    """Writes NAME.png, NAME.pdf and NAME.csv."""
    _write_numbers(folder / f"{name}.csv", rows)
    panels = [panel for row in rows for panel in row]
    with matplotlib.rc_context(LOOK):
        width, height = PANEL_INCHES
        figure = Figure(figsize=(width * len(rows[0]), height * len(rows) + 0.2), layout="constrained")
        grid = figure.subplots(len(rows), len(rows[0]), squeeze=False)
        for row, row_axes in zip(rows, grid, strict=True):
            first_showing: dict[str, Axes] = {}
            for panel, axes in zip(row, row_axes, strict=True):
                # Neighbours that show one quantity share a scale, so that heights can be compared.
                if first_showing.setdefault(panel.y_label, axes) is not axes:
                    axes.sharey(first_showing[panel.y_label])
                _draw(axes, panel)
        _add_legends(figure, panels)
        figure.supxlabel(_caption(panels), fontsize=7.5, color="0.35")
        figure.savefig(folder / f"{name}.png", dpi=150)
        figure.savefig(folder / f"{name}.pdf", metadata={"CreationDate": None})
