"""Run folders with chosen results, written without training."""

import copy
import functools
import json
from pathlib import Path
from statistics import fmean

import numpy as np
import yaml
from omegaconf import OmegaConf

from o2o.cli.defaults import compose_shipped
from o2o.training.run_folder import FORMAT_VERSION
from tests.support import ALGORITHMS

DUMPER = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
BUDGET = {"offline.steps": 100, "online.steps": 200, "eval.every": 100}
DEFAULT = "default"  # in place of the value in BUDGET


@functools.cache
def _settings(changes_as_json):
    """The real defaults of the task, algorithm and preset that the changes name, with the changes."""
    changes = json.loads(changes_as_json)
    task, algorithm = changes.get("task.name", ""), changes.get("algo.name", "o2o")
    shipped = compose_shipped(
        task if task.startswith(("pointmaze-", "antmaze-", "custom")) else "pointmaze-umaze",
        algorithm if algorithm in ALGORITHMS else "calql",
        changes.get("preset.name", "cpu"),
    )
    config = copy.deepcopy(shipped)
    budget = BUDGET | ({} if config.offline.steps else {"offline.steps": 0})
    for key, value in (budget | changes).items():
        if value != DEFAULT:
            OmegaConf.update(config, key, value, force_add=True)
    return OmegaConf.to_container(config, resolve=True)


def write_run(path, scores=(20, 50, 80), changes=None, *, seed=0, finished=True, **summary):
    """`scores` are those of the hand-over and of each later evaluation; `summary` overrides its keys."""
    path, changes = Path(path), dict(changes or {})
    own = {"seed": seed, "run_dir": str(path), "init_from": changes.pop("init_from", None)}
    settings = _settings(json.dumps(changes)) | own
    algo = settings["algo"]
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

    steps = settings["offline"]["steps"]
    if own["init_from"]:
        settings["offline"] = {"steps": 0}
    path.mkdir(parents=True)
    (path / "config.yaml").write_text(
        yaml.dump({"format_version": FORMAT_VERSION} | settings, Dumper=DUMPER, sort_keys=False)
    )
    (path / "metrics.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    if not finished:
        return path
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
