"""The forest, a random linear MDP, and the hard instance of Li and Zhang's lower bound."""

import itertools
from typing import Annotated

import numpy as np
from pydantic import Field

from o2o.errors import O2OError
from o2o.exact.mdp import MDP, LinearMDP
from o2o.validation import Count, NonNegative, Positive, Several, checked

WAIT, CUT = 0, 1
FOREST_REWARD_SCALE = 4  # the model's rewards are the usual ones divided by this
FIRE_CHANCE = 0.1
HardDimension = Annotated[Several, Field(le=12)]  # the actions number 2^(dimension − 1)


@checked
def forest(*, horizon: Count) -> MDP:
    """A forest of age 0 to 3 grows unless it burns or is cut."""
    transitions = np.zeros((4, 2, 4))
    transitions[np.arange(4), WAIT, [1, 2, 3, 3]] = 1 - FIRE_CHANCE
    transitions[:, WAIT, 0] = FIRE_CHANCE
    transitions[:, CUT, 0] = 1
    rewards = np.array([[0, 0], [0, 1], [0, 1], [4, 2]]) / FOREST_REWARD_SCALE
    return MDP(
        transitions=np.stack([transitions] * horizon),
        rewards=np.stack([rewards] * horizon),
        start=np.full(4, 1 / 4),
    )


@checked
def random_linear(
    *,
    states: Count,
    actions: Several,
    dimension: Count,
    horizon: Count,
    concentration: Positive,
    rng: np.random.Generator,
) -> LinearMDP:
    """Each pair mixes `dimension` prototypes, each with its own reward and next-state distribution.

    The mixtures and distributions are Dirichlet draws: a low `concentration` makes them differ more.
    """
    features = rng.dirichlet(np.full(dimension, concentration), (states, actions))
    destinations = rng.dirichlet(np.full(states, concentration), (horizon, dimension))
    return LinearMDP(
        transitions=np.einsum("sad,hdn->hsan", features, destinations),
        rewards=np.einsum("sad,hd->hsa", features, rng.random((horizon, dimension))),
        start=np.full(states, 1 / states),
        features=features,
    )


@checked
def hard_instance(
    *, dimension: HardDimension, horizon: Several, gamma: NonNegative, rng: np.random.Generator
) -> LinearMDP:
    """A chain from which action a jumps to a rewarded, absorbing state with chance 1/(2H) + γ⟨μ_h, a⟩.

    State 0 is the chain, whose position is the stage, and state 1 the absorbing one.
    """
    if gamma > 3 * horizon:
        raise O2OError(f"gamma must be at most 3 × horizon, or a chance would be negative; got {gamma}.")
    signs = np.array(list(itertools.product((-1.0, 1.0), repeat=dimension - 1)))
    mu = rng.choice((-1.0, 1.0), (horizon, dimension - 1)) / (6 * (dimension - 1) * horizon**2)
    jump = np.ones((horizon, 2, len(signs)))
    jump[:, 0] = 1 / (2 * horizon) + gamma * mu @ signs.T
    rewards = np.zeros_like(jump)
    rewards[:, 1] = 1
    features = np.zeros((2, len(signs), dimension + 1))
    features[0, :, :-1] = np.column_stack([np.ones(len(signs)), signs]) / np.sqrt(dimension)
    features[1, :, -1] = 1
    return LinearMDP(
        transitions=np.stack([1 - jump, jump], axis=-1),
        rewards=rewards,
        start=np.array([1.0, 0.0]),
        features=features,
    )
