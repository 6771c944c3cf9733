"""Discounted returns, from transformed rewards."""

from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from o2o.schema import RewardTransform

OUTLYING = 10  # times the span of the other episodes' returns
FEWEST_EPISODES = 8  # among which one can be an outlier
RARE_LOSSES, RARE_GAINS = 0.03, 0.01  # of the episodes
BRIEF = 3  # steps; what lasts longer is a way to behave, and no outlier


class BoundedReward(RewardTransform):
    """For data with outliers, whose squared errors would drown all that a critic has to learn."""

    low: float | None
    high: float | None

    def __call__(self, reward: Any) -> Any:
        return np.clip(super().__call__(reward), self.low, self.high)


def stored_reward(plain: dict[str, Any]) -> RewardTransform:
    return (BoundedReward if "low" in plain else RewardTransform)(**plain)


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


def is_outlier(returns: NDArray, rewards: NDArray, firsts: NDArray, ends_in_terminal: NDArray) -> NDArray:
    """For each episode, whether it is one of a few whose crash or jackpot dwarfs the others' returns."""
    if len(firsts) < FEWEST_EPISODES:
        return np.zeros(len(firsts), bool)
    losses = -np.minimum.reduceat(returns, firsts).clip(max=0).astype(float)
    gains = np.maximum.reduceat(returns, firsts).clip(min=0).astype(float)
    loss, gain = (
        np.sort(sizes)[-1 - max(1, int(share * len(firsts)))]
        for sizes, share in ((losses, RARE_LOSSES), (gains, RARE_GAINS))
    )
    limit = OUTLYING * (loss + gain) or np.inf
    counts = (np.add.reduceat(sizes > limit, firsts, dtype=int) for sizes in (-rewards, rewards))
    is_brief_loss, is_brief_gain = ((count > 0) & (count <= BRIEF) for count in counts)
    is_crash, is_jackpot = (losses > limit) & is_brief_loss, (gains > limit) & is_brief_gain
    # The data's only successes are the task's aim, and will be usual once the agent has learned.
    has_one_cost = np.ptp(rewards[np.repeat(~is_jackpot, np.diff(firsts, append=len(rewards)))]) == 0
    is_aim = (gain == 0) & (ends_in_terminal | has_one_cost)
    return np.asarray(is_crash | (is_jackpot & ~is_aim))


def value_range(rewards: NDArray, terminals: NDArray, gamma: float) -> tuple[float, float]:
    """The least and greatest return that these rewards can add up to.

    Any return is a weighted mean of r/(1 − γ) over its ordinary steps and r at its terminal.
    """
    extremes = np.where(terminals, rewards, rewards / np.float64(1 - gamma))
    return float(extremes.min()), float(extremes.max())
