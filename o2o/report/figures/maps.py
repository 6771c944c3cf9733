"""What a maze run's frozen reference says, how wrong it is, and where it is trusted."""

import zipfile
import zlib
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure

from o2o.report.figures.plot import Plot, file_name, wrapped
from o2o.report.groups import Task
from o2o.report.runs import Run
from o2o.runs.folder import RunFolder

Snapshot = dict[str, Any]

FORMAT_VERSION = 1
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
    "is the goal. The second row is the reference less the discounted return that followed, so red is too "
    "high. Each row has one colour scale."
)


def map_plots(tasks: Sequence[Task], warnings: list[str]) -> Iterator[Plot]:
    """One figure for each group, of its lowest seed that has maps: a choice that ignores the results."""
    names: list[str] = []
    for task in tasks:
        for group in task.groups:
            for run in group.runs + group.unfinished:
                if snapshots := _read_some(run, warnings):
                    names.append(file_name(f"maps-{task.label}-{group.label}", names))
                    unfinished = "" if run.result else ", unfinished"
                    title = f"{group.label} on {task.label}, seed {run.seed}{unfinished}"
                    yield Plot(
                        name=names[-1],
                        title=f"Maps: {title}",
                        caption=CAPTION,
                        painter=partial(_draw, snapshots, title),
                    )
                    break


def _read_some(run: Run, warnings: list[str]) -> list[Snapshot]:
    paths = sorted(RunFolder(run.path).maps.glob("online-*.npz"))
    snapshots = []
    for index in np.linspace(0, len(paths) - 1, min(len(paths), MOST_SNAPSHOTS)).round().astype(int):
        try:
            snapshots.append(_read(paths[index]))
        except (OSError, EOFError, KeyError, TypeError, ValueError, zipfile.BadZipFile, zlib.error) as error:
            warnings.append(f"Left out {paths[index]}, which can't be read: {str(error).rstrip('.')}.")
    return snapshots


def _read(path: Path) -> Snapshot:
    with path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
        if (version := int(stored["format_version"])) != FORMAT_VERSION:
            raise ValueError(f"it has format {version}, and this o2o reads {FORMAT_VERSION}")
        grids = {name: stored[name].astype(float) for name in ("walls", *QUANTITIES)}
        if any(grid.ndim != 2 or not grid.size for grid in grids.values()):
            raise ValueError("its maps are not grids")
        row, column = stored["goal"].astype(float)
        return grids | {"step": int(stored["step"]), "beta": float(stored["beta"]), "goal": (column, row)}


def _scale(name: str, snapshots: Sequence[Snapshot]) -> Normalize:
    values = np.concatenate([snapshot[name].ravel() for snapshot in snapshots])
    values = values[np.isfinite(values)]
    if name == "trusted" or not values.any():
        return Normalize(-1 if name == "error" else 0, 1)
    largest = np.abs(values).max()
    return Normalize(
        *{"error": (-largest, largest), "sigma": (0, largest)}.get(name, (values.min(), values.max()))
    )


def _draw(snapshots: Sequence[Snapshot], title: str) -> Figure:
    rows, columns = snapshots[0]["walls"].shape
    size = (max(len(snapshots), 2) * PANEL_WIDTH + 1, len(QUANTITIES) * PANEL_WIDTH * rows / columns + 0.6)
    figure = Figure(figsize=size, layout="compressed")
    grid = figure.subplots(len(QUANTITIES), len(snapshots), squeeze=False)
    for row, (name, (label, colors)) in zip(grid, QUANTITIES.items(), strict=True):
        scale = ScalarMappable(_scale(name, snapshots), colors)
        for axes, snapshot in zip(row, snapshots, strict=True):
            walls = snapshot["walls"]
            placed: dict[str, Any] = {
                "extent": (0, walls.shape[1], walls.shape[0], 0),
                "interpolation": "none",
            }
            axes.imshow(np.where(walls, 1, np.nan), cmap=ListedColormap(["0.55"]), **placed)
            axes.imshow(snapshot[name], cmap=scale.cmap, norm=scale.norm, **placed)
            axes.plot(*snapshot["goal"], "*", markersize=9, color="white", markeredgecolor="black", mew=0.6)
            axes.set_axis_off()
        figure.colorbar(scale, ax=list(row), label=label, aspect=14, pad=0.02)
    betas = list(dict.fromkeys(f"β = {snapshot['beta']:.4g}" for snapshot in snapshots))
    for axes, snapshot in zip(grid[0], snapshots, strict=True):
        beta = f"\nβ = {snapshot['beta']:.4g}" if len(betas) > 1 else ""
        axes.set_title(f"online step {snapshot['step']:,}{beta}", fontsize=8.5)
    figure.suptitle(
        wrapped(f"{title}, {betas[0]}" if len(betas) == 1 else title, int(13 * size[0])), fontsize=9
    )
    return figure
