"""D4RL's AntMaze v2 files, read as the papers read them."""

import os
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import h5py
import numpy as np

from o2o.d4rl.catalogue import TASKS, is_d4rl
from o2o.data.columns import Marks
from o2o.data.download import download
from o2o.data.flat_file import FlatFile
from o2o.data.source import Episode, Source, StoredSpec, open_hdf5
from o2o.data.tables import Table, name_of, read_scalars, read_vectors
from o2o.errors import O2OError
from o2o.tasks.task import Task

URL = "https://rail.eecs.berkeley.edu/datasets/offline_rl/ant_maze_v2"


def open_by_name(name: str, env_id: str | None) -> "D4rlFile":
    """From where D4RL's own package keeps it."""
    _check_task(name, env_id)
    folder = Path(os.environ.get("D4RL_DATASET_DIR") or "~/.d4rl/datasets").expanduser()
    path = folder / TASKS[name].file_name
    if not path.exists():
        try:
            download(f"{os.environ.get('O2O_D4RL_URL') or URL}/{path.name}", path, _opens)
        except O2OError as error:
            advice = f"To train on data generated here instead, pass task={name} task.dataset=generated."
            raise O2OError(f"{error} {advice}") from error
    return D4rlFile(FlatFile(path), name)


def as_published(source: Source, env_id: str | None) -> Source:
    """Only a file in D4RL's layout is read by its rules. A recording of one's own is read as any other."""
    for name in (name for name, task in TASKS.items() if task.file_name == source.path.name):
        _check_task(name, env_id)
        env_id = name
    if not (env_id and is_d4rl(env_id) and isinstance(source, FlatFile)):
        return source
    with source.opened() as table:
        has_layout = {"terminals", "timeouts"} <= table.keys() and not name_of(table, "next_observations")
    return D4rlFile(source, env_id) if has_layout else source


def _check_task(name: str, env_id: str | None) -> None:
    if env_id not in (None, name):
        raise O2OError(f"task.dataset is D4RL's {name}, but the task runs {env_id}. Use task={name}.")


def _opens(path: Path) -> bool:
    try:
        open_hdf5(path).close()
    except O2OError:
        return False
    return True


class D4rlFile:
    """Trajectories walk on through the goal, and only a timeout ends one."""

    def __init__(self, file: FlatFile, env_id: str) -> None:
        self._file, self.path = file, file.path
        self.doubts: list[str] = []
        spec = StoredSpec(id=env_id, kwargs={}, max_episode_steps=None, wrappers=[])
        self.description = replace(file.description, evaluation_env=spec, is_relabelled=True)

    def files(self) -> list[Path]:
        return self._file.files()

    def episodes(self, task: Task) -> Iterator[Episode]:
        with self._file.opened() as table:
            _check_columns(table, task)
            columns = read_vectors(table, task)
            rows = len(columns["rewards"])
            flags = read_scalars(table, rows)
            terminals, timeouts = (
                Marks({"terminals": flags[name]}, rows).terminals for name in ("terminals", "timeouts")
            )
        timeouts[-1:] = True
        for start, last in pairwise([-1, *np.flatnonzero(timeouts).tolist()]):
            kept = slice(start + 1, last)
            yield Episode(
                name=f"rows {kept.start} to {last}",
                observations=columns["observations"][kept],
                next_observations=columns["observations"][kept.start + 1 : last + 1],
                actions=columns["actions"][kept],
                rewards=columns["rewards"][kept],
                terminations=terminals[kept],
                repairs={"rows dropped for lack of a next observation": 1},
                place=(-1, kept.start),
            )


def _check_columns(table: Table, task: Task) -> None:
    if missing := {"terminals", "timeouts"} - table.keys():
        raise O2OError(f"there are no {' or '.join(sorted(missing))}, which D4RL's v2 files have")
    for name, size in (("observations", task.observation.size), ("actions", task.action.size)):
        node = table.get(name)
        if isinstance(node, np.ndarray | h5py.Dataset) and node.shape[1:] != (size,):
            raise O2OError(
                f"the {name} have shape {node.shape}, so this is another robot: D4RL's ant has {size} a row"
            )
