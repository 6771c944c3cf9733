"""The online protocol. The learner sees episodes only; regret comes from the true model."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from o2o.exact.mdp import MDP, Episode


class Observer(Protocol):
    def observe(self, episode: Episode) -> None: ...


class Learner(Observer, Protocol):
    trials: int

    def policy(self, starts: np.ndarray) -> np.ndarray:
        """Action probabilities [T, H, S, A] for episodes that begin in `starts`."""


class Round(NamedTuple):
    policy: np.ndarray  # [T, H, S, A]
    episode: Episode
    regret: np.ndarray  # [T], V*(s₁) − V^π(s₁)


Fed = TypeVar("Fed", bound=Observer)


def with_data(learner: Fed, offline: Iterable[Episode]) -> Fed:
    """Tan and Xu's recipe: a hybrid learner is an online one whose buffer starts with the offline data."""
    for episode in offline:
        learner.observe(episode)
    return learner


def play(mdp: MDP, learner: Learner, *, episodes: int, rng: np.random.Generator) -> Iterator[Round]:
    """Yields each round before the learner observes it, so the learner's state is the one that chose it."""
    for _ in range(episodes):
        starts = mdp.draw_starts(learner.trials, rng)
        policy = learner.policy(starts)
        episode = mdp.rollout(policy, starts, rng)
        yield Round(policy, episode, mdp.regret(policy)[np.arange(learner.trials), starts])
        learner.observe(episode)
