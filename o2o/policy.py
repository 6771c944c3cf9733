"""A trained policy's deterministic action, and the episodes that score it. NumPy only."""

import contextlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec
from numpy.typing import NDArray

from o2o.tasks.task import Task, TaskEnv


@dataclass(frozen=True)
class Policy:
    task: Task
    observation_mean: NDArray
    observation_std: NDArray
    layers: list[tuple[NDArray, NDArray]]

    @classmethod
    def from_agent_state(cls, task: Task, state: Mapping[str, Any]) -> "Policy":
        def array(name: str) -> NDArray:
            return state[name].cpu().numpy().copy()

        depth = sum(name.startswith("actor.weight") for name in state)
        layers = [(array(f"actor.weight{index}"), array(f"actor.bias{index}")) for index in range(depth)]
        return cls(task, array("standardize.mean"), array("standardize.std"), layers)

    def __call__(self, observation: Any) -> NDArray[np.float32]:
        """The environment's action for the environment's observation."""
        return self.task.action.from_unit(self.unit_action(self.task.observation.flatten(observation)))

    def unit_action(self, flat_observation: NDArray) -> NDArray:
        x = (flat_observation - self.observation_mean) / self.observation_std
        for index, (weight, bias) in enumerate(self.layers):
            # einsum stays off BLAS, whose last bits may depend on its number of threads.
            x = np.einsum("...i,io->...o", np.maximum(x, 0) if index else x, weight) + bias
        return np.tanh(x[..., : self.task.action.size])


class Outcome(NamedTuple):
    success: bool
    raw_return: float
    length: int
    observations: NDArray[np.float32]  # from which each action was taken
    raw_rewards: NDArray[np.float64]
    terminal: bool


def play(policy: Policy, spec: EnvSpec, seeds: Iterable[int]) -> list[Outcome]:
    """One episode for each seed. `spec` brings a user's own environment into a worker process."""
    gym.registry.setdefault(spec.id, spec)
    with contextlib.closing(TaskEnv(policy.task)) as env:
        return [_episode(policy, env, seed) for seed in seeds]


def _episode(policy: Policy, env: TaskEnv, seed: int) -> Outcome:
    first = env.reset(seed)
    steps = [env.step(policy.unit_action(first))]
    while not steps[-1].episode_over:
        steps.append(env.step(policy.unit_action(steps[-1].observation)))
    raw_rewards = [step.raw_reward for step in steps]
    return Outcome(
        success=any(step.success for step in steps),
        raw_return=sum(raw_rewards),
        length=len(steps),
        observations=np.stack([first, *(step.observation for step in steps[:-1])]),
        raw_rewards=np.array(raw_rewards),
        terminal=steps[-1].terminal,
    )
