"""A user's own environments: nested observations, lopsided action bounds and dense rewards."""

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Box, Dict


class Slider(gym.Env):
    """Moves by its action less 4, and pays for staying near 0. Leaving [−3, 3] ends the episode."""

    observation_space = Dict(
        {"target": Box(-9, 9, (1,)), "body": Dict({"speed": Box(-9, 9, (1,)), "position": Box(-9, 9, (1,))})}
    )
    action_space = Box(3.0, 5.0, (1,))

    def __init__(self, repeatable=True):
        self.repeatable = repeatable

    def _observe(self, speed):
        body = {"speed": np.float32([speed]), "position": np.float32([self.position])}
        return {"target": np.zeros(1, np.float32), "body": body}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.position = (self.np_random if self.repeatable else np.random.default_rng()).uniform(-2, 2)
        return self._observe(0), {}

    def step(self, action):
        assert self.action_space.contains(action)
        speed = float(action[0]) - 4
        self.position += speed
        return self._observe(speed), 3 - abs(self.position), abs(self.position) > 3, False, {}


class JudgedSlider(Slider):
    """Succeeds at its third step, and says nothing of success before."""

    def reset(self, *, seed=None, options=None):
        self.steps = 0
        return super().reset(seed=seed)

    def step(self, action):
        self.steps += 1
        over = self.steps == 3
        return *super().step(action)[:2], over, False, {"is_success": True} if over else {}


class SharedSlider(Slider):
    """All instances drive one simulator."""

    simulator = {}  # noqa: RUF012
    position = property(lambda self: self.simulator["x"], lambda self, x: self.simulator.update(x=x))


gym.register("SharedSlider-v0", "tests.own_env:SharedSlider", max_episode_steps=10)
gym.register("JudgedSlider-v0", "tests.own_env:JudgedSlider", max_episode_steps=10)
gym.register("Slider-v0", "tests.own_env:Slider", max_episode_steps=10)
gym.register("UnseededSlider-v0", "tests.own_env:Slider", max_episode_steps=10, kwargs={"repeatable": False})
