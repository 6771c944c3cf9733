"""Measures how the ant walks in files of D4RL's AntMaze layout, so that generated data can be held to D4RL's.

    python scripts/walker_figures.py FILE...

Speed is the distance covered in ten steps, which is a second, while upright and before the first arrival.
A trajectory arrives if it comes within the goal's radius of its own goal, and falls if it ends upside down.
"""

import argparse
from pathlib import Path

import h5py
import numpy as np

from o2o.common.columns import aligned
from o2o.d4rl.ant_maze import GOAL_RADIUS
from o2o.d4rl.walker import uprightness

SECOND = 10  # steps


def figures(path: Path) -> dict[str, float]:
    with h5py.File(path) as file:
        observations, goals, ends = file["observations"][:], file["infos/goal"][:], file["timeouts"][:]
        rewarded = file["rewards"][:].mean()
    speeds, arrivals, falls = [], [], []
    for rows in np.split(np.arange(len(ends)), np.flatnonzero(ends) + 1)[:-1]:
        places, is_upright = observations[rows, :2], uprightness(observations[rows]) > 0
        has_arrived = np.logical_or.accumulate(np.linalg.norm(places - goals[rows], axis=1) <= GOAL_RADIUS)
        moves = np.linalg.norm(places[SECOND:] - places[:-SECOND], axis=1)
        speeds.append(moves[(is_upright & ~has_arrived)[SECOND:]])
        arrivals.append(has_arrived[-1])
        falls.append(not is_upright[-1])
    return {
        "trajectories": len(falls),
        "median speed": float(np.median(np.concatenate(speeds))),
        "arrive %": 100 * float(np.mean(arrivals)),
        "fall %": 100 * float(np.mean(falls)),
        "rewarded rows %": 100 * float(rewarded),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("files", type=Path, nargs="+")
    measured = {path.name: figures(path) for path in parser.parse_args().files}
    lines = [[name, *(f"{round(value, 2):g}" for value in row.values())] for name, row in measured.items()]
    print("\n".join(aligned([["", *next(iter(measured.values()))], *lines])))
