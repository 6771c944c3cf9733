"""The one owner of observation order, reward transform and termination.

The dataset, the online environment and evaluation all pass through a `Task`, so they can't disagree.
"""

from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from o2o.errors import O2OError
from o2o.schema import RewardTransform
from o2o.tasks.environment import EnvRecipe
from o2o.tasks.spaces import ActionBounds, ObservationLayout

SUCCESS_KEYS = ("success", "is_success")


@dataclass(frozen=True, kw_only=True)
class Task:
    env: EnvRecipe
    observation: ObservationLayout
    action: ActionBounds
    reward: RewardTransform
    ends_at_goal: bool  # a sparse maze: reward 1 at the goal, which is the only terminal, and 0 elsewhere
    has_success: bool
    reference_returns: list[float] | None = None  # of a random and an expert policy
    actuators: float = 1.0  # the environment gets this share of each action

    @classmethod
    def probe(
        cls, env: EnvRecipe, reward: RewardTransform, reference_returns: list[float] | None = None
    ) -> "Task":
        """Builds the environment once, to learn its spaces and whether it reports success."""
        with env.make() as built:
            observation = ObservationLayout.of(built.observation_space, maze=env.is_maze)
            action = ActionBounds.of(built.action_space)
            built.reset(seed=0, options=env.reset_options)
            has_success = over = False
            while not (has_success or over):  # some environments report it on the last step only
                _, _, terminated, truncated, info = built.step(action.from_unit(np.zeros(action.size)))
                has_success, over = any(key in info for key in SUCCESS_KEYS), terminated or truncated
            sparse_maze = env.is_maze and built.get_wrapper_attr("reward_type") == "sparse"
        return cls(
            env=env,
            observation=observation,
            action=action,
            reward=reward,
            ends_at_goal=sparse_maze,
            has_success=has_success,
            reference_returns=reference_returns,
        )

    def to_plain(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> "Task":
        parts: dict[str, Any] = {
            "env": EnvRecipe(**plain["env"]),
            "observation": ObservationLayout(**plain["observation"]),
            "action": ActionBounds(**plain["action"]),
            "reward": RewardTransform(**plain["reward"]),
        }
        return cls(**plain | parts)

    def is_terminal(self, raw_reward: Any, terminated: Any) -> Any:
        """Whether nothing follows a step. Published maze data flags no step, and goes on past the goal."""
        return raw_reward > 0 if self.ends_at_goal else terminated

    def score(self, evaluation: dict[str, float]) -> float:
        if self.has_success:
            return round(100 * evaluation["eval/success"], 10)
        return evaluation["eval/return"]


class Step(NamedTuple):
    observation: NDArray[np.float32]
    raw_reward: float
    terminal: bool
    episode_over: bool  # a terminal or the time limit
    success: bool


class TaskEnv:
    """An environment as agents see it: flat observations, and actions in [−1, 1]."""

    def __init__(self, task: Task) -> None:
        self.task = task
        self.env = task.env.make()

    def reset(self, seed: int) -> NDArray[np.float32]:
        observation, _ = self.env.reset(seed=seed, options=self.task.env.reset_options)
        return self.task.observation.flatten(observation)

    def step(self, action: NDArray) -> Step:
        applied = self.task.action.from_unit(self.task.actuators * action)
        observation, reward, terminated, truncated, info = self.env.step(applied)
        flat, raw_reward = self.task.observation.flatten(observation), float(reward)
        if not (np.isfinite(flat).all() and np.isfinite(raw_reward)):
            raise O2OError(f"{self.task.env.id} returned an observation or reward that is not finite.")
        terminal = bool(self.task.is_terminal(raw_reward, terminated))
        success = any(bool(info.get(key)) for key in SUCCESS_KEYS)
        return Step(flat, raw_reward, terminal, terminal or bool(truncated), success)

    def close(self) -> None:
        self.env.close()
