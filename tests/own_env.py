"""A user's own environments: nested observations, lopsided action bounds and dense rewards."""

import random
import threading
from pathlib import Path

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


class LateSharedSlider(Slider):
    """Instances share a target that only the rewards show, and only from the eighth step."""

    targets = []  # noqa: RUF012

    def reset(self, *, seed=None, options=None):
        result, self.steps = super().reset(seed=seed), 0
        self.targets[:] = [self.position]
        return result

    def step(self, action):
        self.steps += 1
        return super().step(action)[0], self.targets[0] * (self.steps >= 8), False, False, {}


class SeatedSlider(Slider):
    """Has a few seats in a process. A further instance fails, or waits for one."""

    def __init__(self, seats, waits=False):
        super().__init__()
        self.seats = SEATS[seats]
        if not self.seats.acquire(blocking=waits):
            raise RuntimeError("the simulator is in use")

    def close(self):
        self.seats.release()


class LockedSlider(Slider):
    """Holds a lock file in the current folder, until it is deleted or, if it `closes`, closed."""

    lock = None

    def __init__(self, closes=True):
        super().__init__()
        Path("simulator.lock").touch(exist_ok=False)
        self.lock, self.closes = Path("simulator.lock").resolve(), closes

    def __del__(self):
        if self.lock:
            self.lock = self.lock.unlink()

    def close(self):
        if self.closes:
            self.__del__()


def _torch_draw(_):
    import torch  # late, so that the other environments don't need it

    return torch.rand(()).item()


DRAWS = {
    "numpy": lambda _: np.random.randn() / 2,
    "random": lambda _: random.gauss(0, 0.5),
    "torch": _torch_draw,
    "space": lambda env: env.action_space.sample()[0] - 4,
    "np_random": lambda env: env.np_random.random(),
    "attribute": lambda env: env.generator.random(),
}


class WindySlider(Slider):
    """Ignores its seed, and draws from `sources` when it is built, reset and stepped."""

    def __init__(self, sources=tuple(DRAWS)):
        self.draws, self.generator = [DRAWS[source] for source in sources], np.random.default_rng()
        self.slope = (np.random.rand() + random.random()) / 10

    def _wind(self):
        return self.slope + np.mean([draw(self) for draw in self.draws])

    def reset(self, *, seed=None, options=None):
        self.position = self._wind()
        return self._observe(0), {}

    def step(self, action):
        self.position += self._wind() / 2
        return super().step(action)


class ThriftySlider(Slider):
    """Reuses its observation's arrays, overwrites the action, and gives scalars as arrays."""

    def __init__(self):
        super().__init__()
        self.position = 0
        self.buffer = super()._observe(0)

    def _observe(self, speed):
        self.buffer["body"]["speed"][:], self.buffer["body"]["position"][:] = speed, self.position
        return self.buffer

    def step(self, action):
        observation, reward, terminated, _, info = super().step(action)
        action[:] = 0
        return observation, np.array([reward]), np.array([terminated]), 0, info


class Reacher(gym.Env):
    """Gives the `flags` in turn and pays −1 a step. With a `goal`, it is a goal environment."""

    action_space = Box(-1, 1, (1,))

    def __init__(self, flags=(False, True, False), key="is_success", goal=True):
        names = ("achieved_goal", "desired_goal", "observation") if goal else ("observation",)
        self.observation_space = Dict({name: Box(-9, 9, (2,)) for name in names})
        self.flags, self.key = flags, key

    def _observe(self):
        return {name: np.full(2, self.steps, np.float32) for name in self.observation_space}

    def reset(self, *, seed=None, options=None):
        self.steps = 0
        return self._observe(), {}

    def step(self, action):
        self.steps += 1
        return self._observe(), -1.0, False, False, {self.key: self.flags[self.steps - 1]}


SEATS = {count: threading.Semaphore(count) for count in (1, 2)}

for name, kind, kwargs in [
    ("Slider", Slider, {}),
    ("JudgedSlider", JudgedSlider, {}),
    ("SharedSlider", SharedSlider, {}),
    ("LateSharedSlider", LateSharedSlider, {}),
    ("UnseededSlider", Slider, {"repeatable": False}),
    ("UnseededSharedSlider", SharedSlider, {"repeatable": False}),
    ("OneSeatSlider", SeatedSlider, {"seats": 1}),
    ("TwoSeatSlider", SeatedSlider, {"seats": 2}),
    ("WaitingSlider", SeatedSlider, {"seats": 1, "waits": True}),
    ("LockedSlider", LockedSlider, {}),
    ("UnclosedSlider", LockedSlider, {"closes": False}),
    ("WindySlider", WindySlider, {}),
    ("ThriftySlider", ThriftySlider, {}),
]:
    gym.register(f"{name}-v0", f"tests.own_env:{kind.__name__}", max_episode_steps=10, kwargs=kwargs)
gym.register("Reacher3-v0", "tests.own_env:Reacher", max_episode_steps=3)
