"""Reference Q-functions: built with a chosen β, ρ and τ, or learned offline, and measured against Q*."""

import bisect
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from o2o.errors import check_choice, check_number
from o2o.exact.function_classes import FunctionClass
from o2o.exact.lsvi import LSVIUCB
from o2o.exact.mdp import MDP, ROUNDING, Episode, greedy
from o2o.exact.online import with_data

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


def separable_reference(mdp: MDP, *, beta: float, rho: float, rng: np.random.Generator) -> np.ndarray:
    """Q* with all the entries of some states off by exactly β, the least that separability allows.

    States are spoilt in a random order, for as long as the reference's ρ stays within `rho`.
    """
    check_number("beta", beta, at_least=0)
    check_number("rho", rho, at_least=0, at_most=1)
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


def with_error(
    mdp: MDP, reference: np.ndarray, *, tau: float, errors: str, rng: np.random.Generator
) -> np.ndarray:
    """Moves each entry by a uniform draw from [−τ, τ], or by τ against the optimal actions."""
    check_number("tau", tau, at_least=0)
    check_choice("errors", errors, ERRORS)
    if errors == "random":
        return reference + tau * rng.uniform(-1, 1, mdp.shape)
    return reference + np.where(greedy(mdp.q_star) > 0, -tau, tau)


def learned_reference(
    function_class: FunctionClass, offline: Iterable[Episode], *, radius: float
) -> np.ndarray:
    """Pessimistic value iteration on each trial's data, [T, H, S, A]. Radius 0 is fitted Q-iteration."""
    return with_data(LSVIUCB(function_class=function_class, radius=radius), offline).plan.lower
