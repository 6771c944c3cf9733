"""Prints the AntMaze tables of the README and docs/results.md, from the runs of d4rl_table.sh."""

import argparse
import sys
from collections import defaultdict
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from o2o.report import intervals
from o2o.runs.archive import readable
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


def read(results: Path) -> Runs:
    runs: Runs = defaultdict(dict)
    for folder in map(RunFolder, readable(results).iterdir()):
        if folder.path.is_dir() and (summary := folder.summary()):
            settings = folder.settings()
            maze = settings["task"]["name"].removeprefix("antmaze-").removesuffix("-v2")
            method = UNTRUSTING if settings["algo"].get("beta") == 0 else settings["algo"]["name"]
            runs[maze, method][settings["seed"]] = summary
    return {key: dict(sorted(seeds.items())) for key, seeds in runs.items()}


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
    ours, rows = runs["medium-play", "o2o"], []
    for method in ("calql", UNTRUSTING):
        theirs = runs["medium-play", method]
        pairs = np.array([(ours[s]["regret"], theirs[s]["regret"]) for s in ours if s in theirs])
        gap = intervals.mean((pairs[:, 0] - pairs[:, 1]).tolist(), (-1, 1)).text(3, signed=True)
        rows.append([NAMES[method], str(len(pairs)), f"{np.divide(*pairs.mean(0)):.2f}", gap])
    return _lines(["`o2o`'s regret against", "seeds", "ratio", "difference"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", type=Path, help="the sweep's folder, or a zip of its runs")
    runs = read(parser.parse_args().runs)
    for table in (headline, each_seed, trust):
        print(*table(runs), "", sep="\n")


if __name__ == "__main__":
    main()
