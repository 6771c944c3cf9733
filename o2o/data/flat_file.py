"""Reads a flat HDF5 file in D4RL's layout."""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import h5py
import numpy as np
from numpy.typing import NDArray

from o2o.data.source import Description, Episode, as_column, open_hdf5, read_floats
from o2o.errors import O2OError
from o2o.tasks.task import Task

REQUIRED = ("observations", "actions", "rewards", "terminals")
TIMEOUTS = ("timeouts", "truncations")  # D4RL's name and Gymnasium's
OPTIONAL = (*TIMEOUTS, "next_observations")


class FlatFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        with open_hdf5(path) as file:
            if missing := [name for name in REQUIRED if name not in file]:
                raise O2OError(f"{path} is not in D4RL's layout: it lacks {', '.join(missing)}.")
            if dangling := [name for name in REQUIRED + OPTIONAL if name in file and file.get(name) is None]:
                raise O2OError(f"In {path}, {dangling[0]} links to something that is not there.")
            self.description = Description(
                most_transitions=getattr(file["rewards"], "size", 0),
                unnamed_observations=isinstance(file["observations"], h5py.Dataset),
            )

    def files(self) -> list[Path]:
        return [self.path]

    def episodes(self, task: Task) -> Iterator[Episode]:
        try:
            columns = self._read(task)
        except O2OError as error:
            raise O2OError(f"In {self.path}, {error}.") from error
        except (OSError, TypeError, ValueError) as error:
            raise O2OError(f"Can't read {self.path}; it is damaged or not numeric: {error}") from error
        flagged = np.any([columns[name] > 0 for name in ("terminals", *TIMEOUTS) if name in columns], axis=0)
        flagged[-1:] = True
        inferred, reason = _unflagged_ends(columns, flagged, task.env.collection_limit)
        for index, (start, stop) in enumerate(
            pairwise([0, *(np.flatnonzero(flagged | inferred) + 1).tolist()])
        ):
            episode = _episode(f"episode {index} (rows {start} to {stop - 1})", columns, start, stop)
            if not flagged[stop - 1]:
                episode.repairs[f"episodes ended {reason}"] = 1
            yield episode

    def _read(self, task: Task) -> dict[str, NDArray]:
        columns = {}
        with open_hdf5(self.path) as file:
            for name in (name for name in REQUIRED + OPTIONAL if name in file):
                values = read_floats(file[name])
                if name.endswith("observations"):
                    values = task.observation.flatten(values)
                elif isinstance(values, dict):
                    raise O2OError(f"{name} is a group, where an array is needed")
                elif name != "actions":
                    values = as_column(name, values)
                if values.ndim != 2 and name.endswith(("observations", "actions")):
                    raise O2OError(f"{name} has shape {values.shape}, where one vector a row is needed")
                columns[name] = values
        rows = len(columns["rewards"])
        for name, values in columns.items():
            if len(values) != rows:
                raise O2OError(f"{name} has {len(values)} rows and rewards has {rows}")
            if name in ("terminals", *TIMEOUTS) and len(odd := np.flatnonzero(~np.isin(values, (0, 1)))):
                raise O2OError(f"{name} holds {values[odd[0]]} at row {odd[0]}, where 0 or 1 is needed")
        return columns


def _unflagged_ends(columns: dict[str, NDArray], flagged: NDArray, time_limit: int) -> tuple[NDArray, str]:
    """Rows that end an episode though no flag says so, and how that is known."""
    ends = np.zeros_like(flagged)
    if "next_observations" in columns:
        reached, following = columns["next_observations"][:-1], columns["observations"][1:]
        rows = np.flatnonzero((reached != following).any(axis=1))
        # The two may have been stored at different precisions, down to float16.
        ends[rows] = ~np.isclose(reached[rows], following[rows], rtol=1e-3, atol=1e-6).all(axis=1)
        return ends, "where the next row doesn't continue"
    if not any(name in columns for name in TIMEOUTS):
        for start, stop in pairwise([0, *np.flatnonzero(flagged) + 1]):
            ends[start + time_limit - 1 : stop : time_limit] = True
    return ends, f"at the time limit of {time_limit:,} steps, since the file has no timeouts"


def _episode(name: str, columns: dict[str, NDArray], start: int, stop: int) -> Episode:
    kept = stop
    if "next_observations" in columns:
        following = columns["next_observations"][start:stop]
    elif columns["terminals"][stop - 1]:
        # Nothing is bootstrapped from a terminal, so its own observation can stand in for the next.
        following = columns["observations"][[*range(start + 1, stop), stop - 1]]
    else:
        following = columns["observations"][start + 1 : stop]
        kept -= 1
    observations, actions, rewards, terminals = (columns[field][start:kept] for field in REQUIRED)
    repairs = {"rows dropped for lack of a next observation": stop - kept}
    return Episode(name, observations, following, actions, rewards, terminals, repairs)
