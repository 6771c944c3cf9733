"""Episodes from columns of steps: one set for the whole file, or one for each of its parts."""

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from itertools import pairwise
from pathlib import Path

import h5py
import numpy as np
from numpy.typing import NDArray

from o2o.data.columns import Marks
from o2o.data.layouts import Part, parts_of
from o2o.data.other_formats import refuse_other_file
from o2o.data.source import Description, Episode, open_hdf5
from o2o.data.stable_baselines import has_scaled_actions, open_pickled_buffer
from o2o.data.tables import Table, leaves, name_of, open_npz, read_scalars, read_vectors, shapes_in
from o2o.errors import O2OError, some_of
from o2o.tasks.task import Task

PICKLE_STARTS = (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05")
UNSCALED = "actions taken from [−1, 1], where Stable-Baselines3 stores them, to the environment's bounds"


class FlatFile:
    def __init__(self, path: Path, table: Table | None = None) -> None:
        """With a `table`, nothing is read from disk, and `path` only names it in messages."""
        self.path, self._table = path, table
        self.doubts: list[str] = []
        with self.opened() as file:
            tables = [part.table for part in parts_of(file)]
            for table in tables:
                _check_columns(table)
            self.description = Description(
                most_transitions=sum(
                    getattr(table[name_of(table, "rewards")], "size", 0) for table in tables
                ),
                stored_shapes=shapes_in(tables[0]),
                unnamed_observations=not isinstance(tables[0][name_of(tables[0], "observations")], Mapping),
            )

    @contextmanager
    def opened(self) -> Iterator[Table]:
        with (
            np.errstate(all="ignore"),
            _open(self.path) if self._table is None else nullcontext(self._table) as file,
        ):
            try:
                yield file
            except O2OError as error:
                raise O2OError(f"In {self.path}, {error}.") from error
            except (IndexError, OSError, TypeError, ValueError) as error:
                raise O2OError(f"Can't read {self.path}; it is damaged or not numeric: {error}") from error

    def files(self) -> list[Path]:
        return [self.path] if self._table is None else []

    def episodes(self, task: Task) -> Iterator[Episode]:
        with self.opened() as file:
            is_scaled = has_scaled_actions(file, task.action)
            for part in parts_of(file):
                for episode in self._split(part, task):
                    if is_scaled:
                        episode.repairs[UNSCALED] = len(episode.actions)
                        episode = episode._replace(actions=task.action.from_unit(episode.actions))
                    yield episode

    def _split(self, part: Part, task: Task) -> Iterator[Episode]:
        columns = read_vectors(part.table, task)
        rows = len(columns["rewards"])
        marks = Marks(read_scalars(part.table, rows), rows)
        inferred, reason = _discontinuities(columns), "where the next row doesn't continue"
        if part.is_episode:
            # A flag that stays on to the end counts once. What follows a terminal is cut later.
            stays_on = np.logical_and.accumulate(marks.ends[::-1])[::-1]
            marks.ends[:-1] &= ~(stays_on | marks.terminals)[:-1]
        elif not marks.says_where_episodes_end:
            raise O2OError(
                "no column says where episodes end. Flag true ends in terminals, and time limits in timeouts"
            )
        elif (
            "next_observations" not in columns
            and not marks.marks_time_limits
            and (limit := task.env.collection_limit)
        ):
            reason = f"at the time limit of {limit:,} steps, since the file has no timeouts"
            for start, stop in pairwise([0, *np.flatnonzero(marks.ends) + 1]):
                inferred[start + limit - 1 : stop : limit] = True
        ends = marks.ends | inferred
        self.doubts += [name for name in marks.in_doubt(ends) if name not in self.doubts]
        for index, (start, stop) in enumerate(pairwise([0, *(np.flatnonzero(ends) + 1).tolist()])):
            episode = _episode(columns, marks, slice(start, stop), task)
            if not marks.ends[stop - 1]:
                episode.repairs[f"episodes ended {reason}"] = 1
            name = f"episode {index} (rows {start} to {stop - 1})"
            if part.number >= 0:
                name = (
                    f"demonstration {part.number}"
                    if part.is_episode
                    else f"{name} of environment {part.number}"
                )
            yield episode._replace(name=name, place=(part.number, start))


def _open(path: Path) -> AbstractContextManager[Table]:
    """By what the file holds, whatever it is called."""
    if h5py.is_hdf5(path):
        return open_hdf5(path)
    with path.open("rb") as file:
        start = file.read(32)
    if start.startswith(PICKLE_STARTS):
        return open_pickled_buffer(path)
    refuse_other_file(path, start)
    return open_npz(path) if start.startswith(b"PK") or path.suffix.lower() == ".npz" else open_hdf5(path)


def _check_columns(table: Table) -> None:
    if dangling := [name for name in table if table.get(name) is None]:
        raise O2OError(f"{dangling[0]} links to something that is not there")
    needed = ("observations", "actions", "rewards")
    if not (
        missing := [name for name in needed if next(leaves(table.get(name_of(table, name))), None) is None]
    ):
        return
    if "env_states" in table:
        raise O2OError(
            f"ManiSkill has stored no {' or '.join(missing)}. "
            "Its replay_trajectory adds them, with --obs-mode state --record-rewards --save-traj"
        )
    raise O2OError(f"there are no {' or '.join(missing)}" + f", only {some_of(table)}" * bool(table))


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
        final_success=None if marks.successes is None else bool(marks.successes[stop - 1]),
    )
