import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose

from o2o.exact.function_classes import TabularClass
from o2o.exact.references import (
    ERRORS,
    largest_visit_share,
    learned_reference,
    separable_reference,
    separation,
    with_error,
)
from tests.exact.problems import rng, small_linear, two_steps, uniform


@pytest.mark.parametrize(
    ("error", "expected"),
    [
        (0.0, (True, 0, 0)),
        (-0.5, (True, 0.4, 0)),  # a policy reaches the entry with chance 0.8, in one of two steps
        (0.9, (True, 0.4, 0)),
        (0.4, (False, 0.4, 0.1)),
        (0.2, (False, 0, 0.2)),
    ],
)
def test_separation_on_worked_numbers(error, expected):
    mdp = two_steps()
    reference = mdp.q_star.copy()
    reference[1, 1, 1] += error
    assert tuple(separation(mdp, reference, beta=0.5)) == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(4))
def test_rho_is_the_maximum_over_every_deterministic_policy(seed):
    mdp = two_steps()
    entries = rng(seed).random(mdp.shape) < 0.4
    policies = np.eye(2)[list(itertools.product(range(2), repeat=4))].reshape(-1, *mdp.shape)
    shares = (mdp.occupancy(policies) * entries).sum(axis=(1, 2, 3)) / mdp.horizon
    assert largest_visit_share(mdp, entries) == pytest.approx(shares.max())


@pytest.mark.parametrize("rho", [0, 0.3, 0.6, 1])
@pytest.mark.parametrize("seed", range(3))
def test_a_built_reference_has_the_chosen_beta_rho_and_tau(seed, rho):
    mdp = small_linear(seed)
    reference = separable_reference(mdp, beta=0.8, rho=rho, rng=rng(seed))
    measured = separation(mdp, reference, 0.8)
    assert measured.separable and rho - 1 / mdp.horizon < measured.rho <= rho + 1e-9
    assert separation(mdp, reference, 0.9).separable == (measured.rho == 0)
    for errors in ERRORS:
        moved = separation(mdp, with_error(mdp, reference, tau=0.1, errors=errors, rng=rng()), 0.8)
        assert not moved.separable and 0.05 < moved.tau <= 0.1 + 1e-9 and moved.rho == measured.rho


def learned(mdp, behaviour, radius):
    data = mdp.collect(behaviour, episodes=600, trials=1, rng=rng())
    return learned_reference(TabularClass(trials=1, shape=mdp.shape, ridge=0), data, radius=radius)[0]


def test_a_learned_reference_is_right_only_where_the_data_goes():
    mdp = two_steps()
    assert_allclose(learned(mdp, uniform(mdp), 0)[0, 0], [0.7, 0.84], atol=0.05)
    assert_allclose(learned(mdp, np.broadcast_to([1.0, 0.0], mdp.shape), 0)[0, 0], [0.7, 0])
    assert (learned(mdp, uniform(mdp), 1) <= mdp.q_star).all()
