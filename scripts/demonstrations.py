"""Default runs and cloning from demonstrations, and rounds with no simulator. Run it again to resume."""

import argparse
import itertools
import json
import sys
from collections.abc import Iterable
from pathlib import Path
from statistics import fmean
from typing import Any

import gymnasium as gym
import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import o2o
from o2o.runs.archive import readable
from scripts import demo_tasks
from scripts.demo_tasks import TASKS

EPISODES = 100  # of each evaluation
ROUNDS_TASKS, ROUNDS, ROUND_EPISODES = ("push", "pick-and-place"), 3, 30
SCORES = "scores.json"  # of a run in rounds, which has none of its own
# Nothing here bears on learning.
QUIET = {"task": "custom", "report": False, "workers": 1}
SCORED = {"eval.episodes": EPISODES, "eval.every": 1_000_000}


def dataset(work: Path, task: str, seed: int) -> Path:
    if not (path := work / "data" / f"{task}-seed{seed}.npz").exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        np.savez(path, allow_pickle=False, **demo_tasks.demonstrate(TASKS[task], seed))
    return path


def train(work: Path, task: str, seed: int, name: str, settings: dict[str, Any]) -> Path:
    run_dir = work / f"{task}-{name}-seed{seed}"
    own = {"task.dataset": dataset(work, task, seed), "task.name": task, "seed": seed, "run_dir": run_dir}
    o2o.train(QUIET | own | settings)
    return run_dir


def in_rounds(work: Path, task: str, seed: int) -> None:
    """This script plays the robot, and `o2o` sees only its logs."""
    run_dir = train(work, task, seed, "rounds", {"task.action_bounds": [-1, 1]})
    env, starts = gym.make(TASKS[task].env_id), np.random.default_rng([seed, 1])

    def deploy(checkpoint: str, episodes: int, **how: Any) -> list[demo_tasks.Episode]:
        policy = o2o.load_policy(run_dir, checkpoint, **how)
        return [demo_tasks.play(env, policy, int(start)) for start in starts.integers(2**31, size=episodes)]

    checkpoints = ["pretrained", *(f"round-{number + 1}" for number in range(ROUNDS))]
    for number, checkpoint in enumerate(checkpoints[:-1]):
        log = deploy(checkpoint, ROUND_EPISODES, explore=True, seed=ROUNDS * seed + number)
        o2o.finetune(run_dir, demo_tasks.columns(log))
    scores = [100 * fmean(episode.success for episode in deploy(each, EPISODES)) for each in checkpoints]
    (run_dir / SCORES).write_text(json.dumps(scores))


def stored(runs: Path, prefix: str, file: str) -> list[Any]:
    """That file of each seed."""
    folders = sorted((each for each in readable(runs).iterdir() if each.name.startswith(prefix)), key=str)
    return [json.loads((folder / file).read_text()) for folder in folders if (folder / file).exists()]


def cell(scores: Iterable[float]) -> str:
    seeds = list(scores)
    return f"{fmean(seeds):.1f} ({','.join(f'{score:.0f}' for score in seeds)})" if seeds else "–"


def table(runs: Path) -> list[str]:
    lines = ["|task|demonstrations|cloning|pretrained|fine-tuned|", "|---|---:|---|---|---|"]
    for name, task in TASKS.items():
        cloned, ours = (stored(runs, f"{name}-{algo}-", "summary.json") for algo in ("bc", "o2o"))
        columns = ((cloned, "offline_score"), (ours, "offline_score"), (ours, "final_score"))
        cells = (cell(summary[key] for summary in summaries) for summaries, key in columns)
        lines.append(f"|{name}|{task.demonstrations}|{'|'.join(cells)}|")
    return lines


def rounds_table(runs: Path) -> list[str]:
    names = ["pretrained", *(f"round {number + 1}" for number in range(ROUNDS))]
    lines = [f"|task|{'|'.join(names)}|", "|---" * (len(names) + 1) + "|"]
    for task in ROUNDS_TASKS:
        if seeds := stored(runs, f"{task}-rounds-", SCORES):
            lines.append(f"|{task}|{'|'.join(map(cell, zip(*seeds, strict=True)))}|")
    return lines


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default="sweeps/demonstrations")
    parser.add_argument("--seeds", type=int, nargs="+", default=range(5))
    parser.add_argument("--tasks", nargs="*", choices=TASKS, default=TASKS, help="with a simulator")
    parser.add_argument("--rounds", nargs="*", choices=ROUNDS_TASKS, default=ROUNDS_TASKS, help="without one")
    options = parser.parse_args()
    for task, seed, algo in itertools.product(options.tasks, options.seeds, ("bc", "o2o")):
        train(options.work, task, seed, algo, SCORED | {"algo": algo, "task.env_id": TASKS[task].env_id})
    for task, seed in itertools.product(options.rounds, options.seeds):
        in_rounds(options.work, task, seed)
    print(*table(options.work), "", *rounds_table(options.work), sep="\n")


if __name__ == "__main__":
    main()
