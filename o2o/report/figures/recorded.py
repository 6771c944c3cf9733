"""Each round's recorded success, and the errors on held-out episodes. Each line is one run."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from o2o.report.figures.plot import Plot, add_legend, line_styles, panels, wrapped
from o2o.report.recorded import RecordedRun

Styles = dict[str, dict[str, Any]]  # by folder
LABELS = {"held_out/action_error": "held-out action error", "held_out/td_error": "held-out TD error"}
STEPS = {"offline": "pretraining updates", "online": "recorded steps"}


def recorded_plots(runs: Sequence[RecordedRun], curves: Sequence[str]) -> Iterator[Plot]:
    styles = line_styles([str(run.path) for run in runs])
    if with_rounds := [run for run in runs if run.rounds]:
        caption = "Of the episodes that each round was given, which the policy from before it recorded."
        yield Plot("rounds", "Recorded episodes by round", caption, partial(_by_round, with_rounds, styles))
    logged = [
        name for name in (*LABELS, *curves) if any(name in line for run in runs for line in run.metrics)
    ]
    if logged:
        caption = "Each line is one run. A low error doesn't show that the policy works."
        yield Plot("held_out", "Training on recorded data", caption, partial(_by_step, runs, logged, styles))


def _with_legend(figure: Figure, runs: Sequence[RecordedRun], styles: Styles) -> Figure:
    add_legend(figure, {str(run.path): Line2D([], [], **styles[str(run.path)]) for run in runs})
    return figure


def _by_round(runs: Sequence[RecordedRun], styles: Styles) -> Figure:
    has_success = any(each.success is not None for run in runs for each in run.rounds)
    measures = [("success", "recorded success (%)", 100)] * has_success + [
        ("mean_return", "recorded return", 1)
    ]
    figure, (row,) = panels(1, len(measures), [])
    for axes, (name, label, scale) in zip(row, measures, strict=True):
        for run in runs:
            known = [each for each in run.rounds if getattr(each, name) is not None]
            values = [scale * getattr(each, name) for each in known]
            axes.plot([each.number for each in known], values, **styles[str(run.path)])
        axes.set(xlabel="round", ylabel=label, **{"ylim": (-4, 104)} if name == "success" else {})
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    return _with_legend(figure, runs, styles)


def _by_step(runs: Sequence[RecordedRun], metrics: Sequence[str], styles: Styles) -> Figure:
    phases = ["offline", "online"] if any(run.rounds for run in runs) else ["offline"]
    figure, rows = panels(len(phases), len(metrics), [])
    for phase, row in zip(phases, rows, strict=True):
        for metric, axes in zip(metrics, row, strict=True):
            for run in runs:
                lines = [line for line in run.metrics if metric in line]
                points = {line["step"]: line[metric] for line in lines if line["phase"] == phase}
                if phase == "online" and points:  # which start where pretraining ended
                    before = [line[metric] for line in lines if line["phase"] == "offline"]
                    points = {0: before[-1]} | points if before else points
                axes.plot(list(points), list(points.values()), **styles[str(run.path)])
            axes.set(xlabel=STEPS[phase], ylabel=LABELS.get(metric) or wrapped(metric))
    return _with_legend(figure, runs, styles)
