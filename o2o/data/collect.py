"""Generated maze data, stored as ordinary Minari datasets and named by the settings that made them."""

import itertools
import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import minari
import xxhash
from minari.data_collector import EpisodeBuffer
from minari.dataset.minari_storage import MinariStorage
from minari.namespace import NAMESPACE_METADATA_FILENAME
from minari.storage import get_dataset_path
from tqdm import tqdm

from o2o.data.locks import dataset_lock
from o2o.data.rollouts import RolloutPlan, roll_out
from o2o.errors import O2OError, check_count, check_number
from o2o.files import staging_folder, write_text
from o2o.tasks.environment import EnvRecipe, registered_spec
from o2o.tasks.maze import Cell, check_cell, free_cells, routes_to
from o2o.workers import Workers

NAMESPACE = "o2o"
GENERATOR_VERSION = 0  # raise it with any change to the data that given settings produce
EPISODES_PER_JOB = 8
LEAST_PARALLEL_STEPS = 20_000  # less is done before the processes have started


@dataclass(frozen=True, kw_only=True)
class CollectSettings:
    steps: int
    noise: float
    seed: int
    cells: list[Any] | None
    starts: list[Any] | None
    goals: list[Any] | None

    def __post_init__(self) -> None:
        check_count("task.collect.steps", self.steps)
        check_number("task.collect.noise", self.noise, at_least=0)
        check_count("task.collect.seed", self.seed, at_least=0)

    def plan(self, env: EnvRecipe) -> RolloutPlan:
        free = free_cells(registered_spec(env.id).kwargs["maze_map"])
        cells = _chosen("cells", self.cells, free)
        starts, goals = _chosen("starts", self.starts, free), _chosen("goals", self.goals, free)
        trips = [
            (start, goal)
            for goal in goals
            if goal in cells
            for start in sorted(routes_to(goal, cells))
            if start in starts and start != goal
        ]
        if not trips:
            raise O2OError(
                "No route within task.collect.cells joins one of task.collect.starts to another cell in "
                "task.collect.goals. Set those two to cells that are covered, or to null for any."
            )
        return RolloutPlan(env=env, cells=cells, trips=trips, noise=float(self.noise), seed=self.seed)


def _chosen(name: str, cells: list[Any] | None, free: list[Cell]) -> list[Cell]:
    if cells is None:
        return free
    if not isinstance(cells, list):
        raise O2OError(f"task.collect.{name} takes a list of cells such as [[1,1],[1,2]], got {cells!r}.")
    return sorted({check_cell(f"task.collect.{name}", cell, free) for cell in cells})


def collect(name: str, env: EnvRecipe, settings: CollectSettings, workers: int | None) -> str:
    """The Minari id of the dataset that these settings describe, generating it if it isn't there yet."""
    plan = settings.plan(env)
    identity = json.dumps([asdict(plan), settings.steps, version("mujoco")], sort_keys=True)
    dataset_id = f"{NAMESPACE}/{name}-{xxhash.xxh32_hexdigest(identity.encode())}-v{GENERATOR_VERSION}"
    folder = get_dataset_path(dataset_id)
    if not folder.exists():
        with dataset_lock(dataset_id):
            if not folder.exists():
                _write(folder, dataset_id, plan, settings, workers)
    return dataset_id


def _episodes(plan: RolloutPlan, steps: int, processes: int | None) -> Iterator[EpisodeBuffer]:
    """Whole episodes, in order, until they hold `steps` transitions."""
    chunks = (range(first, first + EPISODES_PER_JOB) for first in itertools.count(0, EPISODES_PER_JOB))
    with (
        Workers(processes if steps >= LEAST_PARALLEL_STEPS else 1) as workers,
        tqdm(total=steps, desc="generating data", unit="step", unit_scale=True, disable=None) as bar,
    ):
        collected = 0
        for episode in itertools.chain.from_iterable(workers.map(partial(roll_out, plan), chunks)):
            yield episode
            bar.update(min(len(episode), steps - collected))
            collected += len(episode)
            if collected >= steps:
                return


def _write(
    folder: Path, dataset_id: str, plan: RolloutPlan, settings: CollectSettings, workers: int | None
) -> None:
    print(f"Generating {settings.steps:,} steps of {plan.env.id} as {dataset_id}", flush=True)
    with staging_folder(folder.parent) as staging, plan.env.make() as env:
        (staging / "dataset").mkdir()
        storage = MinariStorage.new(
            staging / "dataset" / "data",
            observation_space=env.observation_space,
            action_space=env.action_space,
            env_spec=env.spec,
        )
        storage.update_metadata(
            {
                "dataset_id": dataset_id,
                "minari_version": minari.__version__,
                "algorithm_name": "scripted waypoint controller with Gaussian action noise",
                "description": f"Generated by o2o collect with {json.dumps(asdict(settings))}",
                "requirements": [f"mujoco=={version('mujoco')}"],
            }
        )
        storage.update_episodes(_episodes(plan, settings.steps, workers))
        if not (folder.parent / NAMESPACE_METADATA_FILENAME).exists():
            write_text(folder.parent / NAMESPACE_METADATA_FILENAME, "{}")
        (staging / "dataset").rename(folder)
