"""Default runs on mediocre data from four tasks, with rewards in several units. Run it again to resume."""

import argparse
import sys
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

import gymnasium as gym
import gymnasium_robotics
import joblib
import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import o2o
from o2o.report import intervals
from scripts import mediocre

gym.register_envs(gymnasium_robotics)

SCALES = (1, 0.001, 100)
# The controller, the standard deviation of its noise, and the steps that are recorded.
RECORDED: dict[str, tuple[mediocre.Controller, float, int]] = {
    "Pendulum-v1": (mediocre.idle, 1.5, 20_000),
    "Reacher-v5": (mediocre.reach, 0.2, 20_000),
    "FetchReach-v4": (mediocre.fetch, 0.5, 10_000),
}
HOPPER = "Hopper-v5"


def paying(env_id: str, scale: float) -> gym.Env:
    return gym.wrappers.TransformReward(gym.make(env_id), lambda reward: scale * float(reward))


def hopper_data(work: Path) -> dict[str, Any]:
    """From a SAC run that is stopped early, with noise. Its folder is hidden from the report."""
    random = mediocre.record(gym.make(HOPPER), lambda _: np.zeros(3), 0.5, 3000)
    settings = {"algo": "sac", "task.env_id": HOPPER, "online.steps": 15_000, "eval.every": 15_000}
    o2o.train(settings | {"seed": 100, "run_dir": work / ".hopper", "report": False}, data=random)
    return mediocre.record(gym.make(HOPPER), o2o.load_policy(work / ".hopper"), 0.2, 30_000)


def run(env_id: str, data: dict[str, Any], scale: float, seed: int, options: argparse.Namespace) -> None:
    name = f"{env_id.partition('-')[0]} ×{scale}"
    settings = {"task.name": name, "seed": seed, "workers": 1, "report": False}
    settings["run_dir"] = options.work / f"{env_id}-x{scale}-seed{seed}"
    scaled = data | {"rewards": scale * data["rewards"]}
    o2o.train(settings, *options.overrides, data=scaled, env=partial(paying, env_id, scale))


def table(runs: Path) -> list[str]:
    """Mean returns, divided by the scale again."""
    lines = ["| task | data | offline | final | gain | seeds that lost |", "|---|---:|---:|---:|---:|---:|"]
    for task in o2o.read_report(runs).tasks:
        scale, (group,) = float(task.label.partition("×")[2].partition(",")[0]), task.groups
        curves = [list(each.curve("online", "eval/return").values()) for each in group.runs]
        before, after = ([curve[end] / scale for curve in curves] for end in (0, -1))
        gain = intervals.mean_difference(after, before)
        means = (task.data_level["eval/return"] / scale, fmean(before), fmean(after))
        cells = [*(f"{mean:.4g}" for mean in means), f"{gain.value:+.3g} ± {gain.half_width or 0:.3g}"]
        lost = sum(final < offline for final, offline in zip(after, before, strict=True))
        lines.append(f"| {task.label} | {' | '.join(cells)} | {lost} of {len(curves)} |")
    return lines


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("overrides", nargs="*", help="passed to every run")
    parser.add_argument("--work", type=Path, default="sweeps/beyond-mazes")
    parser.add_argument("--seeds", type=int, nargs="+", default=range(5))
    parser.add_argument("--jobs", type=int, default=-1, help="runs side by side; default: one per core")
    options = parser.parse_args()
    data = {env_id: mediocre.record(gym.make(env_id), *how) for env_id, how in RECORDED.items()}
    data[HOPPER] = hopper_data(options.work)
    joblib.Parallel(options.jobs)(
        joblib.delayed(run)(env_id, data[env_id], scale, seed, options)
        for scale in SCALES
        for env_id in (data if scale == 1 else RECORDED)
        for seed in options.seeds
    )
    print(*table(options.work), sep="\n")


if __name__ == "__main__":
    main()
