"""Performance profiles: for each score, the share of a method's runs on all tasks that end above it."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from o2o.report import across, intervals
from o2o.report.figures.plot import Plot, add_legend, band_opacity, method_styles, panels
from o2o.report.groups import Group, Task

MARKERS_APART = 0.15  # as a share of the panel's diagonal


def profile_plots(tasks: Sequence[Task]) -> Iterator[Plot]:
    scored = across.on_one_scale(tasks)
    pooled = {m: each for m, each in across.on_every_task(scored).items() if all(g.runs for g in each)}
    if pooled:
        caption = (
            f"The share of finished runs whose final score is above each value, over {len(scored)} tasks "
            "that weigh the same, for the methods that ran on all of them. A higher curve is better."
        )
        if any(min(len(group.runs) for group in groups) > 1 for groups in pooled.values()):
            caption += f" Bands: ± {intervals.SPREADS[scored[0].spread]}, from a jackknife over seeds."
        painter = partial(_draw, scored[0], pooled, method_styles(tasks))
        yield Plot("profiles", "Performance profiles", caption, painter)


def _draw(task: Task, pooled: dict[str, list[Group]], styles: dict[str, Any]) -> Figure:
    figure, ((axes,),) = panels(1, 1, [], height=2.6)
    finals = {method: [across.by_seed(g, "final") for g in groups] for method, groups in pooled.items()}
    scores = {method: {s for seeds in each for s in seeds.values()} for method, each in finals.items()}
    everything = {0.0, 100.0}.union(*scores.values())
    for method, by_task in finals.items():
        thresholds = sorted({min(everything), *scores[method], max(everything)})
        shares = [intervals.share_above(by_task, threshold, task.spread) for threshold in thresholds]
        style = styles[method]
        axes.step(thresholds, [s.value for s in shares], where="post", markevery=MARKERS_APART, **style)
        band = {"color": style["color"], "alpha": band_opacity(len(finals)), "linewidth": 0}
        axes.fill_between(thresholds, [s.low for s in shares], [s.high for s in shares], step="post", **band)
    axes.set_xlabel(f"final {task.score_name}{' (%)' * task.has_success}")
    axes.set_ylabel("share of runs above it")
    axes.set_ylim(-0.04, 1.04)
    add_legend(figure, {method: Line2D([], [], **styles[method]) for method in finals})
    return figure
