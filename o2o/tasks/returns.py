"""Discounted returns, from transformed rewards."""

from itertools import accumulate

import numpy as np
from numpy.typing import NDArray


def returns_to_go(rewards: NDArray, ends_in_terminal: bool, gamma: float) -> NDArray[np.float32]:
    """The discounted return from each step of one episode.

    A time limit doesn't end the return, so an episode that was cut is continued for ever at the mean of
    its last 1/(1 − γ) rewards. A failed maze episode thereby has r_fail/(1 − γ) at every step.
    """
    rewards = np.asarray(rewards, dtype=np.float64)
    beyond = 0.0 if ends_in_terminal else rewards[-round(1 / (1 - gamma)) :].mean() / (1 - gamma)
    backwards = accumulate(
        rewards[::-1].tolist(), lambda later, now: now + gamma * later, initial=float(beyond)
    )
    return np.array(list(backwards)[:0:-1], np.float32)


def value_range(rewards: NDArray, terminals: NDArray, gamma: float) -> tuple[float, float]:
    """The least and greatest return that these rewards can add up to.

    Any return is a weighted mean of r/(1 − γ) over its ordinary steps and r at its terminal.
    """
    extremes = np.where(terminals, rewards, rewards / np.float64(1 - gamma))
    return float(extremes.min()), float(extremes.max())
