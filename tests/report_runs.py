"""Run folders with chosen results, written without training."""

import copy
import json
from pathlib import Path
from statistics import fmean

import numpy as np
import yaml

from o2o.training.run_folder import FORMAT_VERSION

SETTINGS = {
    "device": "cpu",
    "workers": None,
    "init_from": None,
    "offline": {"steps": 100},
    "online": {"steps": 200},
    "eval": {"every": 100, "episodes": 50},
    "checkpoint": {"every": 50},
    "wandb": {"mode": "disabled"},
    "preset": {"name": "cpu"},
    "replay": {"mode": "mix", "offline_ratio": 0.5},
    "task": {
        "name": "pointmaze-umaze",
        "dataset": "generated",
        "reward": {"scale": 10.0},
        "change": {"open": [], "actuators": 1.0},
    },
    "algo": {"name": "o2o", "beta": 50.0, "gate": "target", "penalty": {"weight": 5.0}},
}


def _set(settings, key, value):
    *parents, last = key.split(".")
    for parent in parents:
        settings = settings.setdefault(parent, {})
    settings[last] = value


def write_run(path, scores=(20, 50, 80), changes=None, *, seed=0, finished=True, **summary):
    """`scores` are those of the hand-over and of each later evaluation; `summary` overrides its keys."""
    path, changes = Path(path), changes or {}
    settings = copy.deepcopy(SETTINGS) | {"seed": seed, "run_dir": str(path)}
    for key, value in changes.items():
        _set(settings, key, value)
    algo = settings["algo"]
    shared = {key: value for key, value in algo.items() if key not in ("name", "offline", "online")}
    algo["online"] = shared | algo.get("online", {})
    by_success = summary.get("score_is", "success") == "success"

    lines = []
    for index, score in enumerate(scores):
        line = {"phase": "online", "step": index * settings["online"]["steps"] // max(len(scores) - 1, 1)}
        if index == 0 and settings["offline"]["steps"]:
            line = {"phase": "offline", "step": settings["offline"]["steps"]}
        line |= {"eval/return": score, "eval/length": 300 - 2 * score}
        line |= {"eval/success": score / 100} if by_success else {}
        if index and algo["name"] == "o2o":
            line |= {"trust/fraction": 1 - score / 200, "critic/std": 1 + score / 50}
        lines.append(line)

    path.mkdir(parents=True)
    (path / "config.yaml").write_text(
        yaml.safe_dump({"format_version": FORMAT_VERSION} | settings, sort_keys=False)
    )
    (path / "metrics.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    if not finished:
        return path
    steps = settings["offline"]["steps"]
    usual = {
        "offline_score": scores[0],
        "final_score": scores[-1],
        "regret": 1 - fmean(scores[1:]) / 100 if by_success and scores[1:] else None,
        "score_is": "success",
        "dataset": {"fingerprint": "aaaa"},
        "pretraining": {"steps": steps, "seed": seed} if steps else None,
    }
    (path / "summary.json").write_text(json.dumps(usual | summary))
    return path


def write_map(run_dir, step, level):
    """A 3 × 4 maze whose two free cells hold `level` and twice that."""
    walls = np.ones((3, 4), bool)
    walls[1, 1:3] = False
    grid = np.full((6, 8), np.nan, np.float32)
    grid[2:4, 2:4], grid[2:4, 4:6] = level, 2 * level
    path = Path(run_dir) / "maps" / f"online-{step:010d}.npz"
    path.parent.mkdir(exist_ok=True)
    quantities = {"reference": -grid, "error": grid, "sigma": grid, "trusted": grid / grid}
    np.savez(path, format_version=1, step=step, beta=50.0, walls=walls, goal=[1.5, 2.5], **quantities)
    return path
