"""Which episodes a run without a simulator keeps out of training, to measure its errors on."""

import numpy as np
from numpy.typing import NDArray

from o2o.data.transitions import Transitions

FEWEST_EPISODES = 5  # of which one can be spared


def held_out_episodes(data: Transitions, share: float) -> NDArray[np.int64]:
    """The same for every seed. They are spread over the ranks of the returns, and never hold the best."""
    episodes = len(data.episode_ends)
    count = max(int(share * episodes), int(share > 0 and episodes >= FEWEST_EPISODES))
    returns = np.add.reduceat(data.raw_rewards, [0, *data.episode_ends[:-1]], dtype=float)
    ranks = (2 * np.arange(count) + 1) * (episodes - 1) // max(2 * count, 1)
    return np.sort(np.argsort(returns, kind="stable")[ranks])


def split(data: Transitions, share: float) -> tuple[Transitions, Transitions | None]:
    """What is trained on, and what is held out."""
    is_held = np.isin(np.arange(len(data.episode_ends)), held_out_episodes(data, share))
    return (data.only(~is_held), data.only(is_held)) if is_held.any() else (data, None)


def describe_split(data: Transitions, share: float) -> str:
    count, episodes = len(held_out_episodes(data, share)), len(data.episode_ends)
    if count:
        return f"{count:,} of the {episodes:,} episodes {'are' if count > 1 else 'is'} held out of training."
    return "No episode is held out" + (f", since there are only {episodes}." if share else ".")
