"""Reference Q-functions: built with a chosen β, ρ and τ, or learned offline, and measured against Q*."""

import bisect
from collections.abc import Iterable
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from o2o.exact.function_classes import FunctionClass
from o2o.exact.lsvi import LSVIUCB
from o2o.exact.mdp import MDP, ROUNDING, Episode, greedy
from o2o.exact.online import with_data
from o2o.validation import NonNegative, Share, check, checked

ERRORS = ("random", "adversarial")


class Separation(NamedTuple):
    separable: bool  # every entry equals Q*, or is at least β from it
    rho: float  # the largest expected share of an episode that a policy can spend on wrong entries
    tau: float  # the distance, in the sup norm, to the nearest β-separable function: never above β/2


def wrong_entries(mdp: MDP, reference: np.ndarray, beta: float) -> np.ndarray:
    """Those that are nearer to being β off than to being right. A valid interval never trusts them."""
    return abs(reference - mdp.q_star) > beta / 2 + ROUNDING


def largest_visit_share(mdp: MDP, entries: np.ndarray) -> float:
    """The maximum over all policies is the optimal value of an MDP that pays 1 on the entries."""
    visits = replace(mdp, rewards=entries.astype(float)).q_star[0].max(axis=1)
    return float(mdp.start @ visits / mdp.horizon)


def separation(mdp: MDP, reference: np.ndarray, beta: float) -> Separation:
    error = abs(reference - mdp.q_star)
    tau = float(np.minimum(error, np.maximum(beta - error, 0)).max())
    return Separation(tau <= ROUNDING, largest_visit_share(mdp, wrong_entries(mdp, reference, beta)), tau)


@checked
def separable_reference(mdp: MDP, *, beta: NonNegative, rho: Share, rng: np.random.Generator) -> np.ndarray:
    """Q* with all the entries of some states off by exactly β, the least that separability allows.

    States are spoilt in a random order, for as long as the reference's ρ stays within `rho`.
    """
    horizon, states, _ = mdp.shape
    turn = np.broadcast_to(rng.permutation(horizon * states).reshape(horizon, states, 1), mdp.shape)
    spoilt = bisect.bisect(
        range(1, horizon * states + 1),
        rho + ROUNDING,
        key=lambda count: largest_visit_share(mdp, turn < count),
    )
    shift = beta * rng.choice((-1.0, 1.0), mdp.shape)
    out_of_range = (mdp.q_star + shift < 0) | (mdp.q_star + shift > horizon)
    return mdp.q_star + np.where(out_of_range, -shift, shift) * (turn < spoilt)


@checked
def with_error(
    mdp: MDP, reference: np.ndarray, *, tau: NonNegative, errors: str, rng: np.random.Generator
) -> np.ndarray:
    """Moves each entry by a uniform draw from [−τ, τ], or by τ against the optimal actions."""
    if check("errors", errors, Literal[ERRORS]) == "random":
        return reference + tau * rng.uniform(-1, 1, mdp.shape)
    return reference + np.where(greedy(mdp.q_star) > 0, -tau, tau)


def learned_reference(
    function_class: FunctionClass, offline: Iterable[Episode], *, radius: float
) -> np.ndarray:
    """Pessimistic value iteration on each trial's data, [T, H, S, A]. Radius 0 is fitted Q-iteration."""
    return with_data(LSVIUCB(function_class=function_class, radius=radius), offline).plan.lower
