"""A figure that is drawn on demand, and the look that all of them share."""

import io
import itertools
import math
import re
import textwrap
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import matplotlib.style
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from o2o.common.columns import printable
from o2o.report.groups import Task
from o2o.report.labels import ALGORITHM_ORDER, methods

PANEL_WIDTH, PANEL_HEIGHT = 2.7, 2.1  # inches
MOST_COLUMNS = 4
CROWDED = 4  # with more methods than this, bands hide each other
DOTS_PER_INCH = 150
# One for each of ALGORITHM_ORDER: Okabe and Ito's colours and some of Tol's, for colour-blind readers.
COLORS = (
    "#D55E00",
    "#0072B2",
    "#009E73",
    "#E69F00",
    "#CC79A7",
    "#56B4E9",
    "#000000",
    "#999933",
    "#44AA99",
    "#661100",
    "#6A3D9A",
)
MARKERS = "osD^vPX<8dp"
OTHER_COLORS = ("#882255", "#332288", "#8C613C", "#AA55EE", "#225522", "#999999")
OTHER_MARKERS = ">phd*H"
BASELINE_STYLE: dict[str, Any] = {"color": "0.35", "linestyle": "--", "linewidth": 1}
STYLE = {
    "font.size": 8.5,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "axes.grid": True,
    "grid.color": "0.92",
    "axes.axisbelow": True,
    "legend.frameon": False,
    "lines.linewidth": 1.4,
    "lines.markersize": 3.5,
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "text.parse_math": False,  # a dollar sign in a user's text is a dollar sign
}


@contextmanager
def _styled() -> Iterator[None]:
    with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


@dataclass(frozen=True)
class Plot:
    name: str  # of its files
    title: str
    caption: str
    painter: Callable[[], Figure]

    def draw(self) -> Figure:
        with _styled():
            return self.painter()

    def render(self) -> dict[str, bytes]:
        """By file extension. No date goes in, so the same runs give the same bytes."""
        png, pdf = io.BytesIO(), io.BytesIO()
        with _styled():
            figure = self.painter()
            figure.savefig(png, format="png", dpi=DOTS_PER_INCH)
            figure.set_layout_engine("none")  # laying out is half the work, and is done
            figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
        return {"png": png.getvalue(), "pdf": pdf.getvalue()}


def by_file_name(plots: Sequence[Plot]) -> dict[str, Plot]:
    """Renames each, since its name may hold a user's text."""
    named: dict[str, Plot] = {}
    for plot in plots:
        stem = re.sub(r"[^a-z0-9_]+", "-", plot.name.lower())[:100].strip("-")
        name = next(n for n in [stem, *(f"{stem}-{i + 2}" for i in range(len(named)))] if n not in named)
        named[name] = replace(plot, name=name)
    return named


def band_opacity(methods: int) -> float:
    return 0.18 if methods <= CROWDED else 0.07


def wrapped(text: str, width: int = 30) -> str:
    return textwrap.fill(printable(text), width, break_on_hyphens=False, max_lines=4, placeholder=" …")


def panel_title(task_label: str) -> str:
    """A variant goes on a line of its own."""
    return "\n".join(map(wrapped, task_label.split(", ", 1)))


def line_styles(names: Sequence[str]) -> dict[str, dict[str, Any]]:
    """A shipped algorithm looks the same in every report, and no variant looks like it."""
    styles = {}
    free = dict(zip(ALGORITHM_ORDER, zip(COLORS, MARKERS, strict=True), strict=True))
    others = itertools.count()
    for name in sorted(names, key=lambda name: " (" in name):
        laps, look = 0, free.pop(name.partition(" (")[0], None)  # another budget alone makes no variant
        if look is None:
            laps, place = divmod(next(others), len(OTHER_COLORS))
            look = OTHER_COLORS[place], OTHER_MARKERS[place]
        styles[name] = {"color": look[0], "marker": look[1], "linestyle": ("-", "--", "-.")[laps % 3]}
    return {name: styles[name] for name in names}


def method_styles(tasks: Sequence[Task]) -> dict[str, dict[str, Any]]:
    """A method that was renamed keeps its look."""
    usual = {group.method: group.usual_name for task in tasks for group in task.groups}
    styles = line_styles([usual[method] for method in methods(tasks)])
    return {method: styles[usual[method]] for method in methods(tasks)}


def panels(rows: int, columns: int, tasks: Sequence[str], height: float = PANEL_HEIGHT) -> tuple[Figure, Any]:
    """A lone task gives the figure its title."""
    figure = Figure(figsize=(max(columns * PANEL_WIDTH, 4), rows * height + 0.2), layout="constrained")
    if len(tasks) == 1:
        figure.suptitle(wrapped(tasks[0], 70), fontsize=9)
    return figure, figure.subplots(rows, columns, squeeze=False)


def measure_by_task(measures: int, tasks: Sequence[str]) -> tuple[Figure, list[list[Axes]]]:
    """Axes as [measure][task]: side by side for one task, else a titled column for each task."""
    if len(tasks) == 1:
        figure, axes = panels(1, measures, tasks)
        return figure, [[each] for each in axes[0]]
    blocks = math.ceil(len(tasks) / MOST_COLUMNS)
    figure, axes = panels(blocks * measures, math.ceil(len(tasks) / blocks), tasks)
    by_measure = [list(axes[measure::measures].flat) for measure in range(measures)]
    for top, task in zip(by_measure[0], tasks, strict=False):
        top.set_title(panel_title(task))
    for spare in (spare for row in by_measure for spare in row[len(tasks) :]):
        spare.remove()
    return figure, [row[: len(tasks)] for row in by_measure]


def add_legend(figure: Figure, handles: Mapping[str, Artist]) -> None:
    """Below the panels, in as many columns as fit. The figure grows to hold it."""
    labels = [wrapped(label, 48) for label in handles]
    width, height = figure.get_size_inches()
    longest = max(len(line) for label in labels for line in label.splitlines())
    columns = max(1, min(len(labels), int(width / (0.6 + 0.068 * longest))))
    lines = -(-len(labels) // columns) * max(label.count("\n") + 1 for label in labels)
    figure.set_size_inches(width, height + 0.1 + 0.17 * lines)
    figure.legend(list(handles.values()), labels, loc="outside lower center", ncols=columns)
