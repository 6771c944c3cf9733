"""Draws runs on D4RL's AntMaze beside CORL's published curves, and prints their scores."""

import argparse
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import matplotlib.style
import numpy as np
from matplotlib.figure import Figure

from o2o.report.figures.plot import BASELINE_STYLE, COLORS, DOTS_PER_INCH, PANEL_HEIGHT, PANEL_WIDTH, STYLE
from o2o.runs.archive import readable
from o2o.runs.folder import RunFolder

Curve = dict[tuple[str, int], float]  # success in %, by phase and step


class Panel(NamedTuple):
    title: str
    task: str
    peer: str
    published: Curve


# Means of four seeds on the official files, from the logs that CORL publishes (Tarasov et al., 2023).
PANELS = {
    "o2o": Panel(
        "o2o", "antmaze-umaze-v2", "Cal-QL, offline", {("offline", 50_000): 62.5, ("offline", 100_000): 76.2}
    ),
    "rebrac": Panel(
        "ReBRAC", "antmaze-umaze-v2", "ReBRAC", {("offline", 50_000): 0.5, ("offline", 100_000): 97.0}
    ),
    "iql": Panel(
        "IQL",
        "antmaze-medium-play-v2",
        "IQL",
        {("offline", 50_000): 21.5, ("offline", 100_000): 47.0, ("offline", 150_000): 55.5},
    ),
}


def read(runs: Path) -> dict[tuple[str, str], dict[int, Curve]]:
    """By algorithm and task, and then by seed."""
    found: dict[tuple[str, str], dict[int, Curve]] = defaultdict(dict)
    for folder in map(RunFolder, sorted(readable(runs).iterdir(), key=str)):
        settings, scored = folder.settings(), (line for line in folder.metrics() if "eval/success" in line)
        curve = {(line["phase"], line["step"]): 100 * line["eval/success"] for line in scored}
        found[settings["algo"]["name"], settings["task"]["name"]][settings["seed"]] = curve
    return found


def table(runs: Path) -> list[str]:
    lines = [
        "| method | maze | step | each seed | mean | CORL, on the official file |",
        "|---|---|---|---|---:|---:|",
    ]
    for (algo, task), seeds in read(runs).items():
        published = PANELS[algo].published if algo in PANELS else {}
        for phase, step in next(iter(seeds.values())):
            scores = [curve[phase, step] for curve in seeds.values()]
            cells = [
                algo,
                task.split("-")[1],
                f"{phase} {step:,}",
                ", ".join(f"{each:.0f}" for each in scores),
            ]
            cells += [f"{np.mean(scores):.1f}", str(published.get((phase, step), ""))]
            lines.append(f"| {' | '.join(cells)} |")
    return lines


def draw(runs: Path, out: Path) -> None:
    found = read(runs)
    with matplotlib.style.context(STYLE):
        figure = Figure((len(PANELS) * PANEL_WIDTH, PANEL_HEIGHT + 0.4), layout="constrained")
        for axes, (algo, panel) in zip(
            figure.subplots(1, len(PANELS), sharey=True), PANELS.items(), strict=True
        ):
            for seed, curve in found[algo, panel.task].items():
                hand_over = max(step for phase, step in curve if phase == "offline")
                steps = [(step + hand_over * (phase == "online")) / 1000 for phase, step in curve]
                axes.plot(
                    steps,
                    list(curve.values()),
                    "o-",
                    color=COLORS[0],
                    label=None if seed else "ours, stand-in",
                )
                if steps[-1] > hand_over / 1000:
                    axes.axvline(hand_over / 1000, color="0.6", linewidth=0.8)
            steps = [step / 1000 for _, step in panel.published]
            axes.plot(
                steps,
                list(panel.published.values()),
                marker="s",
                label=f"CORL's {panel.peer}",
                **BASELINE_STYLE,
            )
            axes.set(title=f"{panel.title} on {panel.task.split('-')[1]}", xlabel="thousand updates")
            axes.set(xlim=(0, None), ylim=(-3, 103))
            axes.legend(loc="upper left")
        figure.axes[0].set_ylabel("success (%)")
        figure.savefig(out, dpi=DOTS_PER_INCH)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", type=Path, help="a folder or zip of run folders")
    parser.add_argument("--out", type=Path, default="d4rl-curves.png")
    options = parser.parse_args()
    draw(options.runs, options.out)
    print(*table(options.runs), sep="\n")


if __name__ == "__main__":
    main()
