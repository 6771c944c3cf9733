"""The forest, a random linear MDP, and the hard instance of Li and Zhang's lower bound."""

import itertools

import numpy as np

from o2o.errors import O2OError, check_count, check_number
from o2o.exact.mdp import MDP, LinearMDP

WAIT, CUT = 0, 1
FOREST_REWARD_SCALE = 4  # the model's rewards are the usual ones divided by this
FIRE_CHANCE = 0.1
LARGEST_HARD_DIMENSION = 12  # the actions number 2^(dimension − 1)


def forest(*, horizon: int) -> MDP:
    """A forest of age 0 to 3 grows unless it burns or is cut."""
    check_count("horizon", horizon)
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


def random_linear(
    *, states: int, actions: int, dimension: int, horizon: int, concentration: float, rng: np.random.Generator
) -> LinearMDP:
    """Each pair mixes `dimension` prototypes, each with its own reward and next-state distribution.

    The mixtures and distributions are Dirichlet draws: a low `concentration` makes them differ more.
    """
    for name, count in (("states", states), ("dimension", dimension), ("horizon", horizon)):
        check_count(name, count)
    check_count("actions", actions, at_least=2)
    check_number("concentration", concentration, above=0)
    features = rng.dirichlet(np.full(dimension, concentration), (states, actions))
    destinations = rng.dirichlet(np.full(states, concentration), (horizon, dimension))
    return LinearMDP(
        transitions=np.einsum("sad,hdn->hsan", features, destinations),
        rewards=np.einsum("sad,hd->hsa", features, rng.random((horizon, dimension))),
        start=np.full(states, 1 / states),
        features=features,
    )


def hard_instance(*, dimension: int, horizon: int, gamma: float, rng: np.random.Generator) -> LinearMDP:
    """A chain from which action a jumps to a rewarded, absorbing state with chance 1/(2H) + γ⟨μ_h, a⟩.

    State 0 is the chain, whose position is the stage, and state 1 the absorbing one.
    """
    check_count("dimension", dimension, at_least=2, at_most=LARGEST_HARD_DIMENSION)
    check_count("horizon", horizon, at_least=2)
    check_number("gamma", gamma, at_least=0)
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
