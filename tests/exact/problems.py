"""Small problems and episodes that several test files use."""

import numpy as np

from o2o.exact.environments import random_linear
from o2o.exact.mdp import MDP, Episode
from o2o.exact.online import play


def rng(seed=0):
    return np.random.default_rng(seed)


def two_steps():
    """From state 0, action 0 pays 0.5 and stays; action 1 pays nothing and reaches state 1 with chance 0.8.

    Q* is [[0.7, 0.84], [1, 1]] at the first stage and the rewards, [[0.2, 0], [1, 0.4]], at the second.
    """
    transitions = np.array([[[1, 0], [0.2, 0.8]], [[0, 1], [0, 1]]])
    rewards = np.array([[[0.5, 0], [0, 0]], [[0.2, 0], [1, 0.4]]])
    return MDP(transitions=np.stack([transitions] * 2), rewards=rewards, start=np.array([1.0, 0.0]))


def small_linear(seed=0):
    return random_linear(states=5, actions=4, dimension=3, horizon=3, concentration=0.3, rng=rng(seed))


def uniform(mdp):
    return np.full(mdp.shape, 1 / mdp.shape[2])


def episode(states, actions, rewards):
    """Of a single trial."""
    return Episode(np.array([states]), np.array([actions]), np.array([rewards], dtype=float))


def regrets(mdp, learner, episodes):
    """[K, T]."""
    return np.array([round_.regret for round_ in play(mdp, learner, episodes=episodes, rng=rng(1))])
