"""Real steps of Gymnasium's environments, in memory."""

import functools

import gymnasium as gym
import numpy as np

from scripts.mediocre import record


def random_steps(env, steps=400):
    with env:
        return record(env, lambda _: np.zeros(env.action_space.shape), 0.7, steps)


def pendulum(**kwargs):
    return gym.make("Pendulum-v1", max_episode_steps=20, **kwargs)


@functools.cache
def pendulum_data(**kwargs):
    return random_steps(pendulum(**kwargs))


def save_pendulum(**kwargs):
    """The overrides that name it."""
    np.savez("data.npz", **pendulum_data(**kwargs))
    return "task=custom", "task.dataset=data.npz", "task.env_id=Pendulum-v1", "task.max_episode_steps=20"
