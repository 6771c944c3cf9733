"""Reads columns of steps from HDF5 or .npz: one set for the whole file, or one for each demonstration."""

import re
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from o2o.data.columns import FLAGS, VECTORS, Marks, find
from o2o.data.source import Description, Episode, as_column, open_hdf5
from o2o.errors import O2OError
from o2o.tasks.task import Task

Table = Mapping[str, Any]  # of arrays that are read when sliced, and of further tables


class FlatFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.doubts: list[str] = []
        with self._open() as file:
            tables = _tables(file)
            for table in tables:
                if missing := [
                    name for name in ("observations", "actions", "rewards") if not _name(table, name)
                ]:
                    raise O2OError(
                        f"there are no {' or '.join(missing)}, only {', '.join(table) or 'nothing'}"
                    )
                if dangling := [name for name in table if table.get(name) is None]:
                    raise O2OError(f"{dangling[0]} links to something that is not there")
            self.description = Description(
                most_transitions=sum(getattr(table[_name(table, "rewards")], "size", 0) for table in tables),
                unnamed_observations=not isinstance(tables[0][_name(tables[0], "observations")], Mapping),
            )

    @contextmanager
    def _open(self) -> Iterator[Table]:
        with (
            np.errstate(all="ignore"),
            _open_npz(self.path) if self.path.suffix.lower() == ".npz" else open_hdf5(self.path) as file,
        ):
            try:
                yield file
            except O2OError as error:
                raise O2OError(f"In {self.path}, {error}.") from error
            except (OSError, TypeError, ValueError) as error:
                raise O2OError(f"Can't read {self.path}; it is damaged or not numeric: {error}") from error

    def files(self) -> list[Path]:
        return [self.path]

    def episodes(self, task: Task) -> Iterator[Episode]:
        with self._open() as file:
            tables = _tables(file)
            for number, table in enumerate(tables):
                yield from self._split(table, task, -1 if table is file else number)

    def _split(self, table: Table, task: Task, number: int) -> Iterator[Episode]:
        """`number` is that of the demonstration, if the table is one."""
        columns = _read_vectors(table, task)
        rows = len(columns["rewards"])
        marks = Marks(_read_scalars(table, rows), rows)
        inferred, reason = _discontinuities(columns), "where the next row doesn't continue"
        if number < 0 and "next_observations" not in columns and not marks.marks_time_limits:
            limit = task.env.collection_limit
            reason = f"at the time limit of {limit:,} steps, since the file has no timeouts"
            for start, stop in pairwise([0, *np.flatnonzero(marks.ends) + 1]):
                inferred[start + limit - 1 : stop : limit] = True
        if number >= 0:  # what follows a terminal within a demonstration is cut later
            marks.ends[:-1] &= ~marks.terminals[:-1]
        elif not marks.says_where_episodes_end:
            raise O2OError("no column says where episodes end; add terminals, even if it is all 0")
        ends = marks.ends | inferred
        self.doubts += [name for name in marks.in_doubt(ends) if name not in self.doubts]
        for index, (start, stop) in enumerate(pairwise([0, *(np.flatnonzero(ends) + 1).tolist()])):
            episode = _episode(columns, marks, slice(start, stop), task)
            if not marks.ends[stop - 1]:
                episode.repairs[f"episodes ended {reason}"] = 1
            name = (
                f"demonstration {number}" if number >= 0 else f"episode {index} (rows {start} to {stop - 1})"
            )
            yield episode._replace(name=name, place=(number, start))


@contextmanager
def _open_npz(path: Path) -> Iterator[Table]:
    """A key such as `observations/goal` is an array of a group."""
    table: dict[str, Any] = {}
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
            for key in stored:
                *groups, name = key.split("/")
                group = table
                for part in groups:
                    group = group.setdefault(part, {})
                try:
                    group[name] = stored[key]
                except ValueError as error:  # Python objects, which would have to be unpickled
                    if any(find([name], spellings) for spellings in (*VECTORS.values(), *FLAGS.values())):
                        raise ValueError(
                            f"{key} holds objects; store a dict's parts as {key}/NAME"
                        ) from error
    except (EOFError, TypeError, ValueError, zipfile.BadZipFile) as error:
        raise O2OError(f"{path} is cut off, or is not an .npz file of plain arrays: {error}") from error
    yield table


def _tables(file: Table) -> list[Table]:
    """The file itself, or its demonstrations in the order of their numbers."""
    if _name(file, "actions"):
        return [file]
    holder = file["data"] if isinstance(file.get("data"), Mapping) else file
    groups = [
        name for name in holder if isinstance(holder.get(name), Mapping) and _name(holder[name], "actions")
    ]
    groups.sort(key=lambda name: ([int(digits) for digits in re.findall(r"\d+", name)], name))
    return [holder[name] for name in groups] or [file]


def _name(table: Table, meaning: str) -> str:
    return next(iter(find(table, VECTORS[meaning])), "")


def _floats(node: Any) -> NDArray[np.float32]:
    return node.astype("float32")[()]


def _observations(node: Any, task: Task) -> NDArray:
    """Only the parts that the environment has are read: a demonstration may hold images beside them."""

    def wanted(node: Any, path: str) -> Any:
        if not isinstance(node, Mapping):
            values = _floats(node)
            return values[:, None] if values.ndim == 1 and task.observation.parts.get(path) == [1] else values
        if path in task.observation.parts:  # one array in the environment
            return wanted(next(iter(node.values())), path) if len(node) == 1 else dict.fromkeys(node)
        children = {name: f"{path}/{name}".lstrip("/") for name in node}
        needed = [f"{part}/" for part in task.observation.parts]
        return {
            name: wanted(node[name], child)
            for name, child in children.items()
            if any(part.startswith(f"{child}/") for part in needed)
        }

    if not isinstance(node, Mapping) and "" not in task.observation.parts:
        raise O2OError(f"the observations are one array; store a group of {task.observation}")
    return task.observation.flatten(wanted(node, ""))


def _read_vectors(table: Table, task: Task) -> dict[str, NDArray]:
    columns = {}
    for meaning in VECTORS:
        if not (name := _name(table, meaning)):
            continue
        if meaning.endswith("observations"):
            values = _observations(table[name], task)
        elif isinstance(table[name], Mapping):
            raise O2OError(f"{name} is a group, where an array is needed")
        else:
            values = _floats(table[name])
            values = (
                as_column(name, values)
                if meaning == "rewards"
                else values[:, None]
                if values.ndim == 1
                else values
            )
        if values.ndim != 2 and meaning != "rewards":
            raise O2OError(f"{name} has shape {values.shape}, where one vector a row is needed; reshape it")
        columns[meaning] = values
    rows = len(columns["rewards"])
    if (
        "next_observations" not in columns
        and len(columns["observations"]) == rows + 1 == len(columns["actions"]) + 1
    ):
        columns |= {
            "observations": columns["observations"][:-1],
            "next_observations": columns["observations"][1:],
        }
    for meaning, values in columns.items():
        if len(values) != rows:
            raise O2OError(
                f"{_name(table, meaning)} has {len(values)} rows and rewards has {rows}; each needs one a step"
            )
    return columns


def _read_scalars(table: Table, rows: int) -> dict[str, NDArray]:
    """Every other column of one number a row. Of `infos`, only those with a flag's name."""
    spellings = [spelling for each in FLAGS.values() for spelling in each]
    nodes = {name: table[name] for name in table.keys() - {_name(table, meaning) for meaning in VECTORS}}
    for group in (nodes[name] for name in find(nodes, ("infos", "info")) if isinstance(nodes[name], Mapping)):
        renamed = {name.removeprefix("TimeLimit."): name for name in group}
        nodes = {name: group[renamed[name]] for name in find(renamed, spellings)} | nodes
    columns = {}
    for name, node in sorted(nodes.items()):
        is_array = isinstance(node, np.ndarray | h5py.Dataset) and node.dtype.kind in "biuf"
        if is_array and node.shape in ((rows,), (rows, 1)):
            columns[name] = node[()].astype(float).reshape(-1)
        elif is_array and node.ndim == 1 and node.size and name.lower() in ("episode_ends", "episode_starts"):
            listed = node[()].astype(np.int64)  # rows, where an end may be the last one or the one after it
            is_past = name.lower() == "episode_ends" and listed[-1] == rows
            columns[name] = np.isin(np.arange(rows), listed - is_past)
        elif is_array and node.ndim and name.lower() in spellings:
            raise O2OError(
                f"{name} has shape {node.shape}, where one number for each of {rows} rows is needed"
            )
    return columns


def _discontinuities(columns: dict[str, NDArray]) -> NDArray[np.bool_]:
    """Rows whose next observation is not the following row's."""
    ends = np.zeros(len(columns["rewards"]), bool)
    if "next_observations" in columns:
        reached, following = columns["next_observations"][:-1], columns["observations"][1:]
        rows = np.flatnonzero((reached != following).any(axis=1))
        # The two may have been stored at different precisions, down to float16.
        ends[rows] = ~np.isclose(reached[rows], following[rows], rtol=1e-3, atol=1e-6).all(axis=1)
    return ends


def _episode(columns: dict[str, NDArray], marks: Marks, rows: slice, task: Task) -> Episode:
    start, stop = rows.start, rows.stop
    flag = marks.terminals[stop - 1]
    is_stand_in = "next_observations" not in columns and bool(
        flag or task.is_terminal(columns["rewards"][stop - 1], flag)
    )
    if "next_observations" in columns:
        following = columns["next_observations"][rows]
    elif is_stand_in:  # nothing is bootstrapped from a terminal, so its own observation will do
        following = columns["observations"][[*range(start + 1, stop), stop - 1]]
    else:
        following = columns["observations"][start + 1 : stop]
    kept = slice(start, start + len(following))
    return Episode(
        name="",
        observations=columns["observations"][kept],
        next_observations=following,
        actions=columns["actions"][kept],
        rewards=columns["rewards"][kept],
        terminations=marks.terminals[kept],
        repairs={"rows dropped for lack of a next observation": stop - kept.stop},
        has_last_observation=not is_stand_in,
        success=None if marks.successes is None else bool(marks.successes[rows].any()),
    )
