"""A noisy combination lock, as a tabular or a block MDP, with a complete class that can be enumerated."""

import itertools
import math
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from o2o.exact.enumerable import EnumerableClass, backup_class, check_enumerable
from o2o.exact.mdp import MDP
from o2o.validation import Count, NonNegative, Several, checked

DEAD = 2  # the latent states 0 and 1 are alive


class Lock(NamedTuple):
    mdp: MDP  # its states are the observations
    latent: np.ndarray  # the latent state that emits each observation
    function_class: EnumerableClass


def _transitions(latent: np.ndarray, keys: tuple[int, ...], actions: int, slip: float) -> np.ndarray:
    """[S, A, S]. A key that is not an action leaves its state with no good action."""
    survival = np.zeros((3, actions))
    survival[:DEAD] = np.where(np.arange(actions) == np.array(keys)[:, None], 1 - slip, slip)
    alive = latent != DEAD
    chance = survival[latent][..., None]
    return chance * alive / alive.sum() + (1 - chance) * ~alive / (~alive).sum()


def _decoders(observations: int) -> list[np.ndarray]:
    """Every even split of the live observations, up to the names of the two states."""
    decoders = []
    for with_first in itertools.combinations(range(1, 2 * observations), observations - 1):
        latent = np.repeat([1, 1, DEAD], observations)
        latent[[0, *with_first]] = 0
        decoders.append(latent)
    return decoders


@checked
def lock(
    *,
    observations: Annotated[Count, Field(le=1_000)],
    actions: Several,
    horizon: Several,
    slip: Annotated[NonNegative, Field(lt=0.5)],
    enumeration_limit: int,
    rng: np.random.Generator,
) -> Lock:
    """Each step alive pays 1. At each stage, each of two live states has a key: an action that survives with
    chance 1 − slip, where the others do with chance slip. A survivor moves to either live state.

    Each latent state emits its own `observations` uniformly; with 1 the MDP is tabular. The class knows
    neither the keys, nor whether a state has one, nor which live observations belong together.
    """
    model_count = math.comb(2 * observations - 1, observations) * (actions + 1) ** 2
    check_enumerable("its models", model_count * actions * (3 * observations) ** 2, enumeration_limit)
    decoders = _decoders(observations)
    all_keys = list(itertools.product(range(actions + 1), repeat=2))
    models = np.stack([_transitions(latent, keys, actions, slip) for latent in decoders for keys in all_keys])
    latent = decoders[rng.integers(len(decoders))]
    alive = (latent != DEAD).astype(float)
    function_class = backup_class(
        rewards=np.broadcast_to(alive[:, None], models.shape[:3]),
        transitions=models,
        horizon=horizon,
        enumeration_limit=enumeration_limit,
    )
    true_keys = rng.integers(actions, size=(horizon, 2))
    mdp = MDP(
        transitions=np.stack([_transitions(latent, tuple(keys), actions, slip) for keys in true_keys]),
        rewards=np.tile(alive[:, None], (horizon, 1, actions)),
        start=alive / alive.sum(),
    )
    return Lock(mdp, latent, function_class)
