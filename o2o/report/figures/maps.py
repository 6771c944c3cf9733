"""What an agent diagnosed over a maze, such as where its reference is wrong and where it is trusted."""

import json
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from o2o.report.figures.plot import Plot, wrapped
from o2o.report.groups import Task
from o2o.report.runs import Run
from o2o.runs.archive import UNREADABLE
from o2o.runs.maps import Maps, read_map

Snapshot = dict[str, Any]

MOST_SNAPSHOTS = 5
PANEL_WIDTH = 1.6  # inches
QUANTITIES = {
    "reference": ("reference value", "viridis"),
    "error": ("reference − return", "coolwarm"),
    "sigma": ("σ of the check", "plasma"),
    "trusted": ("share trusted", "viridis"),  # no grey, which is wall
}
CAPTION = (
    "Means over the states that each evaluation visited: white was not visited, grey is wall, and the star "
    "is the goal. Each row has one colour scale."
)
OF_ERROR = " The return is the discounted one that followed, so a red reference is too high."
OF_CHANGE = " A solid outline is a new wall, and a dotted one a wall that is gone."


def map_plots(tasks: Sequence[Task], warnings: list[str]) -> Iterator[Plot]:
    """One figure for each group, of its lowest seed that has maps: a choice that ignores the results."""
    for task, group in [(each, group) for each in tasks for group in each.groups]:
        for run in group.runs + group.unfinished:
            if snapshots := _read_some(run, warnings):
                title = f"{group.label} on {task.label}, seed {run.seed}" + f", {run.status}" * (
                    not run.result
                )
                caption = CAPTION + OF_ERROR * ("error" in snapshots[0]["grids"])
                moved = _moved_walls(task)
                caption += OF_CHANGE * bool(moved)
                painter = partial(_draw, snapshots, title, moved)
                yield Plot(f"maps-{task.label}-{group.label}", f"Maps: {title}", caption, painter)
                break


def _moved_walls(task: Task) -> list[tuple[int, int, str]]:
    """Row, column and the style of the outline."""
    return [
        (row, column, style)
        for change, style in (("close", "-"), ("open", ":"))
        for row, column in np.reshape(json.loads(task.settings.get(f"task.change.{change}", "[]")), (-1, 2))
    ]


def _read_some(run: Run, warnings: list[str]) -> list[Snapshot]:
    paths = Maps(run.path).paths()
    snapshots = []
    for index in np.linspace(0, len(paths) - 1, min(len(paths), MOST_SNAPSHOTS)).round().astype(int):
        try:
            snapshots.append(_read(paths[index]))
        except (*UNREADABLE, KeyError, TypeError) as error:
            warnings.append(f"Left out {paths[index]}, which can't be read: {str(error).rstrip('.')}.")
    return [snapshot for snapshot in snapshots if snapshot["grids"]]


def _read(path: Path) -> Snapshot:
    stored = read_map(path)
    walls, (row, column) = stored.pop("walls").astype(float), stored.pop("goal").astype(float)
    names = [name for name in QUANTITIES | stored if name != "visits" and np.ndim(stored.get(name, 0))]
    grids = {name: stored[name].astype(float) for name in names}
    if any(grid.ndim != 2 or not grid.size for grid in (walls, *grids.values())):
        raise ValueError("its maps are not grids")
    beta = f"β = {float(stored['beta']):.4g}" if "beta" in stored.keys() - grids else ""
    return {"grids": grids, "walls": walls, "goal": (column, row), "step": int(stored["step"]), "beta": beta}


def _scale(name: str, snapshots: Sequence[Snapshot]) -> Normalize:
    values = np.concatenate([np.ravel(snapshot["grids"].get(name, [])) for snapshot in snapshots])
    values = values[np.isfinite(values)]
    if name == "trusted" or not values.any():
        return Normalize(-1 if name == "error" else 0, 1)
    largest = np.abs(values).max()
    return Normalize(
        *{"error": (-largest, largest), "sigma": (0, largest)}.get(name, (values.min(), values.max()))
    )


def _draw(snapshots: Sequence[Snapshot], title: str, moved: Sequence[tuple[int, int, str]]) -> Figure:
    names = dict.fromkeys(name for snapshot in snapshots for name in snapshot["grids"])
    rows, columns = snapshots[0]["walls"].shape
    size = (max(len(snapshots), 2) * PANEL_WIDTH + 1, len(names) * PANEL_WIDTH * rows / columns + 0.6)
    figure = Figure(figsize=size, layout="compressed")
    grid = figure.subplots(len(names), len(snapshots), squeeze=False)
    for row, name in zip(grid, names, strict=True):
        label, colors = QUANTITIES.get(name, (wrapped(name, 20), "viridis"))
        scale = ScalarMappable(_scale(name, snapshots), colors)
        for axes, snapshot in zip(row, snapshots, strict=True):
            walls, values = snapshot["walls"], snapshot["grids"].get(name, [[np.nan]])
            show = partial(axes.imshow, extent=(0, walls.shape[1], walls.shape[0], 0), interpolation="none")
            show(np.where(walls, 1, np.nan), cmap=ListedColormap(["0.55"]))
            show(values, cmap=scale.cmap, norm=scale.norm)
            axes.plot(*snapshot["goal"], "*", markersize=9, color="white", markeredgecolor="black", mew=0.6)
            for top, left, style in moved:
                axes.add_patch(Rectangle((left, top), 1, 1, fill=False, color="red", lw=1.2, ls=style))
            axes.set_axis_off()
        figure.colorbar(scale, ax=list(row), label=label, aspect=14, pad=0.02)
    beta = snapshots[0]["beta"] if len({snapshot["beta"] for snapshot in snapshots}) == 1 else ""
    for axes, snapshot in zip(grid[0], snapshots, strict=True):
        own_beta = "" if beta else snapshot["beta"]
        axes.set_title(f"online step {snapshot['step']:,}\n{own_beta}".strip(), fontsize=8.5)
    figure.suptitle(wrapped(f"{title}, {beta}" if beta else title, int(13 * size[0])), fontsize=9)
    return figure
