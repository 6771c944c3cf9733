"""Prints the AntMaze tables of the README and docs/results.md, from the runs of d4rl_table.sh."""

import argparse
import sys
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import o2o
from o2o.errors import O2OError
from o2o.report import intervals
from o2o.report.groups import Task
from o2o.runs.folder import RunFolder

MAZES = ("umaze", "medium-play", "large-play")
UNTRUSTING = "β = 0"
NAMES = {
    "o2o": "o2o",
    UNTRUSTING: UNTRUSTING,
    "calql": "Cal-QL",
    "cql": "CQL",
    "iql": "IQL",
    "rebrac": "ReBRAC",
    "disc_golf": "disc_golf",
    "bc": "cloning",
}
Runs = dict[tuple[str, str], dict[int, dict[str, Any]]]  # summaries, by maze and method, and then by seed


def by_cell(tasks: list[Task]) -> Runs:
    """A cell's runs differ only by seed, since a report keeps all others apart."""
    mazes, runs = {f"antmaze-{maze}-v2": maze for maze in MAZES}, {}
    for task, group in [(each, group) for each in tasks for group in each.groups if group.runs]:
        method = UNTRUSTING if group.value("algo.beta") == "0" else group.algorithm
        maze = mazes.get(task.settings["task.name"])
        if maze is None or method not in NAMES:
            raise O2OError(f"The table has no place for {group.label} on {task.label}.")
        if (maze, method) in runs:
            raise O2OError(f"{NAMES[method]} has run on {maze} in several ways. o2o report shows them apart.")
        runs[maze, method] = {run.seed: RunFolder(run.path).summary() or {} for run in group.runs}
    return runs


def read(results: Path) -> Runs:
    return by_cell(o2o.read_report(results).tasks)


def _lines(heading: list[str], rows: list[list[str]]) -> list[str]:
    return [f"|{'|'.join(row)}|" for row in (heading, ["---"] * len(heading), *rows)]


def _scores(seeds: dict[int, dict[str, Any]], when: str) -> list[float]:
    """None offline for a method that doesn't pretrain, and none finally for one that doesn't fine-tune."""
    if when == "offline":
        return [run["offline_score"] for run in seeds.values() if run["pretraining"]]
    return [run["final_score"] for run in seeds.values() if run["regret"] is not None]


def headline(runs: Runs) -> list[str]:
    def cell(maze: str, method: str) -> str:
        phases = (_scores(runs.get((maze, method), {}), when) for when in ("offline", "final"))
        return " → ".join(f"{fmean(scores):.0f}" for scores in phases if scores)

    return _lines(["maze", *NAMES.values()], [[maze, *(cell(maze, m) for m in NAMES)] for maze in MAZES])


def each_seed(runs: Runs) -> list[str]:
    rows = []
    for maze, method in ((maze, method) for maze in MAZES for method in NAMES if (maze, method) in runs):
        seeds, row = runs[maze, method], [maze, NAMES[method]]
        for scores in (_scores(seeds, when) for when in ("offline", "final")):
            row.append(f"{fmean(scores):.1f} ({','.join(f'{x:.0f}' for x in scores)})" if scores else "–")
        regrets = [run["regret"] for run in seeds.values() if run["regret"] is not None]
        rows.append([*row, intervals.mean(regrets, intervals.SHARE).text(3) if regrets else "–"])
    return _lines(["maze", "method", "offline", "final", "regret"], rows)


def trust(runs: Runs) -> list[str]:
    ours, rows = runs.get(("medium-play", "o2o"), {}), []
    for method in ("calql", UNTRUSTING):
        theirs = runs.get(("medium-play", method), {})
        pairs = np.array([(ours[s]["regret"], theirs[s]["regret"]) for s in ours if s in theirs])
        if not len(pairs):
            continue
        gap = intervals.mean((pairs[:, 0] - pairs[:, 1]).tolist(), (-1, 1)).text(3, signed=True)
        rows.append([NAMES[method], str(len(pairs)), f"{np.divide(*pairs.mean(0)):.2f}", gap])
    return _lines(["`o2o`'s regret against", "seeds", "ratio", "difference"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", type=Path, help="the sweep's folder, or a zip of its runs")
    try:
        report = o2o.read_report(parser.parse_args().runs)
        runs = by_cell(report.tasks)
    except O2OError as error:
        sys.exit(f"error: {error}")
    print(
        *(f"warning: {each}" for each in report.warnings),
        *(task.label for task in report.tasks),
        "",
        sep="\n",
    )
    for table in (headline, each_seed, trust):
        print(*table(runs), "", sep="\n")


if __name__ == "__main__":
    main()
