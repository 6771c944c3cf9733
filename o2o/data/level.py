"""What a dataset's own episodes scored, where that compares with an evaluation."""

import numpy as np

from o2o.data.steps import keys_of
from o2o.data.transitions import Transitions

MOST_BROKEN = 0.05  # of the episodes


def are_fragments(data: Transitions) -> bool:
    """Whether episodes are pieces of others, as shuffled rows and runs of terminals are."""
    lasts, lengths = data.episode_ends - 1, data.lengths
    begins, reached = keys_of(data.observations[lasts + 1 - lengths]), keys_of(data.next_observations[lasts])
    if len(np.unique(begins)) == 1:  # the one start of them all, which an episode may well come back to
        return False
    # An automatic reset leaves a true start in a terminal's next observation, but a whole episode follows.
    goes_on = np.where(
        data.terminals[lasts], np.isin(reached, begins[lengths == 1]), np.isin(reached, begins)
    )
    return bool(goes_on.mean() > MOST_BROKEN and lengths.max() > 1) or bool(
        np.mean(goes_on & ~data.terminals[lasts]) > MOST_BROKEN
    )


def mean_return(data: Transitions, limit: int) -> float | None:
    """Untransformed, over the first `limit` steps of whole episodes. None if many were cut short."""
    lengths = data.lengths
    # The last row may have been dropped for lack of a next observation.
    is_whole = data.terminals[data.episode_ends - 1] | (lengths >= limit - 1)
    # A recording may stop in the middle of its last episode.
    if not is_whole.any() or (~is_whole[:-1]).sum() > MOST_BROKEN * len(lengths) or are_fragments(data):
        return None
    returns = np.array([data.raw_rewards[rows][:limit].sum(dtype=float) for rows in data.episodes()])
    return float(returns[is_whole].mean())
