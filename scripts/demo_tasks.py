"""Three tasks with sparse rewards, a scripted demonstrator for each, and a recorder of episodes."""

from collections.abc import Callable
from typing import Any, NamedTuple

import gymnasium as gym
import gymnasium_robotics
import numpy as np
from numpy.typing import NDArray

from o2o.common.nested import flatten

gym.register_envs(gymnasium_robotics)

STRIDE = 0.1  # how far the hand moves along each axis in a step, at most


def norm(vector: NDArray) -> float:
    return float(np.sqrt(vector @ vector))


class Tabletop(gym.Env):
    """A hand, a block and a goal in the plane. Success pays 1 and ends the episode; nothing else pays."""

    hand: NDArray
    block: NDArray
    goal: NDArray

    def observe(self) -> NDArray[np.float32]:
        return np.concatenate([self.hand, self.block - self.hand, self.goal - self.block], dtype=np.float32)

    def move_hand(self, action: NDArray) -> NDArray:
        before, self.hand = self.hand, (self.hand + STRIDE * action[:2]).clip(-1, 1)
        return self.hand - before

    def outcome(self, success: bool) -> tuple[NDArray, float, bool, bool, dict]:
        return self.observe(), float(success), success, False, {"success": success}


class PickAndPlace(Tabletop):
    """The third action closes the hand, which then holds the block if that is within reach."""

    observation_space = gym.spaces.Box(-2, 2, (7,), np.float32)
    action_space = gym.spaces.Box(-1, 1, (3,), np.float32)
    reach = tolerance = 0.07

    def observe(self) -> NDArray[np.float32]:
        return np.append(super().observe(), np.float32(self.holds))

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[NDArray, dict]:
        super().reset(seed=seed)
        self.hand, self.block, self.goal = self.np_random.uniform(-0.8, 0.8, (3, 2))
        while norm(self.goal - self.block) < 0.3:
            self.goal = self.np_random.uniform(-0.8, 0.8, 2)
        self.holds = False
        return self.observe(), {}

    def step(self, action: NDArray) -> tuple[NDArray, float, bool, bool, dict]:
        self.holds = bool(action[2] > 0) and norm(self.block - self.hand) < self.reach
        self.block = self.block + self.holds * self.move_hand(action)
        return self.outcome(norm(self.goal - self.block) < self.tolerance)


class Push(Tabletop):
    """A round hand shoves a round block, which slides off to the side unless it is met squarely."""

    observation_space = gym.spaces.Box(-3, 3, (6,), np.float32)
    action_space = gym.spaces.Box(-1, 1, (2,), np.float32)
    contact, tolerance = 0.2, 0.05

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[NDArray, dict]:
        super().reset(seed=seed)
        self.hand, self.block, self.goal = self.np_random.uniform(
            [[-0.9, -0.6], [-0.4, -0.4], [0.3, -0.6]], [[-0.7, 0.6], [-0.1, 0.4], [0.7, 0.6]]
        )
        return self.observe(), {}

    def step(self, action: NDArray) -> tuple[NDArray, float, bool, bool, dict]:
        self.move_hand(action)
        if (distance := norm(self.block - self.hand)) < self.contact:
            self.block = self.hand + (self.block - self.hand) * self.contact / distance
        return self.outcome(norm(self.goal - self.block) < self.tolerance)


for _task in (PickAndPlace, Push):
    gym.register(f"Planar{_task.__name__}-v0", f"{__name__}:{_task.__name__}", max_episode_steps=60)


def pick_and_place(observation: NDArray) -> NDArray:
    to_block, to_goal, holds = observation[2:4], observation[4:6], observation[6]
    if holds:
        return np.append(6 * to_goal, 1)
    return np.append(6 * to_block, 1 if norm(to_block) < 0.1 else -1)


def push(observation: NDArray) -> NDArray:
    """Circles the block until it is behind it, and leans in as it comes into line."""
    to_block, to_goal = observation[2:4], observation[4:6]
    bearing, aim = (np.arctan2(vector[1], vector[0]) for vector in (to_block, to_goal))
    off_line = (aim - bearing + np.pi) % (2 * np.pi) - np.pi
    bearing += np.clip(off_line, -0.6, 0.6)
    distance = Push.contact - 0.06 + 0.12 * min(1, abs(off_line) / 0.6)
    return 8 * (to_block - distance * np.array([np.cos(bearing), np.sin(bearing)]))


def fetch_pick_and_place(observation: dict[str, NDArray]) -> NDArray:
    to_block, opening = observation["observation"][6:9], observation["observation"][9:11].sum()
    if norm(to_block) > 0.025:
        hover = [0, 0, min(0.05, norm(to_block[:2]))]
        return np.append(10 * (to_block + hover), 1)
    to_goal = observation["desired_goal"] - observation["achieved_goal"]
    return np.append(10 * (to_block if opening > 0.06 else to_goal), -1)


class Demonstrated(NamedTuple):
    env_id: str
    demonstrator: Callable[[Any], NDArray]
    noise: float  # the standard deviation that is added to each action
    demonstrations: int


TASKS = {
    "pick-and-place": Demonstrated("scripts.demo_tasks:PlanarPickAndPlace-v0", pick_and_place, 0.3, 10),
    "push": Demonstrated("scripts.demo_tasks:PlanarPush-v0", push, 0.3, 10),
    "FetchPickAndPlace": Demonstrated("FetchPickAndPlace-v4", fetch_pick_and_place, 0.2, 25),
}


class Episode(NamedTuple):
    rows: list[dict[str, Any]]
    success: bool  # at the last step


def play(env: gym.Env, act: Callable[[Any], NDArray], seed: int) -> Episode:
    observation, rows = env.reset(seed=seed)[0], []
    while True:
        action = np.asarray(act(observation), np.float32)
        reached, reward, terminal, timeout, info = env.step(action)
        step = {"observations": observation, "actions": action, "next_observations": reached}
        rows.append(flatten(step) | {"rewards": reward, "terminals": terminal, "timeouts": timeout})
        if terminal or timeout:
            return Episode(rows, bool(info.get("success", info.get("is_success"))))
        observation = reached


def columns(episodes: list[Episode]) -> dict[str, NDArray]:
    rows = [row for episode in episodes for row in episode.rows]
    return {name.replace(".", "/"): np.array([row[name] for row in rows]) for name in rows[0]}


def demonstrate(task: Demonstrated, seed: int) -> dict[str, NDArray]:
    """The demonstrator's first successes. Each seed has demonstrations of its own."""
    generator, kept = np.random.default_rng(seed), list[Episode]()

    def act(observation: Any) -> NDArray:
        return generator.normal(task.demonstrator(observation).clip(-1, 1), task.noise).clip(-1, 1)

    with gym.make(task.env_id) as env:
        while len(kept) < task.demonstrations:
            episode = play(env, act, int(generator.integers(2**31)))
            kept += [episode] * episode.success
    return columns(kept)
