"""A finite episodic MDP: exact planning and evaluation, and sampling."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from o2o.errors import O2OError

ROUNDING = 1e-9  # values closer than this count as equal


class Episode(NamedTuple):
    """One episode of each trial."""

    states: np.ndarray  # [T, H + 1]
    actions: np.ndarray  # [T, H]
    rewards: np.ndarray  # [T, H]


def greedy(q: np.ndarray) -> np.ndarray:
    """Probabilities uniform over the best actions, so that no result depends on the actions' order."""
    best = q >= q.max(axis=-1, keepdims=True) - ROUNDING
    return best / best.sum(axis=-1, keepdims=True)


def draw(weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """An index from each row. One random number a row keeps two learners on one seed paired."""
    cumulative = weights.cumsum(axis=1)
    return (cumulative <= rng.random((len(weights), 1)) * cumulative[:, -1:]).sum(axis=1)


@dataclass(frozen=True, kw_only=True, eq=False)
class MDP:
    transitions: np.ndarray  # [H, S, A, S]
    rewards: np.ndarray  # [H, S, A], in [0, 1]
    start: np.ndarray  # [S]

    def __post_init__(self) -> None:
        states = self.start.shape
        if (
            self.rewards.ndim != 3
            or self.shape[1:2] != states
            or self.transitions.shape != self.shape + states
        ):
            raise O2OError(
                "An MDP needs transitions [H, S, A, S], rewards [H, S, A] and start [S]; "
                f"got {self.transitions.shape}, {self.rewards.shape} and {self.start.shape}."
            )
        for name, rows in (("transitions", self.transitions), ("start", self.start)):
            if not ((rows >= -ROUNDING).all() and (abs(rows.sum(axis=-1) - 1) <= ROUNDING).all()):
                raise O2OError(f"An MDP's {name} must be probabilities that sum to 1.")
        if not (abs(self.rewards - 0.5) <= 0.5 + ROUNDING).all():
            raise O2OError("An MDP's rewards must be scaled to [0, 1].")

    @property
    def shape(self) -> tuple[int, int, int]:
        horizon, states, actions = self.rewards.shape
        return horizon, states, actions

    @property
    def horizon(self) -> int:
        return len(self.rewards)

    @cached_property
    def q_star(self) -> np.ndarray:
        """[H, S, A]."""
        q, value = np.empty(self.shape), np.zeros(len(self.start))
        for stage in reversed(range(self.horizon)):
            q[stage] = self.rewards[stage] + self.transitions[stage] @ value
            value = q[stage].max(axis=1)
        return q

    def value(self, policy: np.ndarray) -> np.ndarray:
        """The value [..., S] at the first stage of action probabilities [..., H, S, A]."""
        _, states, actions = self.shape
        value = np.zeros((*policy.shape[:-3], states))
        for stage in reversed(range(self.horizon)):
            ahead = value @ self.transitions[stage].reshape(-1, states).T
            q = self.rewards[stage] + ahead.reshape(*value.shape, actions)
            value = np.einsum("...sa,...sa->...s", policy[..., stage, :, :], q)
        return value

    def regret(self, policy: np.ndarray) -> np.ndarray:
        """V* − V^π for each first state, [..., S]."""
        return np.maximum(self.q_star[0].max(axis=1) - self.value(policy), 0)  # rounding can dip below 0

    def occupancy(self, policy: np.ndarray, starts: np.ndarray | None = None) -> np.ndarray:
        """The chance of each pair at each stage, [..., H, S, A], from `starts` or the start distribution."""
        occupancy = np.empty(policy.shape)
        here = self.start if starts is None else np.eye(len(self.start))[starts]
        for stage in range(self.horizon):
            occupancy[..., stage, :, :] = here[..., None] * policy[..., stage, :, :]
            here = np.tensordot(occupancy[..., stage, :, :], self.transitions[stage], axes=2)
        return occupancy

    def draw_starts(self, trials: int, rng: np.random.Generator) -> np.ndarray:
        return draw(np.broadcast_to(self.start, (trials, len(self.start))), rng)

    def rollout(self, policy: np.ndarray, starts: np.ndarray, rng: np.random.Generator) -> Episode:
        """`policy` is [T, H, S, A], or [H, S, A] for all trials."""
        trial = np.arange(len(starts))
        policy = np.broadcast_to(policy, (len(starts), *self.shape))
        states = np.empty((len(starts), self.horizon + 1), dtype=int)
        actions = np.empty((len(starts), self.horizon), dtype=int)
        states[:, 0] = starts
        for stage in range(self.horizon):
            state = states[:, stage]
            actions[:, stage] = draw(policy[trial, stage, state], rng)
            states[:, stage + 1] = draw(self.transitions[stage, state, actions[:, stage]], rng)
        return Episode(states, actions, self.rewards[np.arange(self.horizon), states[:, :-1], actions])

    def collect(
        self, policy: np.ndarray, *, episodes: int, trials: int, rng: np.random.Generator
    ) -> list[Episode]:
        """An offline dataset, drawn afresh for each trial."""
        return [self.rollout(policy, self.draw_starts(trials, rng), rng) for _ in range(episodes)]


@dataclass(frozen=True, kw_only=True, eq=False)
class LinearMDP(MDP):
    """Rewards and transitions are linear in the features, which a learner may see."""

    features: np.ndarray  # [S, A, d]
