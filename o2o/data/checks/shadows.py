"""Where a state can't be set: the data's actions, played from the nearest fresh start."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from o2o.data.steps import Steps
from o2o.tasks.task import TaskEnv

MOST_STEPS = 1200  # for each question that is asked
MOST_SEARCHED = 50_000


class Played(NamedTuple):
    rows: NDArray  # whose actions were taken
    before: NDArray
    after: NDArray
    rewards: NDArray
    terminated: NDArray
    is_first: NDArray

    @property
    def mostly_terminates(self) -> bool:
        return bool(self.terminated.sum() > self.is_first.sum() / 2)


class Shadows:
    def __init__(self, env: TaskEnv, steps: Steps, starts: NDArray) -> None:
        """`starts` holds the first observation for each seed from 0."""
        self.env, self._steps, self.starts = env, steps, starts
        self._spread = steps.observations[:: max(1, len(steps) // 10_000)].std(0) + 1e-6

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
            taken.append((row, before, step.observation, step.raw_reward, step.terminal, not taken))
            before = step.observation
            if step.episode_over:
                break
        return Played(*map(np.array, zip(*taken, strict=True)))

    def leading_to(self, rows: NDArray) -> Played:
        """The episodes of these rows, each to a little past its row, as far as the budget goes."""
        firsts = self._steps.first_rows()
        firsts = firsts[np.searchsorted(firsts, rows, side="right") - 1]
        played, left = [], MOST_STEPS
        for index in np.argsort(rows - firsts, kind="stable"):  # the short ones give the most answers
            first, row = firsts[index], rows[index]
            seed = int(self.distances(firsts[[index]]).argmin())
            played.append(self.play(seed, np.minimum(np.arange(first, row + 4), row)[:left]))
            if (left := left - len(played[-1].rows)) <= 0:
                break
        return Played(*map(np.concatenate, zip(*played, strict=True)))

    def nearest_rows(self, observations: NDArray) -> NDArray:
        """The rows that lead closest to these observations."""
        stored = self._steps.next_observations[:MOST_SEARCHED] / self._spread
        return np.array(
            [np.square(stored - each).sum(1).argmin() for each in observations / self._spread], int
        )
