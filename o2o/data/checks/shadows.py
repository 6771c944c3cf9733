"""Where a state can't be set: the data's actions, played from the nearest fresh start."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from o2o.data.steps import Steps, sample_of
from o2o.tasks.task import Task, TaskEnv

FRESH_STARTS, OPENINGS, OPENING_STEPS = 32, 16, 20
MOST_STEPS = 1200  # for each question that is asked
NEAR = 3  # steps before or after a row


class Played(NamedTuple):
    rows: NDArray  # whose actions were taken
    before: NDArray
    after: NDArray
    rewards: NDArray
    terminated: NDArray
    is_first: NDArray
    is_near: NDArray  # to the row that was played for


class Starts:
    """Where episodes begin: fresh ones, or without a simulator, the data's own."""

    def __init__(self, task: Task, starts: NDArray, steps: Steps) -> None:
        self.task, self.starts = task, starts
        self._spread = steps.observations[:: max(1, len(steps) // 10_000)].std(0) + 1e-6

    def hold(self, observations: NDArray, points: NDArray, room: float = 0.5) -> NDArray[np.bool_]:
        """For each feature, whether it lies among those of `points`, with room for others like them."""
        low, high = points.min(0), points.max(0)
        margin = room * (high - low) + 1e-3 * (self._spread + np.abs(high)) + 1e-6  # float16 rounds that much
        return np.asarray((observations >= low - margin) & (observations <= high + margin))


class Shadows(Starts):
    def __init__(self, env: TaskEnv, steps: Steps) -> None:
        self.env, self._steps, task = env, steps, env.task
        seeds = range(FRESH_STARTS)
        if task.env.is_maze:  # its data may start in any cell, and not only in the task's
            starts = [task.observation.flatten(env.env.reset(seed=seed)[0]) for seed in seeds]
        else:
            starts = [env.reset(seed) for seed in seeds]
        super().__init__(task, np.array(starts), steps)

    def distances(self, rows: NDArray) -> NDArray:
        """From each row to each start, in widths of the starts' range."""
        scale = np.ptp(self.starts, axis=0) + 0.01 * self._spread
        return (np.abs(self._steps.observations[rows][:, None] - self.starts) / scale).max(-1)

    def play(self, seed: int, rows: NDArray) -> Played:
        """Stops early if the episode does."""
        before = self.env.reset(seed)
        taken: list[tuple] = []
        for row in rows:
            step = self.env.step(self._steps.actions[row].clip(-1, 1))
            is_near = rows[-1] - row <= NEAR
            taken.append((row, before, step.observation, step.raw_reward, step.terminal, not taken, is_near))
            before = step.observation
            if step.episode_over:
                break
        return Played(*map(np.array, zip(*taken, strict=True)))

    def leading_to(self, rows: NDArray, past: int = NEAR) -> Played:
        """The episodes of these rows, each to a little past its row, as far as the budget goes."""
        firsts = self._steps.first_rows()
        firsts = firsts[np.searchsorted(firsts, rows, side="right") - 1]
        played, left = [], MOST_STEPS
        for index in np.argsort(rows - firsts, kind="stable")[:FRESH_STARTS]:  # short ones give most answers
            first, row, distances = firsts[index], rows[index], self.distances(firsts[[index]])[0]
            nearest = np.flatnonzero(distances == distances.min())  # equal starts may differ in their luck
            actions = np.minimum(np.arange(first, row + past + 1)[: 5 * MOST_STEPS], row)
            played.append(self.play(int(nearest[index % len(nearest)]), actions))
            if (left := left - len(played[-1].rows)) <= 0:
                break
        return Played(*map(np.concatenate, zip(*played, strict=True)))

    @cached_property
    def openings(self) -> Played:
        """The first steps of some episodes."""
        lasts = self._steps.first_rows() + self._steps.lengths().clip(max=OPENING_STEPS) - 1
        return self.leading_to(sample_of(lasts, OPENINGS), past=0)
