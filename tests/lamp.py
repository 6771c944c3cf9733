"""An environment that renders itself. A process that films it imports no more than this."""

import os

import gymnasium as gym
import numpy as np


class Lamp(gym.Env):
    """Grows brighter with each step, in a frame of odd size."""

    metadata = {"render_modes": ["rgb_array"]}  # noqa: RUF012
    observation_space = action_space = gym.spaces.Box(-1, 1, (1,))

    def __init__(self, render_mode=None, fault=None):
        self.render_mode, self.fault = render_mode, fault
        if fault == "blind":
            self.metadata = {}

    def reset(self, *, seed=None, options=None):
        self.steps = 0
        return np.zeros(1, np.float32), {}

    def step(self, action):
        self.steps += 1
        return np.zeros(1, np.float32), 0.0, False, False, {}

    def render(self):
        if self.fault == "crash":
            os._exit(1)
        return np.full((33, 31, 3), 50 * self.steps, np.uint8)
