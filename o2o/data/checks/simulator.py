"""Takes stored steps again in the environment, to see what it does and pays there."""

from typing import Any, NamedTuple, cast

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from o2o.data.checks.findings import Findings
from o2o.data.steps import Steps
from o2o.tasks.randomness import GlobalGenerators, Seeded
from o2o.tasks.states import set_from
from o2o.tasks.task import TaskEnv

TOLERANCE = 0.02  # of each feature's standard deviation; float32 states and solver warm starts stay far below
MOST_EPISODES, MOST_FOLLOWED = 32, 2000  # to play again, and their steps


class Replayed(NamedTuple):
    rows: NDArray[np.int64]
    errors: NDArray  # of the worst feature, in tolerances; 0 where the data has no next observation
    rewards: NDArray
    terminated: NDArray[np.bool_]

    @classmethod
    def of(cls, results: list[tuple[Any, ...]]) -> "Replayed":
        rows, errors, rewards, terminated = np.array(results, float).reshape(-1, 4).T
        return cls(rows.astype(np.int64), errors, rewards, terminated > 0)

    def where(self, chosen: NDArray[np.bool_]) -> "Replayed":
        return Replayed._make(column[chosen] for column in self)


class Simulator:
    def __init__(self, env: TaskEnv, steps: Steps) -> None:
        self._env, self._steps, self._task = env, steps, env.task
        spread = steps.next_observations[:: max(1, len(steps) // 10_000)].std(0)
        some = steps.observations[:1000]
        is_coarse = np.array_equal(some, some.clip(-6e4, 6e4).astype(np.float16))  # a contact amplifies that
        self._tolerance = (10 if is_coarse else 1) * TOLERANCE * spread + 1e-4
        if env.task.env.is_maze:  # a new goal is no matter of physics
            self._tolerance[env.task.observation.columns("desired_goal")] = np.inf

    def _error(self, observation: NDArray, stored: NDArray) -> float:
        return float((np.abs(observation - stored) / self._tolerance).max())

    def replay(self, rows: NDArray) -> Replayed:
        """Those of `rows` whose observation determines the simulator's state."""
        steps, task, inner, results = self._steps, self._task, self._env.env.unwrapped, []
        if len(rows):
            self._env.reset(0)
        for row in rows:
            if set_from(inner, task, steps.observations[row]):
                reached, reward, terminated, *_ = inner.step(task.action.from_unit(steps.actions[row]))
                error = self._error(task.observation.flatten(reached), steps.next_observations[row])
                results.append((row, error * steps.has_next[row], float(reward), terminated))
        return Replayed.of(results)

    def follow(self, starts: NDArray, findings: Findings) -> Replayed:
        """The episodes whose start can be had again, unless the environment leaves anything to chance."""
        steps, firsts, is_fixed = self._steps, self._steps.first_rows()[:1000], (starts == starts[0]).all()
        is_same = np.isclose(steps.observations[firsts][:, None], starts, rtol=1e-5, atol=1e-7).all(-1)
        # To use a start that merely happens to be one of ours would tie the verdict to the recording's seeds.
        is_usable = is_same.any(1) & (is_fixed or (is_same.any() and findings.may_guess("rewards")))
        seeds = dict(zip(firsts[is_usable].tolist(), is_same[is_usable].argmax(1).tolist(), strict=True))
        episodes, env = list((seeds | dict(steps.seeds)).items())[:MOST_EPISODES], self._env.env
        while not self._task.env.is_stock and not isinstance(env, Seeded):
            env = cast(gym.Wrapper, env).env
        # As it was recorded, where a seed settles only what the environment itself seeds.
        bare = TaskEnv(self._task, env.env if isinstance(env, Seeded) else env)

        def play(luck: int) -> list[tuple[Any, ...]]:
            results: list[tuple[Any, ...]] = []
            with GlobalGenerators(luck):
                for row, seed in episodes:
                    seed += luck * len(steps) + row if is_fixed else 0
                    results += self._episode(bare, row, seed, MOST_FOLLOWED - len(results))
            return results

        followed = Replayed.of(results := play(0))
        is_off = ~np.isclose(followed.rewards, steps.rewards[followed.rows], atol=0)
        is_off |= followed.terminated != steps.terminals[followed.rows]
        # A rare draw may hide from every repeat, but hardly if it shows in three of the data's episodes.
        off = len(np.unique(np.searchsorted(np.flatnonzero(steps.ends), followed.rows[is_off])))
        repeats = (play(luck) == results for luck in range(1, 7 if off else 2))
        is_settled = self._task.env.is_stock or (off not in (1, 2) and all(repeats))
        return followed if is_settled else Replayed.of([])

    def _episode(self, env: TaskEnv, row: int, seed: int, most: int) -> list[tuple[Any, ...]]:
        """For as long as it agrees with the data."""
        steps, results = self._steps, list[tuple[Any, ...]]()
        goes_on = most > 0 and self._error(env.reset(seed), steps.observations[row]) <= 0.1
        while goes_on and len(results) < most:
            step = env.step(steps.actions[row])
            if steps.has_next[row] and self._error(step.observation, steps.next_observations[row]) > 0.1:
                break
            results.append((row, 0.0, step.raw_reward, step.terminal))
            goes_on, row = not (step.episode_over or steps.ends[row]), row + 1
        return results
