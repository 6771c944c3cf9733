"""Writes a random dataset of the ant's shape, then measures loading it: first, and from the cache."""

import argparse
import os
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
from minari.data_collector import EpisodeBuffer
from minari.dataset.minari_storage import MinariStorage

from o2o.data.load import load_dataset
from o2o.settings.compose import compose
from o2o.settings.request import Request
from o2o.settings.run import run_settings
from o2o.tasks.environment import EnvRecipe

EPISODE_STEPS = 1000
OBSERVATION_WIDTHS = {"observation": 27, "achieved_goal": 2, "desired_goal": 2}


def random_episode(seed: int) -> EpisodeBuffer:
    """It succeeds on its last step, so that loading cuts nothing."""
    random, last = np.random.default_rng(seed), np.arange(EPISODE_STEPS) == EPISODE_STEPS - 1
    arrays: dict[str, Any] = {
        "observations": {
            name: random.random((EPISODE_STEPS + 1, n)) for name, n in OBSERVATION_WIDTHS.items()
        },
        "actions": random.random((EPISODE_STEPS, 8), dtype=np.float32),
        "rewards": last.astype(float),
        "terminations": np.zeros_like(last),
        "truncations": last,
    }
    return EpisodeBuffer(infos={}, **arrays)


def write(folder: Path, transitions: int, data_format: str) -> None:
    with EnvRecipe(id="AntMaze_UMaze-v4", max_episode_steps=EPISODE_STEPS).make() as env:
        storage = MinariStorage.new(folder, env.observation_space, env.action_space, env.spec, data_format)
    storage.update_episodes(map(random_episode, range(transitions // EPISODE_STEPS)))


def measure(folder: Path) -> str:
    task = run_settings(
        compose(Request.parse("train", ["task=antmaze-umaze", f"task.dataset={folder}"]))
    ).task
    started = time.perf_counter()
    load_dataset(task)
    seconds = time.perf_counter() - started
    peak_bytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    return f"{seconds:.2f} s, process peak {peak_bytes / 1e9:.2f} GB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--transitions", type=int, default=1_000_000)
    parser.add_argument("--format", choices=["hdf5", "arrow", "parquet"], default="hdf5")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="write the dataset here, and keep it")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["O2O_CACHE_DIR"] = str(Path(scratch, "cache"))
        folder = arguments.keep or Path(scratch, "data")
        write(folder, arguments.transitions, arguments.format)
        size = sum(path.stat().st_size for path in folder.rglob("*"))
        print(f"{arguments.transitions:,} transitions in {arguments.format}, {size / 1e9:.2f} GB on disk")
        for label in ("first load", "from the cache"):
            with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
                print(f"{label}: {fresh.submit(measure, folder).result()}")


if __name__ == "__main__":
    main()
