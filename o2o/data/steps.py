"""A dataset's steps as they are stored, in flat arrays, before any check or repair."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from o2o.data.source import NO_SEED, Episode, Source
from o2o.errors import O2OError
from o2o.tasks.task import Task

MOST_NAMED = 5


@dataclass(kw_only=True)
class Steps:
    """One entry for each row. Actions are scaled so that their bounds are ±1, and are not clipped."""

    observations: NDArray[np.float32]
    next_observations: NDArray[np.float32]
    actions: NDArray[np.float32]
    rewards: NDArray[np.float32]
    terminals: NDArray[np.bool_]
    ends: NDArray[np.bool_]  # an episode's last row
    has_next: NDArray[np.bool_]  # false where no step is known to lead to `next_observations`
    places: NDArray[np.int32]  # [rows, 2]: the stored episode, or −1 in a flat file, and the row within it
    seeds: list[tuple[int, int]] = field(default_factory=list)  # some first rows, each with its reset's seed
    successes: list[bool] = field(default_factory=list)  # of the episodes that record it
    repairs: dict[str, int] = field(default_factory=dict)  # what was changed, and how often

    def __len__(self) -> int:
        return len(self.rewards)

    def first_rows(self) -> NDArray[np.int64]:
        return np.flatnonzero(np.roll(self.ends, 1))

    def lengths(self) -> NDArray[np.int64]:
        return np.diff(np.flatnonzero(self.ends), prepend=-1)

    def note(self, repair: str, count: int | np.integer) -> None:
        if count:
            self.repairs[repair] = self.repairs.get(repair, 0) + int(count)

    def disown_next(self, rows: NDArray) -> None:
        """Ends the episode at these rows. All but a terminal one are dropped when the checks are done."""
        self.ends[rows], self.has_next[rows] = True, False

    def disown_resets_after_terminals(self) -> None:
        """An automatic reset spoils a terminal's next observation, which nothing but a check would read."""
        rows = np.flatnonzero((self.ends & self.terminals)[:-1])
        self.has_next[rows[(self.next_observations[rows] == self.observations[rows + 1]).all(1)]] = False

    def go_on(self, rows: NDArray) -> NDArray[np.bool_]:
        """Whether the row after each of these is the next step of the same trajectory."""
        some = sample_of(np.flatnonzero(self.has_next), 10_000)
        longest = 2 * np.abs(self.next_observations[some] - self.observations[some]).max(0, initial=0)
        following = self.observations[rows + 1]
        is_near = (np.abs(following - self.observations[rows]) <= longest).all(1)
        return np.where(self.has_next[rows], (following == self.next_observations[rows]).all(1), is_near)

    def is_bonus(self, rewards: NDArray) -> NDArray[np.bool_]:
        """Whether each lies far from the data's usual rewards, as a goal's or a crash's does."""
        low, high = np.quantile(self.rewards, [0.2, 0.8])
        margin = 5 * (high - low) + 1e-6 * np.abs(self.rewards).max()
        return np.asarray((rewards < low - margin) | (rewards > high + margin))

    def hold_bonuses(self, rows: NDArray) -> NDArray[np.bool_]:
        """Whether each row has a bonus that the row before it lacks."""
        return self.is_bonus(self.rewards[rows]) & ~self.is_bonus(self.rewards[rows - 1])

    def named(self, rows: NDArray) -> str:
        """Where these rows are in the user's data."""
        places = self.places[np.sort(rows)[:MOST_NAMED]].tolist()
        more = f" and {len(rows) - MOST_NAMED:,} more" * (len(rows) > MOST_NAMED)
        if places[0][0] < 0:
            return f"row{'s' * (len(rows) > 1)} {', '.join(str(row) for _, row in places)}{more}"
        return ", ".join(f"episode {episode} step {step}" for episode, step in places) + more


def sample_of(rows: NDArray, most: int) -> NDArray:
    """The same ones at every load."""
    return np.random.default_rng(0).choice(rows, min(most, len(rows)), replace=False)


def keys_of(observations: NDArray[np.float32]) -> NDArray[np.uint64]:
    """A number for each, which equal observations share."""
    weights = np.random.default_rng(0).integers(2**64, size=observations.shape[1], dtype=np.uint64)
    return np.asarray((observations + np.float32(0)).view(np.uint32) @ weights)  # the sum makes −0 plain 0


def size_in_bytes(transitions: int, task: Task) -> int:
    return transitions * (4 * (2 * task.observation.size + task.action.size + 1) + 1)


def read_steps(source: Source, task: Task) -> Steps:
    most = source.description.most_transitions
    # Allocated once: pages that stay unwritten cost nothing, and nothing is held twice.
    arrays: dict[str, NDArray] = {
        "observations": np.empty((most, task.observation.size), np.float32),
        "next_observations": np.empty((most, task.observation.size), np.float32),
        "actions": np.empty((most, task.action.size), np.float32),
        "rewards": np.empty(most, np.float32),
        "terminals": np.empty(most, np.bool_),
        "ends": np.zeros(most, np.bool_),
        "has_next": np.ones(most, np.bool_),
        "places": np.empty((most, 2), np.int32),
    }
    repairs: Counter[str] = Counter()
    stop, seeds, successes = 0, [], []
    for episode in source.episodes(task):
        repairs.update(episode.repairs)
        if not (count := len(episode.actions)):
            continue
        try:
            _check(episode, task)
        except O2OError as error:
            raise O2OError(f"In {episode.name} of {source.path}, {error}.") from error
        start, stop = stop, stop + count
        if stop > most:
            raise O2OError(f"{source.path} holds more than the {most} steps that its metadata says.")
        actions, terminals = task.action.to_unit(episode.actions), episode.terminations != 0
        columns = (episode.observations, episode.next_observations, actions, episode.rewards, terminals)
        for array, column in zip(arrays.values(), columns, strict=False):
            array[start:stop] = column
        arrays["ends"][stop - 1], arrays["has_next"][stop - 1] = True, episode.has_last_observation
        arrays["places"][start:stop] = episode.place
        arrays["places"][start:stop, 1] += np.arange(count, dtype=np.int32)
        seeds += [(start, episode.seed)] * (episode.seed != NO_SEED)
        successes += [] if episode.success is None else [episode.success]
    if not stop:
        raise O2OError(f"{source.path} holds no complete transition.")
    filled = {name: array[:stop] for name, array in arrays.items()}
    return Steps(**filled, seeds=seeds, successes=successes, repairs=dict(+repairs))


def _check(episode: Episode, task: Task) -> None:
    steps = len(episode.actions)
    for part, width in (
        ("observations", (task.observation.size,)),
        ("next_observations", (task.observation.size,)),
        ("actions", (task.action.size,)),
        ("rewards", ()),
        ("terminations", ()),
    ):
        values, name = getattr(episode, part), part.replace("_", " ")
        if values.shape != (steps, *width):
            raise O2OError(f"the {name} have shape {values.shape}, where {(steps, *width)} is needed")
        if not np.isfinite(values).all():
            where = tuple(np.argwhere(~np.isfinite(values))[0])
            raise O2OError(f"the {name} must be finite, but step {where[0]} has {values[where]:g}")
