"""What the columns of a flat file mean, by the names that people give them."""

from collections.abc import Collection, Mapping

import numpy as np
from numpy.typing import NDArray

from o2o.errors import O2OError

# Where a file has two spellings of a vector, the earlier is taken.
VECTORS = {
    "observations": ("observations", "observation", "obs", "states", "state"),
    "next_observations": ("next_observations", "next_observation", "next_obs", "next_states", "next_state"),
    "actions": ("actions", "action", "acts", "act"),
    "rewards": ("rewards", "reward", "rews", "rew"),
}
FLAGS = {
    "terminals": (
        *("terminals", "terminal", "terminations", "termination", "terminated", "terminateds"),
        *("is_terminal", "terms", "term"),
    ),
    "timeouts": (
        "timeouts",
        "timeout",
        "truncations",
        "truncation",
        "truncated",
        "truncateds",
        "truncs",
        "trunc",
    ),
    "dones": ("dones", "done", "dones_float"),
    "masks": ("masks", "not_dones", "not_done", "discounts", "discount"),  # 0 at a true terminal
    "lasts": ("episode_ends", "episode_end", "episode_terminals", "is_last"),
    "firsts": ("episode_starts", "episode_start", "is_first"),
    "successes": ("successes", "success", "is_success"),
    "failures": ("fail",),
}
NUMBERS = ("episode_ids", "episode_id", "episode_index", "episode", "episodes", "traj_id", "trajectory_id")


def find(names: Collection[str], spellings: Collection[str]) -> list[str]:
    return [name for spelling in spellings for name in names if name.lower() == spelling]


class Marks:
    """Where episodes end, from every column of one number a row."""

    def __init__(self, columns: Mapping[str, NDArray], rows: int) -> None:
        found = {meaning: find(columns, spellings) for meaning, spellings in FLAGS.items()}
        for name in (name for names in found.values() for name in names):
            if len(odd := np.flatnonzero(~np.isin(columns[name], (0, 1)))):
                raise O2OError(
                    f"{name} holds {columns[name][odd[0]]} at row {odd[0]}, where 0 or 1 is needed"
                )

        def any_of(meaning: str, value: int = 1) -> NDArray[np.bool_]:
            return np.any(
                [np.zeros(rows, bool), *(columns[name] == value for name in found[meaning])], axis=0
            )

        timeouts, numbers = any_of("timeouts"), find(columns, NUMBERS)
        # Beside masks, the other flags only say where a trajectory ends.
        self.terminals = any_of("terminals") if found["terminals"] else any_of("dones") & ~timeouts
        self.terminals = any_of("masks", 0) if found["masks"] else self.terminals
        self.ends = self.terminals | timeouts | any_of("terminals") | any_of("dones") | any_of("lasts")
        self.ends |= np.roll(any_of("firsts"), -1)
        for name in numbers:
            self.ends[:-1] |= np.diff(columns[name]) != 0
        self.ends[-1:] = True

        kinds = {meaning for meaning, names in found.items() if names} - {"successes", "failures"}
        self.says_where_episodes_end = bool(kinds or numbers)
        self.marks_time_limits = bool(numbers or len(kinds) > 1 or kinds & {"timeouts", "lasts", "firsts"})
        self._names_terminals = bool(kinds & {"terminals", "masks", "dones"})
        self.successes = any_of("successes") if found["successes"] else None
        used = {*numbers, *(name for names in found.values() for name in names)}
        self._others = {name: column for name, column in columns.items() if name not in used}

    def in_doubt(self, ends: NDArray[np.bool_]) -> list[str]:
        """The unread columns that look like flags or counters, and would end episodes elsewhere."""
        terminals = self.terminals if self._names_terminals else None
        return [name for name, column in self._others.items() if _marks_other_rows(column, ends, terminals)]


def _marks_other_rows(column: NDArray, ends: NDArray[np.bool_], terminals: NDArray[np.bool_] | None) -> bool:
    if (column != column.round()).any() or (column == column[:1]).all():
        return False
    if np.isin(column, (0, 1)).all():
        rare = column == (column.mean() < 0.5)
        # Unless it repeats what is known, it may be telling the true terminals from the rest.
        harmless = [np.roll(ends, 1), *([] if terminals is None else [ends, terminals, ends & ~terminals])]
        return not any(np.array_equal(rare[1:-1], known[1:-1]) for known in harmless)
    changes = np.diff(column)
    is_counter, is_number = np.mean(changes == 1) > 0.5, np.mean(changes == 0) > 0.5 and (changes >= 0).all()
    breaks = changes != (1 if is_counter else 0)
    return bool((is_counter or is_number) and (breaks & ~ends[:-1]).any())
