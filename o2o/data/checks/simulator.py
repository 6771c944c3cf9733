"""Takes stored steps again in the environment, to see what it does and pays there."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from o2o.data.steps import Steps
from o2o.tasks.maze import robot_in
from o2o.tasks.task import Task, TaskEnv

TOLERANCE = 0.02  # of each feature's standard deviation; float32 states and solver warm starts stay far below
MOST_EPISODES, MOST_FOLLOWED = 32, 2000  # to play again, and their steps

# How many leading positions these robots leave out of an observation that otherwise holds their whole state.
HIDDEN_POSITIONS = {"HalfCheetah": 1, "Hopper": 1, "Walker2d": 1, "Swimmer": 2, "InvertedPendulum": 0}
CLIPPED_SPEED = {"Hopper": 10, "Walker2d": 10}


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
        return Replayed(self.rows[chosen], self.errors[chosen], self.rewards[chosen], self.terminated[chosen])


def _set_maze(env: Any, task: Task, observation: NDArray) -> bool:
    parts = {name: observation[task.observation.columns(name)] for name in task.observation.parts}
    is_ant = hasattr(env, "ant_env")
    state = np.concatenate([parts["achieved_goal"], parts["observation"]]) if is_ant else parts["observation"]
    _set_state(robot_in(env), state)
    env.goal = parts["desired_goal"].astype(float)
    return True


def _set_state(robot: Any, state: NDArray) -> None:
    positions, speeds = robot.model.nq, robot.model.nv
    robot.set_state(state[:positions], state[positions : positions + speeds])


def _set_from(env: Any, task: Task, observation: NDArray) -> bool:
    """Puts the simulator in the observed state. False where an observation doesn't determine one."""
    if not task.env.is_stock:  # whatever its name, its wrappers may change the step
        return False
    if task.env.is_maze:
        return _set_maze(env, task, observation)
    family = task.env.id.partition("-")[0]
    if family == "Pendulum":
        env.state = np.array([np.arctan2(observation[1], observation[0]), observation[2]], dtype=float)
        return True
    if family not in HIDDEN_POSITIONS or len(observation) + HIDDEN_POSITIONS[family] != len(
        env.state_vector()
    ):
        return False
    _set_state(env, np.concatenate([np.zeros(HIDDEN_POSITIONS[family]), observation]))
    return bool(np.abs(observation).max() < CLIPPED_SPEED.get(family, np.inf))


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
            if _set_from(inner, task, steps.observations[row]):
                reached, reward, terminated, *_ = inner.step(task.action.from_unit(steps.actions[row]))
                error = self._error(task.observation.flatten(reached), steps.next_observations[row])
                results.append((row, error * steps.has_next[row], float(reward), terminated))
        return Replayed.of(results)

    def follow(self, starts: NDArray) -> Replayed:
        """The episodes that record their seed, or begin at one of `starts`, whose seeds count from 0."""
        steps, firsts = self._steps, self._steps.first_rows()[:1000]
        is_same = np.isclose(steps.observations[firsts][:, None], starts, rtol=1e-5, atol=1e-7).all(-1)
        seeds = {int(row): np.flatnonzero(same).tolist() for row, same in zip(firsts, is_same, strict=True)}
        seeds |= {row: [seed] for row, seed in steps.seeds}
        results: list[tuple[Any, ...]] = []
        for number, (row, fitting) in enumerate([each for each in seeds.items() if each[1]][:MOST_EPISODES]):
            chosen = dict.fromkeys([fitting[0], fitting[-1 - number % len(fitting)]])
            first, *others = (self._episode(row, seed, MOST_FOLLOWED - len(results)) for seed in chosen)
            if any(other != first for other in others):
                return Replayed.of([])  # the start doesn't settle what follows
            results += first
        return Replayed.of(results)

    def _episode(self, row: int, seed: int, most: int) -> list[tuple[Any, ...]]:
        """For as long as it agrees with the data."""
        steps = self._steps
        results: list[tuple[Any, ...]] = []
        goes_on = most > 0 and self._error(self._env.reset(seed), steps.observations[row]) <= 0.1
        while goes_on and len(results) < most:
            step = self._env.step(steps.actions[row])
            if steps.has_next[row] and self._error(step.observation, steps.next_observations[row]) > 0.1:
                break
            results.append((row, 0.0, step.raw_reward, step.terminal))
            goes_on, row = not (step.episode_over or steps.ends[row]), row + 1
        return results
