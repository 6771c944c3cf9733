"""Finds and reads the columns of an HDF5 or .npz file."""

import math
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from o2o.data.columns import FLAGS, VECTORS, find
from o2o.data.source import Shapes, as_column
from o2o.errors import O2OError
from o2o.tasks.spaces import is_image
from o2o.tasks.task import Task

Table = Mapping[str, Any]  # of arrays that are read when sliced, and of further tables


@contextmanager
def open_npz(path: Path) -> Iterator[Table]:
    arrays = {}
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
            for key in stored:
                try:
                    arrays[key] = stored[key]
                except ValueError as error:  # Python objects, which would have to be unpickled
                    name = key.rpartition("/")[2]
                    if any(find([name], spellings) for spellings in (*VECTORS.values(), *FLAGS.values())):
                        raise ValueError(
                            f"{key} holds objects; store a dict's parts as {key}/NAME"
                        ) from error
    except (EOFError, TypeError, ValueError, zipfile.BadZipFile) as error:
        raise O2OError(f"{path} is cut off, or is not an .npz file of plain arrays: {error}") from error
    yield grouped(arrays, str(path))


def grouped(columns: Mapping[str, Any], owner: str) -> Table:
    """A key such as `observations/goal` is an array of a group."""
    table: dict[str, Any] = {}
    for key, column in sorted(columns.items(), key=lambda item: item[0].count("/")):
        *groups, name = key.split("/")
        group = table
        for part in groups:
            if not isinstance(group := group.setdefault(part, {}), dict):
                raise O2OError(f"In {owner}, {part} is both an array and the group of {key}. Remove one.")
        if name in group:
            raise O2OError(f"In {owner}, {key} is given twice. Remove one.")
        group[name] = column
    return table


def leaves(node: Any) -> Iterator[Any]:
    if isinstance(node, Mapping):
        for name in sorted(node):
            yield from leaves(node[name])
    elif node is not None:
        yield node


def mapped(table: Table, change: Callable[[Any], Any]) -> Table:
    """With each array changed, or left out where that gives None."""
    nodes = {
        name: mapped(node, change) if isinstance(node, Mapping) else change(node)
        for name, node in table.items()
    }
    return {name: node for name, node in nodes.items() if node is not None}


def name_of(table: Table, meaning: str) -> str:
    return next(iter(find(table, VECTORS[meaning])), "")


def shapes_in(table: Table) -> Shapes:
    def parts(node: Any, path: str) -> dict[str, list[int]]:
        if isinstance(node, Mapping):
            inner = (parts(node.get(name), f"{path}/{name}".lstrip("/")) for name in sorted(node))
            return {name: shape for each in inner for name, shape in each.items()}
        is_numeric = getattr(node, "ndim", 0) > 0 and node.dtype.kind in "biuf"
        return (
            {path: list(node.shape[1:]) or [1]}
            if is_numeric and not is_image(node.shape[1:], node.dtype)
            else {}
        )

    actions = getattr(table[name_of(table, "actions")], "shape", ())
    return Shapes(parts(table[name_of(table, "observations")], ""), math.prod(actions[1:]))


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


def read_vectors(table: Table, task: Task) -> dict[str, NDArray]:
    columns = {}
    for meaning in VECTORS:
        if not (name := name_of(table, meaning)):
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
            raise O2OError(f"{name} has shape {values.shape}, where one vector a step is needed")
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
                f"{name_of(table, meaning)} has {len(values)} rows and rewards has {rows}: one for each step"
            )
    return columns


def read_scalars(table: Table, rows: int) -> dict[str, NDArray]:
    """Every other column of one number a row. Of `infos`, only those with a flag's name."""
    spellings = [spelling for each in FLAGS.values() for spelling in each]
    nodes = {name: table[name] for name in table.keys() - {name_of(table, meaning) for meaning in VECTORS}}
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
