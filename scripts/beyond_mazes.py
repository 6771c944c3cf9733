"""Default runs and baselines on mediocre data from four tasks. Run it again to resume."""

import argparse
import itertools
import sys
from pathlib import Path
from statistics import fmean
from typing import Any

import gymnasium as gym
import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import o2o
from scripts import mediocre
from scripts.demonstrations import QUIET, stored

# The controller, the standard deviation of its noise, and the steps that are recorded.
RECORDED: dict[str, tuple[mediocre.Controller, float, int]] = {
    "Pendulum-v1": (mediocre.idle, 1.5, 20_000),
    "Reacher-v5": (mediocre.reach, 0.2, 20_000),
    "FetchReach-v4": (mediocre.fetch, 0.5, 10_000),
}
HOPPER = "Hopper-v5"
TASKS = (*RECORDED, HOPPER)
# By heading: the algorithm, and its score. Cal-QL's pretraining is o2o's.
COLUMNS = {
    "cloning": ("bc", "offline_return"),
    "IQL": ("iql", "offline_return"),
    "pretrained": ("o2o", "offline_return"),
    "fine-tuned": ("o2o", "final_return"),
}


def hopper_data(work: Path) -> dict[str, Any]:
    """From a SAC run that is stopped early, with noise. Its folder is hidden from the report."""
    random = mediocre.record(gym.make(HOPPER), lambda _: np.zeros(3), 0.5, 3000)
    settings = {"algo": "sac", "task.env_id": HOPPER, "online.steps": 15_000, "eval.every": 15_000}
    o2o.train(QUIET | settings | {"seed": 100, "run_dir": work / ".hopper"}, data=random)
    return mediocre.record(gym.make(HOPPER), o2o.load_policy(work / ".hopper"), 0.2, 30_000)


def dataset(work: Path, env_id: str) -> Path:
    if not (path := work / "data" / f"{env_id}.npz").exists():
        data = hopper_data(work) if env_id == HOPPER else mediocre.record(gym.make(env_id), *RECORDED[env_id])
        path.parent.mkdir(parents=True, exist_ok=True)
        np.savez(path, allow_pickle=False, **data)
    return path


def table(runs: Path) -> list[str]:
    """Mean returns."""
    lines = [f"|task|seeds|data|{'|'.join(COLUMNS)}|", "|---" + "|---:" * (len(COLUMNS) + 2) + "|"]
    for env_id in TASKS:
        if ours := stored(runs, f"{env_id}-o2o-", "summary.json"):
            cells = [env_id, str(len(ours)), f"{ours[0]['dataset']['level']['eval/return']:.4g}"]
            for algo, key in COLUMNS.values():
                returns = [summary[key] for summary in stored(runs, f"{env_id}-{algo}-", "summary.json")]
                cells.append(f"{fmean(returns):.4g}" if returns else "–")
            lines.append(f"|{'|'.join(cells)}|")
    return lines


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default="sweeps/beyond-mazes")
    parser.add_argument("--seeds", type=int, nargs="+", default=range(5))
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=TASKS)
    parser.add_argument("--algos", nargs="+", default=["bc", "iql", "o2o"])
    options = parser.parse_args()
    for seed, env_id, algo in itertools.product(options.seeds, options.tasks, options.algos):
        task = {"task.name": env_id, "task.env_id": env_id, "task.dataset": dataset(options.work, env_id)}
        run = {"algo": algo, "seed": seed, "run_dir": options.work / f"{env_id}-{algo}-seed{seed}"}
        o2o.train(
            QUIET | task | run | {"eval.every": 1_000_000} | ({} if algo == "o2o" else {"online.steps": 0})
        )
    print(*table(options.work), sep="\n")


if __name__ == "__main__":
    main()
