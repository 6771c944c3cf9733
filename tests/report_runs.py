"""Run folders with chosen results, written without training."""

import functools
import json
from dataclasses import asdict
from pathlib import Path
from statistics import fmean

import numpy as np
import yaml
from omegaconf import OmegaConf

from o2o.common.nested import merged
from o2o.runs.folder import RunFolder
from o2o.runs.maps import Maps
from o2o.runs.origin import Origin, Pretraining
from o2o.settings.agents import AgentSpec
from o2o.settings.compose import compose
from o2o.settings.files import is_shipped
from o2o.settings.migrations import SETTINGS
from o2o.settings.request import Request

DUMPER = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
BUDGET = {"offline.steps": 100, "online.steps": 200, "eval.every": 100}
DEFAULT = "default"  # in place of the value in BUDGET


@functools.cache
def _settings(changes_as_json, arguments):
    """The real defaults of the task, algorithm and preset that the changes name, with the changes."""
    changes = json.loads(changes_as_json)
    names = {group: changes.get(f"{group}.name") for group in ("task", "algo")}
    names["preset"] = changes.get("preset.name", "cpu")
    choices = [f"{group}={name}" for group, name in names.items() if is_shipped(group, name)]
    composed = compose(Request.parse("train", [*choices, *arguments]))
    config = composed.config()
    budget = BUDGET | ({} if config.offline.steps else {"offline.steps": 0})
    for key, value in (budget | changes).items():
        if value != DEFAULT:
            OmegaConf.update(config, key, value, force_add=True)
    return OmegaConf.to_container(config, resolve=True), composed


def _pretraining(settings, seed):
    """The source's, if there is one. Else the run borrows a pretraining like its own."""
    if settings["init_from"] and Path(settings["init_from"]).exists():
        return RunFolder(Path(settings["init_from"])).origin().pretraining
    algo = settings["algo"]
    agent = {"_target_": algo["offline"]["_target_"]} | AgentSpec.of(algo, "offline").arguments
    return (
        Pretraining(**settings["offline"], seed=seed, agent=agent) if settings["offline"]["steps"] else None
    )


def write_run(
    path, scores=(20, 50, 80), changes=None, *, seed=0, finished=True, old=False, arguments=(), **summary
):
    """`scores` are those of the hand-over and of each later evaluation; `summary` overrides its keys.

    An `old` run has format 3, which recorded no origin. `arguments` choose files of the user's own.
    """
    path, changes = Path(path), dict(changes or {})
    own = {"seed": seed, "run_dir": str(path), "init_from": changes.pop("init_from", None)}
    settings, composed = _settings(json.dumps(changes), tuple(arguments))
    pretraining = _pretraining(settings | own, seed)
    settings = merged(settings | own, {"offline": {"steps": 0}} if own["init_from"] else {})
    by_success = summary.get("score_is", "success") == "success"

    lines = []
    for index, score in enumerate(scores):
        line = {"phase": "online", "step": index * settings["online"]["steps"] // max(len(scores) - 1, 1)}
        if index == 0 and pretraining:
            line = {"phase": "offline", "step": pretraining.steps}
        line |= {"eval/return": score, "eval/length": 300 - 2 * score}
        line |= {"eval/success": score / 100} if by_success else {}
        line |= {"eval/normalized_return": score} if summary.get("score_is") == "normalized_return" else {}
        if index and settings["algo"]["name"] == "o2o":
            line |= {"trust/fraction": 1 - score / 200, "critic/std": 1 + score / 50}
        lines.append(line)

    if old:
        stored = {"format_version": 3} | settings
    else:
        stored = SETTINGS.stamped(settings | {"origin": asdict(Origin.of(settings, pretraining, composed))})
    path.mkdir(parents=True)
    (path / "config.yaml").write_text(yaml.dump(stored, Dumper=DUMPER, sort_keys=False))
    (path / "metrics.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    if not finished:
        return path
    usual = {
        "offline_score": scores[0],
        "final_score": scores[-1],
        "regret": 1 - fmean(scores[1:]) / 100 if by_success and scores[1:] else None,
        "score_is": "success",
        "dataset": {"fingerprint": "aaaa"},
        "pretraining": pretraining and {"steps": pretraining.steps, "seed": pretraining.seed},
    }
    (path / "summary.json").write_text(json.dumps(usual | summary))
    return path


def write_map(run_dir, step, level, names=None):
    """A 3 × 4 maze whose two free cells hold `level` and twice that, in the check's grids or in `names`."""
    walls = np.ones((3, 4), bool)
    walls[1, 1:3] = False
    grid = np.full((6, 8), np.nan, np.float32)
    grid[2:4, 2:4], grid[2:4, 4:6] = level, 2 * level
    of_check = {"reference": -grid, "error": grid, "sigma": grid, "trusted": grid / grid, "beta": 50.0}
    values = of_check if names is None else dict.fromkeys(names, grid)
    maps = Maps(Path(run_dir))
    maps.write(step, values | {"visits": grid, "walls": walls, "goal": [1.5, 2.5]})
    return maps.paths()[-1]
