"""Generated maze data, named by the settings that made it: a Minari dataset, or a file in D4RL's layout."""

import io
import itertools
import json
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from contextlib import contextmanager
from dataclasses import asdict
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

import h5py
import minari
import xxhash
from gymnasium.spaces import flatdim
from minari.data_collector import EpisodeBuffer
from minari.dataset.minari_storage import MinariStorage
from minari.namespace import NAMESPACE_METADATA_FILENAME
from minari.storage import get_dataset_path
from tqdm import tqdm

from o2o.common.files import atomic_write, remove_partial, staging_folder, write_text
from o2o.common.memory import check_fits
from o2o.common.nested import flatten
from o2o.common.workers import Workers
from o2o.d4rl import walker
from o2o.data.d4rl_rollouts import ROW, as_d4rl_file, walk
from o2o.data.locks import dataset_lock
from o2o.data.rollouts import RolloutPlan, roll_out
from o2o.errors import O2OError
from o2o.schema import CollectSettings
from o2o.tasks.environment import EnvRecipe, registered_spec
from o2o.tasks.maze import Cell, check_cells, free_cells, routes_to

NAMESPACE = "o2o"
GENERATOR_VERSION = 0  # raise it with any change to the data that given settings produce
COLUMNS = ("observations", "actions", "rewards", "terminations", "truncations")
FLOAT_BYTES = 8
COPIES_OF_ROWS = 3  # of a file in D4RL's layout: its trajectories, those joined, and its bytes
EPISODES_PER_JOB = 8
LEAST_PARALLEL_STEPS = 20_000  # less is done before the processes have started

Episode = TypeVar("Episode", bound=Sized)


def _plan(settings: CollectSettings, env: EnvRecipe) -> RolloutPlan:
    free = free_cells(registered_spec(env.id).kwargs["maze_map"])
    cells = _chosen("cells", settings.cells, free)
    starts, goals = _chosen("starts", settings.starts, free), _chosen("goals", settings.goals, free)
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
    return RolloutPlan(env=env, cells=cells, trips=trips, noise=settings.noise, seed=settings.seed)


def _chosen(name: str, cells: list[Any] | None, free: list[Cell]) -> list[Cell]:
    return free if cells is None else check_cells(f"task.collect.{name}", cells, free)


def collect(name: str, env: EnvRecipe, settings: CollectSettings, workers: int | None) -> str:
    """The Minari id of the dataset that these settings describe, generating it if it isn't there yet."""
    plan = _plan(settings, env)
    dataset_id = f"{NAMESPACE}/{name}-{_identity(plan, settings.steps)}"
    _make_once(dataset_id, lambda folder: _write(folder, dataset_id, plan, settings, workers))
    return dataset_id


def collect_as_d4rl(env: EnvRecipe, rewarded: Cell, settings: CollectSettings, workers: int | None) -> str:
    """The same for one of D4RL's tasks, whose data is a file that pays in one cell. Returns its path."""
    plan, weights = _plan(settings, env), xxhash.xxh3_64_hexdigest(walker.WEIGHTS.read_bytes())
    name = f"{NAMESPACE}/{env.id}-generated-{_identity(plan, settings.steps, rewarded, weights)}.hdf5"

    def write(path: Path) -> None:
        _announce(name, plan, settings.steps, COPIES_OF_ROWS * ROW.itemsize)
        contents = as_d4rl_file(_episodes(walk, plan, settings.steps, workers, 1), settings.steps, rewarded)
        with _writing(path), atomic_write(path) as file:
            file.write(contents.getbuffer())

    return str(_make_once(name, write))


def _identity(plan: RolloutPlan, steps: int, *more: Any) -> str:
    described = asdict(plan)
    del described["env"]["changes"]  # the data never has any
    identity = json.dumps([described, steps, version("mujoco"), *more], sort_keys=True)
    return f"{xxhash.xxh32_hexdigest(identity.encode())}-v{GENERATOR_VERSION}"


def _make_once(name: str, write: Callable[[Path], None]) -> Path:
    path = get_dataset_path(name)
    if not path.exists():
        with dataset_lock(name):
            if not path.exists():
                write(path)
    return path


def _announce(name: str, plan: RolloutPlan, steps: int, bytes_per_step: int) -> None:
    check_fits("The generated data", steps * bytes_per_step, "Lower task.collect.steps.")
    print(f"Generating {steps:,} steps of {plan.env.id} as {name}", flush=True)


def _episodes(
    roll: Callable[[RolloutPlan, Sequence[int]], list[Episode]],
    plan: RolloutPlan,
    steps: int,
    processes: int | None,
    per_job: int,
) -> Iterator[Episode]:
    """Whole episodes, in order, until they hold `steps` transitions."""
    chunks = (range(first, first + per_job) for first in itertools.count(0, per_job))
    with (
        Workers(processes if steps >= LEAST_PARALLEL_STEPS else 1) as workers,
        tqdm(total=steps, desc="generating data", unit="step", unit_scale=True, disable=None) as bar,
    ):
        collected = 0
        for episode in itertools.chain.from_iterable(workers.map(partial(roll, plan), chunks)):
            yield episode
            bar.update(min(len(episode), steps - collected))
            collected += len(episode)
            if collected >= steps:
                return


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        with dataset_lock(NAMESPACE):  # one writer at a time, so whatever is half written was abandoned
            remove_partial(path.parent)
            yield
            if not (path.parent / NAMESPACE_METADATA_FILENAME).exists():
                write_text(path.parent / NAMESPACE_METADATA_FILENAME, "{}")
    except OSError as error:
        raise O2OError(
            f"Can't write {path}: {error.strerror}. Make room, or set MINARI_DATASETS_PATH."
        ) from error


def _as_hdf5(episodes: Iterable[EpisodeBuffer]) -> tuple[io.BytesIO, dict[str, int]]:
    """Minari's layout and its totals. In memory, because HDF5 crashes the process when a write fails."""
    contents, lengths = io.BytesIO(), []
    with h5py.File(contents, "w", track_order=True) as file:
        for number, episode in enumerate(episodes):
            lengths.append(len(episode))
            group = file.create_group(f"episode_{number}")
            options = {f"options/{name}": value for name, value in (episode.options or {}).items()}
            group.attrs.update({"id": number, "seed": episode.seed, "total_steps": len(episode)} | options)
            group.create_group("infos")
            for name, values in flatten({name: getattr(episode, name) for name in COLUMNS}).items():
                group[name.replace(".", "/")] = values
    return contents, {"total_episodes": len(lengths), "total_steps": sum(lengths)}


def _write(
    folder: Path, dataset_id: str, plan: RolloutPlan, settings: CollectSettings, workers: int | None
) -> None:
    with plan.env.make() as env:
        spaces, spec = (env.observation_space, env.action_space), env.spec
    _announce(dataset_id, plan, settings.steps, sum(map(flatdim, spaces)) * FLOAT_BYTES)
    contents, totals = _as_hdf5(_episodes(roll_out, plan, settings.steps, workers, EPISODES_PER_JOB))
    metadata = {
        "dataset_id": dataset_id,
        "minari_version": minari.__version__,
        "algorithm_name": "scripted waypoint controller with Gaussian action noise",
        "description": f"Generated by o2o collect with {json.dumps(asdict(settings))}",
        "requirements": [f"mujoco=={version('mujoco')}"],
    }
    with _writing(folder), staging_folder(folder.parent) as staging:
        data = staging / "dataset" / "data"
        data.parent.mkdir()
        storage = MinariStorage.new(data, *spaces, spec)
        with atomic_write(data / "main_data.hdf5") as file:
            file.write(contents.getbuffer())
        storage.update_metadata(metadata | totals | {"dataset_size": storage.get_size()})
        data.parent.rename(folder)
