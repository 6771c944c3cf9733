"""Function classes as LSVI sees them: a regression oracle and a bonus oracle, both kept incrementally."""

from typing import Annotated, Protocol

import numpy as np
from pydantic import Field

from o2o.exact.mdp import Episode
from o2o.validation import Count, Flag, NonNegative, checked

Ridge = Annotated[NonNegative, Field(ge=1e-6)]  # below that, subtracting from 1/ridge leaves too few digits


class FunctionClass(Protocol):
    shape: tuple[int, int, int, int]  # T, H, S, A

    def add(self, episode: Episode) -> None: ...

    def regress(self, stage: int, next_values: np.ndarray) -> np.ndarray:
        """The least-squares fit [T, S, A] to r + next_values[s'] on the stage's data, given values [T, S]."""

    def widths(self) -> np.ndarray:
        """The uncertainty D(s, a), [T, H, S, A]. A bonus is this times the radius."""


class TabularClass:
    """One number for each pair: the linear class with one-hot features, at the cost of counting.

    With no ridge, an unseen pair is infinitely uncertain. `pool_stages` is sound only in a stationary MDP.
    """

    @checked
    def __init__(
        self, *, trials: Count, shape: tuple[int, int, int], ridge: NonNegative, pool_stages: Flag = False
    ) -> None:
        horizon, states, actions = shape
        self.shape = (trials, horizon, states, actions)
        self._table_of_stage = np.zeros(horizon, dtype=int) if pool_stages else np.arange(horizon)
        tables = (trials, self._table_of_stage[-1] + 1, states, actions)
        self._counts = np.full(tables, float(ridge))
        self._reward_sums = np.zeros(tables)
        self._arrivals = np.zeros((*tables, states))

    def add(self, episode: Episode) -> None:
        trial = np.arange(self.shape[0])[:, None]
        pairs = (trial, self._table_of_stage, episode.states[:, :-1], episode.actions)
        np.add.at(self._counts, pairs, 1)
        np.add.at(self._reward_sums, pairs, episode.rewards)
        np.add.at(self._arrivals, (*pairs, episode.states[:, 1:]), 1)

    def regress(self, stage: int, next_values: np.ndarray) -> np.ndarray:
        table = self._table_of_stage[stage]
        sums = self._reward_sums[:, table] + np.einsum("tsan,tn->tsa", self._arrivals[:, table], next_values)
        return sums / np.maximum(self._counts[:, table], 1)  # a count below 1 has a sum of 0

    def widths(self) -> np.ndarray:
        with np.errstate(divide="ignore"):
            return 1 / np.sqrt(self._counts[:, self._table_of_stage])


class InverseCovariance:
    """Λ⁻¹ of each trial and stage, for Λ = ridge·I + Σφφᵀ, kept by the Sherman–Morrison formula."""

    @checked
    def __init__(self, *, trials: Count, horizon: int, dimension: int, ridge: Ridge) -> None:
        self.matrix = np.tile(np.eye(dimension) / ridge, (trials, horizon, 1, 1))

    def add(self, features: np.ndarray) -> np.ndarray:
        """Takes φ as [T, H, d], and returns the u for which Λ⁻¹ fell by uuᵀ."""
        direction = (self.matrix @ features[..., None])[..., 0]
        direction /= np.sqrt(1 + (direction * features).sum(axis=-1, keepdims=True))
        self.matrix -= direction[..., :, None] * direction[..., None, :]
        return direction


class LinearClass:
    """Ridge regression on features [S, A, d]. An episode costs the same however much data there is."""

    def __init__(self, *, trials: int, horizon: int, features: np.ndarray, ridge: float) -> None:
        states, actions, dimension = features.shape
        self.shape = (trials, horizon, states, actions)
        self._features, self._columns = features, features.reshape(-1, dimension).T
        self._inverse = InverseCovariance(trials=trials, horizon=horizon, dimension=dimension, ridge=ridge)
        self._reward_sums = np.zeros((trials, horizon, dimension))  # Σ φ r
        self._arrivals = np.zeros((trials, horizon, states, dimension))  # Σ φ, by next state
        self._squared_widths = np.broadcast_to((features**2).sum(axis=-1) / ridge, self.shape).copy()

    def add(self, episode: Episode) -> None:
        trials, horizon, _, _ = self.shape
        features = self._features[episode.states[:, :-1], episode.actions]
        self._squared_widths -= (self._inverse.add(features) @ self._columns).reshape(self.shape) ** 2
        self._reward_sums += features * episode.rewards[..., None]
        self._arrivals[np.arange(trials)[:, None], np.arange(horizon), episode.states[:, 1:]] += features

    def regress(self, stage: int, next_values: np.ndarray) -> np.ndarray:
        sums = self._reward_sums[:, stage, None] + next_values[:, None] @ self._arrivals[:, stage]
        weights = (sums @ self._inverse.matrix[:, stage])[:, 0]
        return (weights @ self._columns).reshape(-1, *self.shape[2:])

    def widths(self) -> np.ndarray:
        return np.sqrt(np.maximum(self._squared_widths, 0))
