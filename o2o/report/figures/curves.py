"""Metrics against steps: a line for each group's mean, and a band for its interval."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, MaxNLocator

from o2o.report import intervals
from o2o.report.figures.plot import (
    BASELINE_STYLE,
    CROWDED,
    Plot,
    add_legend,
    band_opacity,
    measure_by_task,
    method_styles,
    panel_title,
    panels,
    wrapped,
)
from o2o.report.groups import Group, Task
from o2o.report.intervals import SHARE, SPREADS, UNLIMITED, Limits
from o2o.report.runs import Run

Shown = dict[Task, list[Group]]

MOST_MARKERS = 12
PHASES = ("offline", "online")
BANDS = "Unsmoothed mean over finished seeds ± {}, cut at what is possible."
BETWEEN = " Where seeds were measured at different steps, each is read off its own straight line."
TRUST = "Both are over the training batches, and σ is the standard deviation that the check reads. "
ONE_SEED: dict[str, Any] = {"linewidth": 0.5, "alpha": 0.7}
DATA_LEVEL: dict[str, Any] = {"color": "0.45", "linestyle": "-.", "linewidth": 0.9}
UNFINISHED: dict[str, Any] = {"linestyle": ":", "linewidth": 1, "marker": ".", "markersize": 2}


@dataclass(frozen=True)
class Quantity:
    phase: str
    metric: str
    label: str
    scale: float = 1
    limits: Limits = UNLIMITED
    stand_in: str | None = None  # the metric to draw for a run that lacks this one
    is_plain: bool = False  # else eval/success stands for the task's score

    def on(self, task: Task) -> "Quantity":
        if self.metric.endswith("/length"):
            return replace(self, limits=task.limits("length"))
        if self.is_plain or self.metric != "eval/success":
            return self
        label, scale = (f"{task.score_name} (%)", 100) if task.has_success else (task.score_name, 1)
        return Quantity(self.phase, f"eval/{task.score_is}", label, scale, task.limits("final"))

    def curves(self, runs: Sequence[Run]) -> list[dict[int, float]]:
        second = self.stand_in or self.metric
        curves = [run.curve(self.phase, self.metric) or run.curve(self.phase, second) for run in runs]
        return [{step: self.scale * value for step, value in curve.items()} for curve in curves if curve]


PRETRAINING = Quantity("offline", "eval/success", "success (%)", 100)
SCORE = Quantity("online", "eval/success", "success (%)", 100)
LENGTH = Quantity("online", "eval/length", "episode length")
TRUSTED = Quantity("online", "trust/fraction", "trusted fraction", limits=SHARE)
# With gate=actor, a run has only the stand-in.
SIGMA = Quantity("online", "trust/std", "ensemble σ", limits=(0, math.inf), stand_in="critic/std")


def curve_plots(tasks: Sequence[Task], extra: Sequence[str] = ()) -> Iterator[Plot]:
    styles = method_styles(tasks)

    def plot(name: str, title: str, quantities: Sequence[Quantity], lead: str = "") -> Iterator[Plot]:
        if shown := _having([q for q in quantities if q is not SIGMA], tasks):  # every critic has a σ
            present = [quantity for quantity in quantities if _having([quantity], list(shown))]
            yield Plot(name, title, lead + _caption(shown, present), partial(_draw, shown, present, styles))

    yield from plot(
        "curves",
        "Learning curves",
        [PRETRAINING] * (len(tasks) == 1) + [SCORE] + [LENGTH] * any(map(_lengths_vary, tasks)),
    )
    if crowded := {task: groups for task, groups in _having([SCORE], tasks).items() if len(groups) > CROWDED}:
        painter = partial(_draw_apart, crowded, styles)
        yield Plot("curves-by-method", "Each method alone", _caption(crowded, [SCORE]), painter)
    if len(tasks) > 1:
        yield from plot("pretraining", "Pretraining", [PRETRAINING])
    yield from plot("trust", "Trust during fine-tuning", [TRUSTED, SIGMA], TRUST)
    for metric in extra:
        limits = SHARE if metric.endswith(("success", "/fraction")) else UNLIMITED
        limits = SIGMA.limits if metric in (SIGMA.metric, SIGMA.stand_in) else limits
        quantities = [Quantity(phase, metric, metric, limits=limits, is_plain=True) for phase in PHASES]
        yield from plot(f"curve-{metric}", metric, quantities)


def _lengths_vary(task: Task) -> bool:
    runs = [run for group in task.groups for run in group.runs + group.unfinished]
    return len({length for curve in LENGTH.curves(runs) for length in curve.values()}) > 1


def _having(quantities: Sequence[Quantity], tasks: Sequence[Task]) -> Shown:
    """The groups that recorded any of `quantities`."""
    shown = {task: [g for g in task.groups if any(_has(task, g, q) for q in quantities)] for task in tasks}
    return {task: groups for task, groups in shown.items() if groups}


def _has(task: Task, group: Group, quantity: Quantity) -> bool:
    drawn = group.fine_tunes or quantity.phase == "offline"
    return drawn and bool(quantity.on(task).curves(group.runs + group.unfinished))


def _caption(shown: Shown, quantities: Sequence[Quantity]) -> str:
    groups = [group for each in shown.values() for group in each]
    if all(len(group.runs) < 2 for group in groups):
        return "Each line is one seed, unsmoothed."
    shared = dict.fromkeys(group.method for group in groups if group.shares_pretraining)
    caveat = f" Seeds share a pretraining, and are not independent, in: {'; '.join(shared)}." * bool(shared)
    is_ragged = any(
        len(set(map(frozenset, quantity.on(task).curves(group.runs)))) > 1
        for task, each in shown.items()
        for group in each
        for quantity in quantities
    )
    return BANDS.format(SPREADS[next(iter(shown)).spread]) + BETWEEN * is_ragged + caveat


def on_common_steps(curves: Sequence[dict[int, float]]) -> tuple[list[int], np.ndarray]:
    """The steps of any seed, where all have begun and none has ended, and each seed's line at those."""
    first, last = max(map(min, curves)), min(map(max, curves))
    steps = sorted({step for curve in curves for step in curve if first <= step <= last})
    return steps, np.array([np.interp(steps, list(curve), list(curve.values())) for curve in curves])


def _draw_group(
    axes: Axes, quantity: Quantity, group: Group, style: dict[str, Any], spread: str, opacity: float
) -> None:
    for curve in quantity.curves(group.unfinished):
        axes.plot(list(curve), list(curve.values()), color=style["color"], **UNFINISHED)
    if curves := quantity.curves(group.runs):
        steps, by_seed = on_common_steps(curves)
        means = [intervals.mean(values, quantity.limits, spread) for values in by_seed.T.tolist()]
        every, beneath_earlier = max(1, len(steps) // MOST_MARKERS), 3 - len(axes.lines) / 1000
        axes.plot(steps, [mean.value for mean in means], markevery=every, zorder=beneath_earlier, **style)
        if any(mean.half_width for mean in means):
            low, high = [mean.low for mean in means], [mean.high for mean in means]
            axes.fill_between(steps, low, high, color=style["color"], alpha=opacity, linewidth=0)
            if len(steps) == 1:  # where a band has no width
                axes.vlines(steps, low, high, color=style["color"], linewidth=1)


def _dotted(groups: Sequence[Group]) -> dict[str, Line2D]:
    statuses = sorted({run.status for group in groups for run in group.unfinished if run.metrics})
    return {f"{' or '.join(statuses)} run": Line2D([], [], color="0.3", **UNFINISHED)} if statuses else {}


def _draw_data_level(axes: Axes, quantity: Quantity, task: Task) -> dict[str, Line2D]:
    if (level := task.data_level.get(quantity.metric)) is None:
        return {}
    return {"the dataset's episodes": axes.axhline(quantity.scale * level, **DATA_LEVEL)}


def _finish(axes: Axes, quantity: Quantity) -> None:
    axes.set_xlabel("pretraining updates" if quantity.phase == "offline" else "online steps")
    axes.set_ylabel(quantity.label)
    last = max(axes.dataLim.x1, 1)
    axes.set_xlim(-0.03 * last, 1.03 * last)
    axes.xaxis.set_major_locator(MaxNLocator(4, integer=True, steps=[1, 2, 2.5, 5, 10]))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    lowest, highest = quantity.limits
    if lowest == 0 and math.isfinite(highest):  # a share; a step limit may lie far above the lengths
        axes.set_ylim(-0.04 * highest, 1.04 * highest)
    elif math.isfinite(lowest):
        axes.set_ylim(0, max(1.06 * axes.dataLim.y1, 1e-9))


def _draw(shown: Shown, quantities: Sequence[Quantity], styles: dict[str, Any]) -> Figure:
    figure, grid = measure_by_task(len(quantities), [task.label for task in shown])
    level: dict[str, Line2D] = {}
    for row, quantity in zip(grid, quantities, strict=True):
        for axes, (task, groups) in zip(row, shown.items(), strict=True):
            if quantity is LENGTH and not _lengths_vary(task):
                axes.set_axis_off()
                continue
            for group in groups:
                if _has(task, group, quantity):
                    style, opacity = styles[group.method], band_opacity(len(groups))
                    _draw_group(axes, quantity.on(task), group, style, task.spread, opacity)
            level |= _draw_data_level(axes, quantity.on(task), task)
            _finish(axes, quantity.on(task))
    groups = [group for each in shown.values() for group in each]
    drawn = {group.method for group in groups}
    handles = {method: Line2D([], [], **style) for method, style in styles.items() if method in drawn}
    add_legend(figure, handles | _dotted(groups) | level)
    return figure


def _draw_apart(shown: Shown, styles: dict[str, Any]) -> Figure:
    """A row for each method and a column for each task; with one task, a grid of methods."""
    rows = [method for method in styles if any(g.method == method for each in shown.values() for g in each)]
    columns = len(shown) if len(shown) > 1 else 3
    figure, grid = panels(
        math.ceil(len(rows) * len(shown) / columns), columns, [t.label for t in shown], height=1.45
    )
    handles = {f"mean ± {SPREADS[next(iter(shown)).spread]}": Line2D([], [], color="0.2")}
    handles["one seed"] = Line2D([], [], color="0.2", **ONE_SEED)
    for column, (task, groups) in enumerate(shown.items()):
        quantity = SCORE.on(task)
        own = [grid.flat[rows.index(group.method) * len(shown) + column] for group in groups]
        for axes, group in zip(own, groups, strict=True):
            style = styles[group.method]
            for curve in quantity.curves(group.runs):
                axes.plot(list(curve), list(curve.values()), color=style["color"], **ONE_SEED)
            _draw_group(
                axes, quantity, group, style | {"marker": "", "linestyle": "-"}, task.spread, band_opacity(1)
            )
            baseline = task.closest_baseline(to=group)
            if baseline and baseline is not group and (curves := quantity.curves(baseline.runs)):
                steps, by_seed = on_common_steps(curves)
                (handles[f"{task.baseline_name}, mean"],) = axes.plot(
                    steps, by_seed.mean(0), **BASELINE_STYLE
                )
            handles |= _draw_data_level(axes, quantity, task)
            heading = f"{panel_title(task.label)}\n" if axes is own[0] and len(shown) > 1 else ""
            axes.set_title(heading + wrapped(group.label))
        extent = np.concatenate([axes.dataLim.get_points() for axes in own])
        for axes in own:
            axes.update_datalim(extent)  # one scale for the task
            axes.autoscale_view()
            _finish(axes, quantity)
            if axes is not own[-1] and len(shown) > 1:
                axes.set_xlabel("")
    for unused in [axes for axes in grid.flat if not axes.has_data()]:
        unused.remove()
    add_legend(figure, handles | _dotted([group for each in shown.values() for group in each]))
    return figure
