"""The one owner of observation order, reward transform and termination.

The dataset, the online environment and evaluation all pass through a `Task`, so they can't disagree.
"""

import itertools
import math
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from o2o.errors import O2OError
from o2o.schema import SUCCESS_SCORES, RewardTransform, Score
from o2o.tasks.environment import EnvRecipe
from o2o.tasks.returns import stored_reward
from o2o.tasks.spaces import ActionBounds, ObservationLayout
from o2o.tasks.success import own_success_measure, read_success

TRIED_STEPS = 1000  # of an episode, once it has shown a success flag
MAZE_GOAL_RADIUS = 0.45  # within which Gymnasium-Robotics counts a goal as reached


@dataclass(frozen=True)
class FixedGoal:
    position: list[float]
    radius: float

    def holds(self, observation: NDArray[np.float32]) -> NDArray[np.bool_]:
        """For flat observations of a maze, which begin with the position."""
        return np.linalg.norm(observation[..., :2] - self.position, axis=-1) <= self.radius


@dataclass(frozen=True, kw_only=True)
class Task:
    env: EnvRecipe
    observation: ObservationLayout
    action: ActionBounds
    reward: RewardTransform
    ends_at_goal: bool  # a sparse maze: reward 1 at the goal, which is the only terminal, and 0 elsewhere
    has_success: bool  # whether the flag is read, which it isn't under a score by the return
    score_is: Score
    reference_returns: list[float] | None = None  # of a random and an expert policy
    actuators: float = 1.0  # the environment gets this share of each action
    goal: FixedGoal | None = None  # in place of a maze's own, for the reward and for success
    held_out: float = 0.0  # without a simulator, the share of the data's episodes that errors are measured on

    @classmethod
    def probe(
        cls,
        env: EnvRecipe,
        reward: RewardTransform,
        reference_returns: list[float] | None = None,
        score: Score | None = None,
    ) -> "Task":
        """Tries the environment, to learn its spaces and its own score, and to see it keep the contract."""
        with env.make() as built:
            for space in ("observation_space", "action_space"):
                if not isinstance(getattr(built, space, None), gym.Space):
                    raise O2OError(f"{env.id} has no {space} that is one of gymnasium.spaces.")
            task = cls(
                env=env,
                observation=ObservationLayout.of(
                    built.observation_space, maze=env.is_maze and not env.is_d4rl
                ),
                action=ActionBounds.of(built.action_space),
                reward=reward,
                ends_at_goal=env.is_maze and built.get_wrapper_attr("reward_type") == "sparse",
                has_success=score is None or score in SUCCESS_SCORES,
                score_is="return",
                reference_returns=reference_returns,
            )
            tried = TaskEnv(task, built)
            # Random actions reach what idling doesn't, such as a flag that turns out to be a fraction.
            flagged = [_try_episode(tried, spread) for spread in ([0] if env.is_stock else [0, 1])]
            own = own_success_measure(env, built) if any(flagged) else "return"
        return replace(task, has_success=any(flagged)).scored_by(score or own)

    def scored_by(self, score: Score) -> "Task":
        if score in SUCCESS_SCORES and not self.has_success:
            raise O2OError(
                f'task.score={score} needs info["success"] or info["is_success"], at least on the last step '
                f"of every episode, and none was read from {self.env.id}. Use task.score=return."
            )
        if score == "normalized_return" and not self.reference_returns:
            raise O2OError(
                f"A normalised score needs reference returns for {self.env.id} with this time limit and "
                "these rewards, and none are known. Pass 'task.reference_returns=[RANDOM,EXPERT]', or "
                "task.score=return."
            )
        return replace(self, score_is=score, has_success=score in SUCCESS_SCORES)

    def scored_like(self, other: "Task") -> "Task":
        scoring = ("score_is", "has_success", "reference_returns")
        return replace(self, **{name: getattr(other, name) for name in scoring})

    @property
    def position(self) -> range:
        """The columns of a flat observation that say where the robot is. A maze's come first."""
        return range(2) if self.env.is_d4rl else self.observation.indices("achieved_goal")

    def to_plain(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> "Task":
        parts: dict[str, Any] = {
            "env": EnvRecipe(**plain["env"]),
            "observation": ObservationLayout(**plain["observation"]),
            "action": ActionBounds(**plain["action"]),
            "reward": stored_reward(plain["reward"]),
            "goal": FixedGoal(**plain["goal"]) if plain.get("goal") else None,
        }
        before_it_was_stored: dict[str, Any] = {"score_is": "success" if plain["has_success"] else "return"}
        return cls(**before_it_was_stored | plain | parts)

    def is_terminal(self, raw_reward: Any, terminated: Any) -> Any:
        """Whether nothing follows a step. Minari's maze data flags no step, and goes on past the goal."""
        return raw_reward > 0 if self.ends_at_goal and not self.env.is_d4rl else terminated

    def normalized(self, raw_return: float) -> float:
        assert self.reference_returns
        random, expert = self.reference_returns
        return 100 * (raw_return - random) / (expert - random)

    def score(self, evaluation: dict[str, float]) -> float:
        value = evaluation[f"eval/{self.score_is}"]
        return round(100 * value, 10) if self.has_success else value


class Step(NamedTuple):
    observation: NDArray[np.float32]
    raw_reward: float
    terminal: bool
    episode_over: bool  # a terminal or the time limit
    success: bool | None  # None where the step doesn't say


class TaskEnv:
    """An environment as agents see it: flat observations, and actions in [−1, 1]."""

    def __init__(self, task: Task, built: gym.Env | None = None) -> None:
        self.task = task
        self.env = task.env.make() if built is None else built

    def reset(self, seed: int) -> NDArray[np.float32]:
        observation, _ = self.env.reset(seed=seed, options=self.task.env.reset_options)
        return self._flat(observation, "reset")

    def step(self, action: NDArray) -> Step:
        task = self.task
        applied = task.action.from_unit(task.actuators * action)
        observation, reward, terminated, truncated, info = self.env.step(applied)
        flat = self._flat(observation, "step")
        if task.goal:
            reward = bool(task.goal.holds(flat))
            info = {"success": reward}
        raw_reward = float(reward)
        if not math.isfinite(raw_reward):
            raise O2OError(f"The step of {task.env.id} returns a reward that is not finite.")
        terminal = bool(task.is_terminal(raw_reward, terminated))
        success = read_success(info, task.env.id) if task.has_success else None
        return Step(flat, raw_reward, terminal, terminal or bool(truncated), success)

    def _flat(self, observation: Any, method: str) -> NDArray[np.float32]:
        """A copy, so the environment may reuse its buffer."""
        layout, name = self.task.observation, self.task.env.id
        try:
            flat = layout.flatten(observation)
            if flat.ndim > 1:
                raise ValueError(f"it has extra leading axes, {flat.shape[:-1]}")
        except (O2OError, RuntimeError, TypeError, ValueError) as error:
            raise O2OError(
                f"The {method} of {name} returns an observation that doesn't fit its observation_space, "
                f"{layout}: {error}."
            ) from error
        if not np.isfinite(flat).all():
            raise O2OError(f"The {method} of {name} returns an observation that is not finite.")
        return flat

    @property
    def is_open(self) -> bool:
        return "env" in vars(self)

    def close(self) -> None:
        """Lets go of the instance too, since some free their simulator only when they are deleted."""
        if (env := vars(self).pop("env", None)) is not None:
            env.close()

    def reopen(self) -> None:
        self.env = self.task.env.make()


def _try_episode(env: TaskEnv, spread: float) -> bool:
    """Whether any step had a success flag. Some environments give one on the last step only."""
    generator, flagged = np.random.default_rng(0), False
    enough = 1 if env.task.env.is_stock else TRIED_STEPS
    env.reset(0)
    for count in itertools.count(1):
        step = env.step(spread * generator.uniform(-1, 1, env.task.action.size))
        flagged |= step.success is not None
        if step.episode_over or (count >= enough and (flagged or not env.task.has_success)):
            break
    return flagged
