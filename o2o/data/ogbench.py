"""OGBench's single-task datasets, with the rewards and masks that its own package gives them."""

import os
import re
import zipfile
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np

from o2o.data.download import download
from o2o.data.source import Description, Episode, StoredSpec
from o2o.errors import O2OError
from o2o.tasks.environment import import_ogbench, registered_spec
from o2o.tasks.task import Task

NAME = re.compile(r"(?P<env>[a-z0-9-]+)-(?P<kind>[a-z]+)-(?P<task>singletask(-task\d+)?)-(?P<version>v\d+)")


def open_by_name(name: str) -> "OgbenchFile":
    """Such as `cube-single-play-singletask-task2-v0`. All five tasks share a file."""
    parts = NAME.fullmatch(name)
    assert parts
    env_id = "{env}-{task}-{version}".format_map(parts.groupdict())
    registered_spec(env_id)  # a misspelt name is refused before any download
    if parts["env"].startswith("visual-"):
        raise O2OError(f"The observations of {name} are images, which are not supported.")
    folder = os.environ.get("O2O_OGBENCH_DIR") or import_ogbench().utils.DEFAULT_DATASET_DIR
    path = Path(folder).expanduser() / "{env}-{kind}-{version}.npz".format_map(parts.groupdict())
    if not path.exists():
        # OGBench's own download would keep a file that was cut off, and fetch an unused validation set.
        url = os.environ.get("O2O_OGBENCH_URL") or import_ogbench().utils.DATASET_URL
        download(f"{url}/{path.name}", path, zipfile.is_zipfile)
    return OgbenchFile(path, env_id)


class OgbenchFile:
    def __init__(self, path: Path, env_id: str) -> None:
        self.path = path
        self.doubts: list[str] = []
        try:
            with np.load(path) as stored:
                rows = len(stored["terminals"])
        except (EOFError, KeyError, OSError, TypeError, ValueError, zipfile.BadZipFile) as error:
            raise O2OError(f"{path} is cut off, or is not an OGBench file: {error}") from error
        spec = StoredSpec(id=env_id, kwargs={}, max_episode_steps=None, wrappers=[])
        self.description = Description(most_transitions=rows, evaluation_env=spec, is_relabelled=True)

    def files(self) -> list[Path]:
        return [self.path]

    def episodes(self, task: Task) -> Iterator[Episode]:
        utils = import_ogbench().utils
        try:
            data = utils.load_dataset(self.path, add_info=True)
            with task.env.make() as env:
                utils.relabel_dataset(task.env.id, env, data)
        except (IndexError, KeyError, ValueError, zipfile.BadZipFile) as error:
            raise O2OError(f"{self.path} doesn't hold OGBench data of {task.env.id}: {error}") from error
        solved = data["masks"] == 0
        ends = np.flatnonzero(data["terminals"]) + 1
        for start, stop in pairwise([0, *ends.tolist()]):
            rows = slice(start, stop)
            yield Episode(
                name=f"rows {start} to {stop - 1}",
                observations=data["observations"][rows],
                next_observations=data["next_observations"][rows],
                actions=data["actions"][rows],
                rewards=data["rewards"][rows],
                terminations=solved[rows],
                repairs={},
                place=(-1, start),
            )
