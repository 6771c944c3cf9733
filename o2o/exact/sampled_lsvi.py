"""LSVI-UCB for more states than a table can hold: values are computed only at the states in the data."""

from typing import Protocol

import numpy as np

from o2o.errors import O2OError
from o2o.exact.function_classes import InverseCovariance
from o2o.exact.mdp import Episode, greedy
from o2o.validation import Count, NonNegative, checked


class Features(Protocol):
    dimension: int
    actions: int

    def of_actions(self, states: np.ndarray) -> np.ndarray:
        """φ(s, ·) as [..., A, d]."""

    def dot(self, states: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """φ(s, ·)ᵀw as [T, A, N], for states [T, N] and weights [T, d]."""


def played_features(features: Features, episode: Episode) -> np.ndarray:
    """φ(s_h, a_h) as [T, H, d]."""
    of_actions = features.of_actions(episode.states[:, :-1])
    return np.take_along_axis(of_actions, episode.actions[..., None, None], axis=2)[:, :, 0]


class SampledLSVIUCB:
    """Holds up to `capacity` episodes. Values are clipped to `value_range`."""

    @checked
    def __init__(
        self,
        *,
        features: Features,
        trials: int,
        horizon: int,
        capacity: Count,
        radius: NonNegative,
        ridge: float,
        value_range: tuple[float, float],
    ) -> None:
        dimension = features.dimension
        self._features, self._radius, self._value_range = features, radius, value_range
        self._inverse = InverseCovariance(trials=trials, horizon=horizon, dimension=dimension, ridge=ridge)
        self._count = 0
        self._states = np.zeros((horizon, trials, capacity), dtype=int)
        self._rewards = np.zeros((horizon, trials, capacity))
        self._played = np.zeros((horizon, trials, capacity, dimension))
        self._squared_widths = np.zeros((horizon, trials, features.actions, capacity))  # at the stored states
        self._weights: np.ndarray | None = None

    def observe(self, episode: Episode) -> None:
        if self._count == self._states.shape[-1]:
            raise O2OError(f"The learner is full: its capacity is {self._count} episodes.")
        count, played = self._count, played_features(self._features, episode)
        directions = self._inverse.add(played)
        for stage, widths in enumerate(self._squared_widths):
            widths[..., :count] -= (
                self._features.dot(self._states[stage, :, :count], directions[:, stage]) ** 2
            )
            widths[..., count] = self._squared_width(
                stage, self._features.of_actions(episode.states[:, stage])
            )
        self._states[:, :, count] = episode.states[:, :-1].T
        self._rewards[:, :, count] = episode.rewards.T
        self._played[:, :, count] = played.swapaxes(0, 1)
        self._count, self._weights = count + 1, None

    def q(self, stage: int, states: np.ndarray) -> np.ndarray:
        """The optimistic values [T, A] at one state of each trial."""
        if self._weights is None:
            self._weights = self._value_iteration()
        features = self._features.of_actions(states)
        fit = (features @ self._weights[stage, :, :, None])[..., 0]
        return self._optimistic(fit, self._squared_width(stage, features)).clip(*self._value_range)

    def policy(self, stage: int, states: np.ndarray) -> np.ndarray:
        return greedy(self.q(stage, states))

    def _squared_width(self, stage: int, features: np.ndarray) -> np.ndarray:
        return np.einsum("tad,tad->ta", features @ self._inverse.matrix[:, stage], features)

    def _optimistic(self, fit: np.ndarray, squared_widths: np.ndarray) -> np.ndarray:
        # Rounding can leave a zero slightly negative.
        return fit + self._radius * np.sqrt(abs(squared_widths))

    def _value_iteration(self) -> np.ndarray:
        horizon, trials, _, dimension = self._played.shape
        count, weights = self._count, np.empty((horizon, trials, dimension))
        next_values = np.zeros((trials, count))
        for stage in reversed(range(horizon)):
            targets = self._rewards[stage, :, :count] + next_values
            sums = targets[:, None] @ self._played[stage, :, :count]
            weights[stage] = (sums @ self._inverse.matrix[:, stage])[:, 0]
            fit = self._features.dot(self._states[stage, :, :count], weights[stage])
            optimistic = self._optimistic(fit, self._squared_widths[stage, :, :, :count])
            next_values = optimistic.max(axis=1).clip(*self._value_range)
        return weights
