"""Small environments whose true steps jump in ways that could pass for a reset."""

from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray


class Toy(gym.Env):
    """A position, a speed and a goal, each in the plane. It pays for nearness to the goal."""

    observation_space = gym.spaces.Box(-np.inf, np.inf, (6,), np.float32)
    action_space = gym.spaces.Box(-1, 1, (2,), np.float32)

    def __init__(self, edge: str, starts_anywhere: bool) -> None:
        self.edge, self.starts_anywhere = edge, starts_anywhere

    def _observe(self) -> NDArray[np.float32]:
        return np.concatenate([self.position, self.speed, self.goal], dtype=np.float32)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[NDArray, dict]:
        super().reset(seed=seed)
        self.position, self.speed, self.goal = self.np_random.uniform(-1, 1, (3, 2))
        if not self.starts_anywhere:  # at rest in a corner, where a collision may bring it back
            self.position, self.speed = -np.ones(2), np.zeros(2)
        return self._observe(), {}

    def step(self, action: NDArray) -> tuple[NDArray, float, bool, bool, dict]:
        self.speed = 0.95 * self.speed + 0.1 * action
        self.position = self.position + 0.1 * self.speed
        outside = np.abs(self.position) > 1
        if self.edge == "wraps":
            self.position = (self.position + 1) % 2 - 1
        else:
            self.position = self.position.clip(-1, 1)
            self.speed = np.where(outside, -self.speed if self.edge == "bounces" else 0, self.speed)
        distance = float(np.linalg.norm(self.position - self.goal))
        if distance < 0.3:
            self.goal = self.np_random.uniform(-1, 1, 2)
        return self._observe(), -distance, False, False, {}


TOYS = {
    f"{edge.title()}{'Anywhere' * anywhere}-v0": {"edge": edge, "starts_anywhere": anywhere}
    for edge in ("stops", "bounces", "wraps")
    for anywhere in (False, True)
}
for name, kwargs in TOYS.items():
    gym.register(name, f"{__name__}:Toy", max_episode_steps=60, kwargs=kwargs)
