"""Splits a file's table into the parts in which rows follow one another."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from o2o.data.tables import Table, leaves, mapped, name_of
from o2o.errors import O2OError

D3RLPY_KEY = re.compile(r"(observations|actions|rewards|terminated)_(\d+)")
COMPARED = 100  # entries along each axis, to tell which one is time


class Part(NamedTuple):
    table: Table
    number: int = -1  # −1 is the whole file
    is_episode: bool = False  # or else it holds one episode after another


def parts_of(file: Table) -> list[Part]:
    if name_of(file, "actions"):
        streams = _streams(file)
        return [Part(table, number) for number, table in enumerate(streams)] or [Part(file)]
    episodes = _d3rlpy_episodes(file) or _demonstrations(file)
    return [Part(table, number, is_episode=True) for number, table in enumerate(episodes)] or [Part(file)]


def _demonstrations(file: Table) -> list[Table]:
    """As robomimic and ManiSkill store them, in the order of their numbers."""
    holder = file["data"] if isinstance(file.get("data"), Mapping) else file
    groups = [
        name for name in holder if isinstance(holder.get(name), Mapping) and name_of(holder[name], "actions")
    ]
    groups.sort(key=lambda name: ([int(digits) for digits in re.findall(r"\d+", name)], name))
    return [holder[name] for name in groups]


def _d3rlpy_episodes(file: Table) -> list[Table]:
    """Each has one flag, for its last row."""
    if "observations_0_0" in file:
        raise O2OError("d3rlpy's observations are tuples, which have no names to match the environment's by")
    found: dict[int, dict[str, Any]] = {}
    for match in filter(None, map(D3RLPY_KEY.fullmatch, file)):
        found.setdefault(int(match[2]), {})[match[1]] = file[match[0]]
    if "num_episodes" in file and len(found) != (count := int(file["num_episodes"][()])):
        raise O2OError(f"d3rlpy's count of episodes is {count}, but there are {len(found)}")
    for number, episode in found.items():
        if missing := {"observations", "actions", "rewards", "terminated"} - episode.keys():
            raise O2OError(f"there is no {min(missing)}_{number}, which d3rlpy's dump has")
        if not episode["terminated"].shape:
            rows = len(episode["rewards"])
            episode["terminated"] = (np.arange(rows) == rows - 1) * episode["terminated"][()]
    return [found[number] for number in sorted(found)]


def _streams(file: Table) -> list[Table]:
    """Of arrays with two leading axes, such as Stable-Baselines3's [steps, environments, …]."""
    actions, rewards = (file.get(name_of(file, meaning)) for meaning in ("actions", "rewards"))
    shape: tuple[int, ...] = getattr(actions, "shape", ())
    leading: tuple[int, ...] = getattr(rewards, "shape", ())[:2]
    if len(leading) < 2 or shape[:2] != leading or (len(shape) == 2 and leading[1] == 1):
        return []
    axis = _time_axis(file, leading)

    def with_time_first(node: Any) -> Any:
        own: tuple[int, ...] = getattr(node, "shape", ())[:2]
        is_per_step = len(own) == 2 and own[1 - axis] == leading[1 - axis]
        return np.moveaxis(node[()], axis, 0) if is_per_step else None

    def stream(own: int) -> Table:
        return _without_blank_end(mapped(columns, lambda array: array[written, own]))

    columns, written = mapped(file, with_time_first), _written_steps(file, leading[axis])
    return [stream(own) for own in range(leading[1 - axis])]


def _time_axis(file: Table, leading: tuple[int, ...]) -> int:
    if "pos" in file and "full" in file:  # Stable-Baselines3's
        return 0
    seen = next(leaves(file.get(name_of(file, "observations"))), np.zeros(leading))
    fitting = [axis for axis in (0, 1) if seen.shape[axis : axis + 1] == (leading[axis] + 1,)]
    fitting = fitting or [axis for axis in (0, 1) if leading[1 - axis] == 1]
    if not fitting and (name := name_of(file, "next_observations")):
        before, after = (
            np.concatenate([_corner(leaf) for leaf in leaves(file[each])], -1)
            for each in (name_of(file, "observations"), name)
        )
        joins = [_continuing(before, after, axis) for axis in (0, 1)]
        fitting = [axis for axis in (0, 1) if joins[axis] > 10 * joins[1 - axis]]
    if not fitting:
        raise O2OError(
            f"the arrays begin with the axes {leading}, and nothing shows which of the two is time. "
            "Add next_observations, or store each episode as a group of its own"
        )
    return fitting[0]


def _continuing(before: NDArray, after: NDArray, axis: int) -> int:
    """How many rows begin where the one before them on that axis ended."""
    reached, following = np.delete(after, -1, axis), np.delete(before, 0, axis)
    return int((np.isclose(reached, following, rtol=1e-3).all(-1) & reached.any(-1)).sum())


def _corner(leaf: Any) -> NDArray:
    corner = leaf[:COMPARED, :COMPARED]
    return corner.reshape(*corner.shape[:2], -1)


def _written_steps(file: Table, size: int) -> NDArray[np.int64] | slice:
    """Of Stable-Baselines3's ring, oldest first."""
    if not ("pos" in file and "full" in file):
        return slice(None)
    position = int(file["pos"][()])
    if not file["full"][()]:
        return np.arange(position)
    # Where it keeps no next observations, the newest one has overwritten the oldest row's own.
    return np.roll(np.arange(size), -position)[0 if name_of(file, "next_observations") else 1 :]


def _without_blank_end(stream: Table) -> Table:
    """A buffer is made of zeros, which stay where nothing was written."""
    rows = len(stream[name_of(stream, "rewards")])
    used = np.any([leaf[-rows:].reshape(rows, -1).any(1) for leaf in leaves(stream) if rows], axis=0)
    blank = rows - 1 - int(np.flatnonzero(used).max(initial=-1))
    return mapped(stream, lambda array: array[: len(array) - blank])
