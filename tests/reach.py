"""A point that must come to a goal, and the logs that its user would record."""

import gymnasium as gym
import numpy as np

from tests.support import SMALL_NETS

LIMIT = 12
BOUNDS = "task.action_bounds=[-2,2]"
QUICK = (*SMALL_NETS, "device=cpu", "workers=1", "report=false", "offline.steps=10", "eval.every=5")


class Reach(gym.Env):
    observation_space = gym.spaces.Dict({key: gym.spaces.Box(-9, 9, (2,)) for key in ("at", "goal")})
    action_space = gym.spaces.Box(-2, 2, (2,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.at, self.goal = self.np_random.uniform([[-1], [0.5]], [[-0.5], [1]], (2, 2)).astype(np.float32)
        return {"at": self.at, "goal": self.goal}, {}

    def step(self, action):
        self.at = (self.at + 0.15 * action).astype(np.float32)
        success = bool(np.linalg.norm(self.at - self.goal) < 0.3)
        return {"at": self.at, "goal": self.goal}, float(success), success, False, {"success": success}


def make_reach():
    return gym.wrappers.TimeLimit(Reach(), LIMIT)


def noisy(seed, skill=1.0):
    noise = np.random.default_rng(seed)
    return lambda seen: (2 * skill * (seen["goal"] - seen["at"]) + noise.normal(0, 0.5, 2)).clip(-2, 2)


def log(episodes=10, seed=0, policy=None):
    """As the columns of an .npz file."""
    env, policy, rows = make_reach(), policy or noisy(seed), []
    for episode in range(episodes):
        (seen, _), over = env.reset(seed=1000 * seed + episode), False
        while not over:
            action = np.float32(policy(seen))
            reached, reward, terminal, timeout, info = env.step(action)
            row = {"actions": action, "rewards": reward, "terminals": terminal, "timeouts": timeout} | info
            row |= {f"observations/{key}": part for key, part in seen.items()}
            rows.append(row | {f"next_observations/{key}": part for key, part in reached.items()})
            seen, over = reached, terminal or timeout
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


def saved(name, columns):
    np.savez(name, **columns)
    return str(name)


def joined(*logs):
    return {name: np.concatenate([each[name] for each in logs]) for name in logs[0]}
