"""What the readers have in common: a description of the data, and its episodes as they are stored."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import gymnasium as gym
import h5py
from numpy.typing import NDArray

from o2o.errors import O2OError
from o2o.tasks.task import Task

NO_SEED = -1


@dataclass(frozen=True, kw_only=True)
class StoredSpec:
    """The inert part of a stored environment spec. Its entry point is dropped and its wrappers only named."""

    id: str
    kwargs: dict[str, Any]
    max_episode_steps: int | None
    wrappers: list[str]


class Shapes(NamedTuple):
    """Of one step, as a file without spaces stores it."""

    observations: dict[str, list[int]]  # the parts that are neither images nor text
    action_size: int


@dataclass(frozen=True, kw_only=True)
class Description:
    most_transitions: int
    collection_env: StoredSpec | None = None
    evaluation_env: StoredSpec | None = None
    observation_space: gym.Space | None = None
    action_space: gym.Space | None = None
    stored_shapes: Shapes | None = None
    reference_returns: list[float] | None = None
    unnamed_observations: bool = False
    is_relabelled: bool = False  # by its benchmark, for a goal that trajectories walk on through


class Episode(NamedTuple):
    """T rows each, with observations flat, and actions and rewards as stored."""

    name: str
    observations: NDArray
    next_observations: NDArray
    actions: NDArray
    rewards: NDArray
    terminations: NDArray
    repairs: dict[str, int]  # what the reader changed, and how often
    place: tuple[int, int] = (-1, 0)  # of its first row, as `Steps.places` has it
    has_last_observation: bool = True
    seed: int = NO_SEED  # of its reset
    success: bool | None = None  # at any step, if the data records it
    final_success: bool | None = None  # at the last


class Source(Protocol):
    path: Path
    description: Description
    doubts: list[str]  # once read: the columns that were passed over, though they may mark ends

    def files(self) -> list[Path]: ...

    def episodes(self, task: Task) -> Iterator[Episode]: ...


def open_hdf5(path: Path) -> h5py.File:
    try:
        return h5py.File(path, "r", locking=False)  # locks fail on many cluster file systems
    except OSError as error:
        raise O2OError(f"{path} is cut off or is not an HDF5 file: {error}") from error


def read_floats(node: h5py.Group | h5py.Dataset) -> Any:
    """An array, or nested dicts of arrays, as float32."""
    if isinstance(node, h5py.Group):
        return {key: read_floats(child) for key, child in node.items()}
    return node.astype("float32")[()]


def as_column(name: str, values: NDArray) -> NDArray:
    """Rewards and flags are stored as (T,) or as (T, 1)."""
    if values.shape[1:] not in ((), (1,)):
        raise O2OError(f"the {name} have shape {values.shape}, where one number a step is needed")
    return values.reshape(-1)
