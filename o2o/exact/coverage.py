"""Tan and Xu's measures of coverage, on everything or on one partition."""

import numpy as np

from o2o.exact.mdp import ROUNDING, Episode


def offline_partition(occupancy: np.ndarray) -> np.ndarray:
    """The pairs with at least an even share of an occupancy [..., S, A]. The online partition is the rest."""
    states, actions = occupancy.shape[-2:]
    return occupancy >= 1 / (states * actions) - ROUNDING


def concentrability(target: np.ndarray, data: np.ndarray, partition: np.ndarray | bool = True) -> np.ndarray:
    """The largest target/data over the pairs [..., S, A] of a partition.

    It is infinite if the data misses a pair that the target visits, and 0 if the target visits none.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where((target > 0) & partition, target / data, 0).max(axis=(-2, -1))


def visits(episode: Episode, partition: np.ndarray) -> np.ndarray:
    """How many of each trial's steps fall in a partition, [S, A] or [H, S, A]."""
    horizon = episode.actions.shape[1]
    by_stage = np.broadcast_to(partition, (horizon, *partition.shape[-2:]))
    return by_stage[np.arange(horizon), episode.states[:, :-1], episode.actions].sum(axis=1)


def linear_concentrability(covariance: np.ndarray, directions: slice) -> np.ndarray:
    """1 over the smallest eigenvalue of a covariance [..., d, d] on some of the coordinates."""
    with np.errstate(divide="ignore"):
        return 1 / np.maximum(np.linalg.eigvalsh(covariance[..., directions, directions])[..., 0], 0)
