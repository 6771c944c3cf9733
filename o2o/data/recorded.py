"""A round's episodes: read in the run's own layout, less those that the run has, and checked."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from o2o.common.memory import check_fits
from o2o.data.checks.alone import review_alone
from o2o.data.checks.findings import Findings
from o2o.data.flat_file import FlatFile
from o2o.data.lent import IN_MEMORY, Arrays, as_table
from o2o.data.locate import open_source
from o2o.data.matching import check_reading
from o2o.data.ranges import FAR
from o2o.data.source import Episode, Source
from o2o.data.steps import Steps, keys_of, read_steps, size_in_bytes
from o2o.data.transitions import Transitions, adopt
from o2o.errors import O2OError
from o2o.schema import NO_SIMULATOR
from o2o.tasks.environment import EnvRecipe
from o2o.tasks.task import Task

FEW_REWARDS = 3  # distinct ones, as a sparse task has
SMALL = 0.05  # of the size that a feature usually starts at


@dataclass(frozen=True, kw_only=True)
class Recorded:
    transitions: Transitions
    notes: list[str]  # what reading changed
    success: float | None
    success_from: str | None


def open_recorded(episodes: str | Path | Arrays) -> tuple[str, Source]:
    if not isinstance(episodes, str | Path):
        return IN_MEMORY, FlatFile(Path("the episodes"), as_table(episodes))
    path = Path(episodes).expanduser()
    if path.exists():
        return str(episodes), open_source(str(path.absolute()), can_generate=False)
    if isinstance(episodes, Path) or not str(episodes).rpartition("-v")[2].isdigit():
        raise O2OError(f"{episodes}: no such file or folder.")
    return episodes, open_source(episodes, can_generate=False)


class _Unseen:
    """A source without the episodes that are known. A log that has grown may hold one whole that was cut."""

    def __init__(self, source: Source, known: Sequence[Transitions]) -> None:
        self.path, self.description, self.doubts = source.path, source.description, source.doubts
        self._source, self.passed_over = source, 0
        self.flags: list[tuple[bool | None, bool | None]] = []  # success at any step, and at the last
        self._by_start: dict[int, list[tuple[NDArray, NDArray]]] = defaultdict(list)
        for data in known:
            keys = keys_of(data.observations[[0, *data.episode_ends[:-1]]]).tolist()
            for key, rows in zip(keys, data.episodes(), strict=True):
                self._by_start[key].append((data.observations[rows], data.actions[rows]))

    def files(self) -> list[Path]:
        return []

    def _is_known(self, episode: Episode, task: Task) -> bool:
        if episode.actions.shape[1:] != (task.action.size,):
            return False  # reading refuses it
        own = episode.observations, task.action.to_unit(episode.actions).clip(-1, 1)
        return any(
            all(np.array_equal(a[: len(b)], b[: len(a)]) for a, b in zip(own, other, strict=True))
            for other in self._by_start.get(keys_of(episode.observations[:1]).item(), ())
        )

    def episodes(self, task: Task) -> Iterator[Episode]:
        for episode in self._source.episodes(task):
            if len(episode.actions) and self._is_known(episode, task):
                self.passed_over += 1
            else:
                self.flags += [(episode.success, episode.final_success)] * bool(len(episode.actions))
                yield episode
        if self.passed_over and not self.flags:
            raise _NothingNew


class _NothingNew(Exception):
    pass


def read_recorded(
    name: str, source: Source, task: Task, known: Sequence[Transitions], accept: Collection[str]
) -> Recorded | None:
    """None if every episode is known. The first of `known` is the dataset."""
    # A robot needn't do what the run's simulator does, so none is asked.
    task = replace(task, env=EnvRecipe(id=NO_SIMULATOR, max_episode_steps=task.env.max_episode_steps))
    check_fits(name, size_in_bytes(source.description.most_transitions, task))
    unseen, findings = _Unseen(source, known), Findings(accept)
    try:
        steps = read_steps(unseen, task)
    except _NothingNew:
        return None
    check_reading(task, source, findings)
    review_alone(task, steps, findings)
    _check_units(steps, known[0], findings)
    if not task.goal:  # which sets the rewards itself
        _check_rewards(steps, known[0], findings)
    findings.raise_if_refused(name)
    if not len(data := adopt(steps, task)):
        raise O2OError(f"{name} holds no complete transition.")
    steps.note("episodes left out, since the run has them already", unseen.passed_over)
    notes = [f"{count:,} {what}." for what, count in steps.repairs.items()]
    notes += [f"Accepted: {findings.failed[check]}" for check in findings.accepted]
    success, success_from = _success(task, unseen.flags, data, known[0])
    return Recorded(transitions=data, notes=notes, success=success, success_from=success_from)


def _check_units(steps: Steps, dataset: Transitions, findings: Findings) -> None:
    """A poor policy may stray anywhere, but its episodes start much as the dataset's do."""
    starts, theirs = (
        steps.observations[steps.first_rows()],
        dataset.observations[[0, *dataset.episode_ends[:-1]]],
    )
    low, high = dataset.observations.min(0), dataset.observations.max(0)
    is_far = (np.median(np.maximum(low - starts, starts - high), axis=0) > FAR * (high - low)) & (high > low)
    usual_size = np.median(abs(theirs), axis=0)
    is_small = abs(steps.observations).max(0) < SMALL * usual_size
    if len(
        wrong := np.flatnonzero(is_far | (is_small & (is_small.sum() > np.count_nonzero(usual_size) / 2)))
    ):
        own, usual = (f"{x[:, wrong[0]].min():.3g} to {x[:, wrong[0]].max():.3g}" for x in (starts, theirs))
        findings.add(
            "replay",
            f"Feature {wrong[0]} of its observations starts at {own}, and the dataset's at {usual}. "
            "Record observations in the dataset's units and order.",
        )


def _check_rewards(steps: Steps, dataset: Transitions, findings: Findings) -> None:
    """A rare reward may be new, as a crash's is after clean demonstrations. The usual one can't be."""
    theirs, usual = np.unique(dataset.raw_rewards), np.quantile(steps.rewards, 0.5, method="lower")
    if len(theirs) <= FEW_REWARDS and not np.isclose(theirs, usual, rtol=1e-3).any():
        findings.add(
            "rewards",
            f"Its usual reward is {usual:g}, and the dataset has only {', '.join(f'{x:g}' for x in theirs)}. "
            "Record rewards as the dataset has them.",
        )


def _success(
    task: Task, flags: Sequence[tuple[bool | None, bool | None]], data: Transitions, dataset: Transitions
) -> tuple[float | None, str | None]:
    """By the recorded flag, or else by a sparse reward: the higher of two, which few episodes start on."""
    at_end = task.score_is == "final_success"
    when = " at the last step" * at_end
    if not task.goal and None not in (flagged := [each[at_end] for each in flags]):
        return sum(map(bool, flagged)) / len(flagged), f"by its success flag{when}"
    values = np.union1d(dataset.raw_rewards, data.raw_rewards)
    if len(values) != 2 or (dataset.raw_rewards[[0, *dataset.episode_ends[:-1]]] == values[1]).mean() >= 0.5:
        return None, None
    paid = [data.raw_rewards[rows] == values[1] for rows in data.episodes()]
    return float(np.mean([x[-1] if at_end else x.any() for x in paid])), f"by a reward of {values[1]:g}{when}"
