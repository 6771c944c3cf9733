"""Results against a setting that was swept, with all else equal."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from o2o.common.nested import is_under
from o2o.report import intervals
from o2o.report.figures.plot import BASELINE_STYLE, Plot, add_legend, line_styles, measure_by_task, wrapped
from o2o.report.groups import Group, Task, natural_order, partition
from o2o.report.rows import measured, result_row
from o2o.report.settings import PHASES, PROTOCOL, describe, short_name

Sweep = dict[str, Group]  # by the setting's value
CAPTION = (
    "Mean ± {}, cut at what is possible, and a small dot for each seed. The values are spaced evenly, "
    "not to scale."
)


def sensitivity_plots(tasks: Sequence[Task]) -> Iterator[Plot]:
    for key in dict.fromkeys(key for task in tasks for group in task.groups for key in group.varied):
        if swept := {task: sweeps for task in tasks if (sweeps := _sweeps(task, key))}:
            rows = [result_row(task, group) for task in swept for group in task.groups if group.unfinished]
            caption = CAPTION.format(intervals.SPREADS[tasks[0].spread]) + "".join(
                f" {r.method} on {r.task}: {r.seeds} seeds{r.left_out}." for r in rows
            )
            yield Plot(
                f"sensitivity-{short_name(key)}", f"Sensitivity to {key}", caption, partial(_draw, swept, key)
            )


def _sweeps(task: Task, key: str) -> dict[str, Sweep]:
    """By what they hold fixed."""
    follows = {key, "replay.offline_ratio"} if key == "replay.mode" else {key}

    def fixed(group: Group) -> str:
        # One borrowed pretraining stays put, though only the groups that leave it behind name it.
        named = {k: v for k, v in group.named.items() if k in group.varied or not is_under(k, PHASES)}
        protocol = {k: group.value(k) for k in group.varied if k in PROTOCOL}
        others = {k: v for k, v in (named | protocol).items() if k not in follows}
        return f"{group.algorithm} {describe(others)}".strip() + " (offline only)" * (not group.fine_tunes)

    parts = partition((group for group in task.groups if key in group.varied and group.runs), fixed)
    sweeps = {fixed(groups[0]): {group.value(key): group for group in groups} for groups in parts}
    return {name: sweep for name, sweep in sweeps.items() if len(sweep) > 1}


def _draw(swept: dict[Task, dict[str, Sweep]], key: str) -> Figure:
    groups = [group for sweeps in swept.values() for sweep in sweeps.values() for group in sweep.values()]
    measures = [m for m in ("final", "regret", "length") if any(measured(g.runs, m) for g in groups)]
    styles = line_styles(list(dict.fromkeys(name for sweeps in swept.values() for name in sweeps)))
    handles = {name: Line2D([], [], **style) for name, style in styles.items()}
    figure, grid = measure_by_task(len(measures), [task.label for task in swept])
    for row, measure in zip(grid, measures, strict=True):
        for axes, (task, sweeps) in zip(row, swept.items(), strict=True):
            score = f"final {task.score_name}{' (%)' * task.has_success}"
            axes.set_ylabel({"final": score, "regret": "regret", "length": "final episode length"}[measure])
            axes.set_xlabel(wrapped(key))
            _draw_panel(axes, task, sweeps, measure, styles)
            first = next(iter(next(iter(sweeps.values())).values()))
            baseline = task.closest_baseline(to=first)
            if baseline and baseline not in groups and (values := measured(baseline.runs, measure)):
                handles[f"{baseline.method}, mean"] = axes.axhline(float(np.mean(values)), **BASELINE_STYLE)
            if measure == "regret" or (measure == "final" and task.has_success):
                top = 100 if measure == "final" else max(axes.dataLim.y1, 0.01)
                axes.set_ylim(-0.04 * top, 1.04 * top)
    add_legend(figure, handles)
    return figure


def _draw_panel(
    axes: Axes, task: Task, sweeps: dict[str, Sweep], measure: str, styles: dict[str, Any]
) -> None:
    ticks = sorted({value for sweep in sweeps.values() for value in sweep}, key=natural_order)
    for place, (name, sweep) in enumerate(sweeps.items()):
        style = styles[name]
        shift = 0.5 * (place + 0.5) / len(sweeps) - 0.25
        line = []
        for position, tick in enumerate(ticks):
            if tick not in sweep or not (values := measured(sweep[tick].runs, measure)):
                continue
            x, estimate = position + shift, intervals.mean(values, task.limits(measure), task.spread)
            beside = [x + 0.03 * len(ticks) / len(sweeps)] * len(values)
            axes.plot(beside, values, ".", color=style["color"], alpha=0.5)
            axes.plot(x, estimate.value, markersize=5, **style)
            if estimate.half_width:
                axes.plot([x, x], [estimate.low, estimate.high], color=style["color"], linewidth=1)
            if natural_order(tick)[0] == 0:  # words have no order, so no line joins them
                line.append((x, estimate.value))
        if line:
            axes.plot(*zip(*line, strict=True), color=style["color"])
    slanted = sum(map(len, ticks)) > 28
    labels = [wrapped(tick, 20) for tick in ticks]
    axes.set_xticks(range(len(ticks)), labels, rotation=30 * slanted, ha="right" if slanted else "center")
    axes.set_xlim(-0.5, len(ticks) - 0.5)
    axes.grid(False, axis="x")
