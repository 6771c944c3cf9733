"""Small environments whose true steps and rewards could pass for defects."""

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


class Windy(gym.Env):
    """A walk through the wind, from a narrow start to a goal. `kind` says what else happens on the way."""

    observation_space = gym.spaces.Box(-np.inf, np.inf, (2,), np.float32)
    action_space = gym.spaces.Box(-1, 1, (2,), np.float32)
    goal = np.array([1.0, 0.5])

    def __init__(self, kind: str, wind: float = 0.02, start: float = 0.02) -> None:
        self.kind, self.wind, self.start = kind, wind, start

    def expert(self, observation: NDArray) -> NDArray:
        return 5 * (self.goal - observation)

    def _respawn(self) -> None:
        self.position = self.np_random.uniform(-self.start, self.start, 2)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[NDArray, dict]:
        super().reset(seed=seed)
        self._respawn()
        return self.position.astype(np.float32), {}

    def step(self, action: NDArray) -> tuple[NDArray, float, bool, bool, dict]:
        kind, luck = self.kind, self.np_random.random()
        if kind == "slips" and luck < 0.2:
            action = self.np_random.uniform(-3, 3, 2)
        self.position = self.position + 0.1 * action + self.wind * self.np_random.normal(size=2)
        distance = float(np.linalg.norm(self.position - self.goal))
        is_there, falls = distance < 0.15, kind == "falls" and self.position[1] > 0.62
        # The global generator is beyond the reach of a reset's seed.
        reward = {
            "noisy": -distance + np.random.normal(),
            "coin": float(np.random.random() < 0.4),
            "lottery": -distance + (np.random.random() < 0.01) * np.random.lognormal(3),
            "prize": is_there * np.random.lognormal(),
            "teleports": -distance,
            "falls": is_there - 10.0 * falls,
        }.get(kind, float(is_there))
        if falls or (is_there and kind in ("respawns", "prize")) or (kind == "teleports" and luck < 0.03):
            self._respawn()
        return self.position.astype(np.float32), reward, is_there and kind in ("falls", "slips"), False, {}


CHANCY = {
    f"{kind.title()}{name}-v0": {"kind": kind} | kwargs
    for kind in ("respawns", "falls", "teleports", "slips", "noisy", "coin", "lottery", "prize")
    for name, kwargs in (("", {}), ("Calmly", {"wind": 0, "start": 0}))
}
for name in CHANCY:
    gym.register(name, f"{__name__}:Windy", max_episode_steps=50, kwargs=CHANCY[name])
