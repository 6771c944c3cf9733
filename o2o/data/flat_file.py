"""Episodes from columns of steps: one set for the whole file, or one for each demonstration."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from o2o.data.columns import Marks
from o2o.data.source import Description, Episode, open_hdf5
from o2o.data.tables import Table, name_of, open_npz, read_scalars, read_vectors, tables_in
from o2o.errors import O2OError
from o2o.tasks.task import Task


class FlatFile:
    def __init__(self, path: Path, table: Table | None = None) -> None:
        """With a `table`, nothing is read from disk, and `path` only names it in messages."""
        self.path, self._table = path, table
        self.doubts: list[str] = []
        with self.opened() as file:
            tables = tables_in(file)
            for table in tables:
                if missing := [
                    name for name in ("observations", "actions", "rewards") if not name_of(table, name)
                ]:
                    raise O2OError(
                        f"there are no {' or '.join(missing)}" + f", only {', '.join(table)}" * bool(table)
                    )
                if dangling := [name for name in table if table.get(name) is None]:
                    raise O2OError(f"{dangling[0]} links to something that is not there")
            self.description = Description(
                most_transitions=sum(
                    getattr(table[name_of(table, "rewards")], "size", 0) for table in tables
                ),
                unnamed_observations=not isinstance(tables[0][name_of(tables[0], "observations")], Mapping),
            )

    @contextmanager
    def opened(self) -> Iterator[Table]:
        opener: Any = open_npz if self.path.suffix.lower() == ".npz" else open_hdf5
        with (
            np.errstate(all="ignore"),
            opener(self.path) if self._table is None else nullcontext(self._table) as file,
        ):
            try:
                yield file
            except O2OError as error:
                raise O2OError(f"In {self.path}, {error}.") from error
            except (OSError, TypeError, ValueError) as error:
                raise O2OError(f"Can't read {self.path}; it is damaged or not numeric: {error}") from error

    def files(self) -> list[Path]:
        return [self.path] if self._table is None else []

    def episodes(self, task: Task) -> Iterator[Episode]:
        with self.opened() as file:
            tables = tables_in(file)
            for number, table in enumerate(tables):
                yield from self._split(table, task, -1 if table is file else number)

    def _split(self, table: Table, task: Task, number: int) -> Iterator[Episode]:
        """`number` is that of the demonstration, if the table is one."""
        columns = read_vectors(table, task)
        rows = len(columns["rewards"])
        marks = Marks(read_scalars(table, rows), rows)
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
