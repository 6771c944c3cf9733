"""Clumsy controllers for Gymnasium's tasks, and a recorder of their steps."""

from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from o2o.common.nested import flatten

Controller = Callable[[Any], NDArray]


def idle(_: NDArray) -> NDArray:
    return np.zeros(1)


def reach(observation: NDArray) -> NDArray:
    """Pulls Reacher's fingertip towards the target, through the transposed Jacobian."""
    angles = np.cumsum(np.arctan2(observation[2:4], observation[:2]))
    links = 0.1 * np.stack([-np.sin(angles), np.cos(angles)], 1)
    jacobian = np.cumsum(links[::-1], 0)[::-1]
    return -10 * jacobian @ observation[8:10] - 0.02 * observation[6:8]


def fetch(observation: dict[str, NDArray]) -> NDArray:
    return np.append(2 * (observation["desired_goal"] - observation["achieved_goal"]), 0)


def record(env: gym.Env, controller: Controller, noise: float, steps: int) -> dict[str, NDArray]:
    generator, rows, space = np.random.default_rng(0), list[dict[str, Any]](), env.action_space
    assert isinstance(space, gym.spaces.Box)
    while len(rows) < steps:
        observation, is_over = env.reset(seed=len(rows))[0], False
        while not is_over:
            action = np.clip(generator.normal(controller(observation), noise), space.low, space.high)
            reached, reward, terminal, timeout, _ = env.step(action.astype(np.float32))
            step = {"observations": observation, "actions": action, "next_observations": reached}
            rows.append(flatten(step) | {"rewards": reward, "terminals": terminal, "timeouts": timeout})
            observation, is_over = reached, terminal or timeout
    return {name.replace(".", "/"): np.array([row[name] for row in rows]) for name in rows[0]}
