"""Kills a run with SIGKILL at random moments, resumes it each time, and compares it with an unbroken run."""

import argparse
import json
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import torch

from o2o.runs.checkpoints import Checkpoints

SETTINGS = (
    *("task=antmaze-umaze", "task.dataset=generated", "task.collect.steps=2000", "task.max_episode_steps=60"),
    *("preset=cpu_flat", "device=cpu", "offline.steps=200", "online.steps=1400"),
    *("eval.every=100", "eval.episodes=2", "log.every=15", "checkpoint.every=7"),
)
LONGEST_LIFE_SECONDS = 1.5


def launch(run_dir: Path) -> subprocess.Popen[str]:
    command = [sys.executable, "-m", "o2o", "train", *SETTINGS, f"run_dir={run_dir}"]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def finish(run_dir: Path) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """The final state, and the metrics without what depends on the clock."""
    process = launch(run_dir)
    process.communicate()
    last = Checkpoints(run_dir).newest()
    if process.returncode or last is None:
        sys.exit(f"The run in {run_dir} failed.")
    lines = [json.loads(line) for line in (run_dir / "metrics.jsonl").read_text().splitlines()]
    metrics = [
        {name: value for name, value in line.items() if not name.startswith("time/")} for line in lines
    ]
    return last.agent | last.phase_state, metrics


def kill_once(run_dir: Path, seconds: float) -> str:
    process = launch(run_dir)
    assert process.stdout
    for line in process.stdout:
        if line.startswith("data"):  # the imports are over, and the folder is about to be touched
            break
    time.sleep(seconds)
    if process.poll() is not None:
        sys.exit("The run ended before it could be killed; this machine needs longer SETTINGS.")
    process.kill()
    process.communicate()
    saved = Checkpoints(run_dir).newest()
    writing = ", in the middle of a write" * any(run_dir.rglob(".partial-*"))
    return (f"last saved at {saved.phase} step {saved.step}" if saved else "nothing saved") + writing


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=20)
    arguments = parser.parse_args()
    chance = random.Random(0)
    with tempfile.TemporaryDirectory() as scratch:
        expected, expected_metrics = finish(Path(scratch, "unbroken"))
        for kill in range(arguments.kills):
            outcome = kill_once(Path(scratch, "killed"), chance.uniform(0, LONGEST_LIFE_SECONDS))
            print(f"kill {kill + 1}: {outcome}", flush=True)
        state, metrics = finish(Path(scratch, "killed"))
    differing = [
        name
        for name, value in expected.items()
        if not (torch.equal(value, state[name]) if isinstance(value, torch.Tensor) else value == state[name])
    ]
    if differing or metrics != expected_metrics:
        sys.exit(f"The runs differ in: {', '.join(differing) or 'their metrics'}")
    print(f"Identical: {len(state)} pieces of state and {len(metrics)} metrics lines.")


if __name__ == "__main__":
    main()
