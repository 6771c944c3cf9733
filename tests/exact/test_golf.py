import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from o2o.errors import O2OError
from o2o.exact.enumerable import EnumerableClass
from o2o.exact.golf import DISCGOLF, GOLF
from o2o.exact.lock import lock
from o2o.exact.mdp import greedy
from o2o.exact.online import play, with_data
from tests.exact.problems import episode, regrets, rng, small_linear, uniform

TRIALS, LIMIT = 4, 10**6


def small_lock(observations=1, **changes):
    settings = {"actions": 3, "horizon": 3, "slip": 0.2, "enumeration_limit": LIMIT} | changes
    return lock(observations=observations, rng=rng(), **settings)


def golf(function_class, radius, offline=None, trials=TRIALS):
    settings = {"radius": radius, "trials": trials, "enumeration_limit": LIMIT, "rng": rng()}
    if offline is None:
        return GOLF(function_class=function_class, **settings)
    return DISCGOLF(function_class=function_class, offline=offline, **settings)


@pytest.mark.parametrize(("radius", "inside"), [(0.4, [0, 1, 0]), (0.5, [1, 1, 0]), (1.5, [1, 1, 1])])
def test_the_confidence_set_on_worked_numbers(radius, inside):
    """Eight rewards of 0.25 give the values 0, 0.25 and 0.65 the losses 0.5, 0 and 1.28."""
    candidates = EnumerableClass([np.reshape([0, 0.25, 0.65], (3, 1, 1))])
    learner = golf(candidates, radius, [episode([0, 0], [0], [0.25])] * 8, trials=1)
    assert [learner.contains([index]).item() for index in range(3)] == inside
    assert learner.optimistic_member(np.array([0])).item() == np.flatnonzero(inside)[-1]


def listed_confidence_set(candidates, data, trial, radius):
    """The definition, applied to one function at a time."""

    def loss(stage, table, following):
        total = 0.0
        for states, actions, rewards in data:
            target = rewards[trial, stage] + following[states[trial, stage + 1]].max()
            total += (table[states[trial, stage], actions[trial, stage]] - target) ** 2
        return total

    def passes(member):
        tables = [stage[index] for stage, index in zip(candidates, member, strict=True)]
        tables.append(np.zeros_like(tables[0]))
        return all(
            loss(h, tables[h], tables[h + 1]) - min(loss(h, other, tables[h + 1]) for other in stage)
            <= radius
            for h, stage in enumerate(candidates)
        )

    return set(filter(passes, itertools.product(*(range(len(stage)) for stage in candidates))))


@pytest.mark.parametrize("seed", range(3))
def test_the_set_and_its_most_optimistic_member_agree_with_listing_every_function(seed):
    mdp = small_linear(seed)
    candidates = list(mdp.q_star[:, None] + rng(seed).normal(0, 0.4, (3, 4, 5, 4)))
    data = mdp.collect(uniform(mdp), episodes=6, trials=2, rng=rng(seed))
    learner = golf(EnumerableClass(candidates), 0.8, data, trials=2)
    members, starts = list(itertools.product(range(4), repeat=3)), np.array([1, 3])
    for trial, chosen in enumerate(learner.optimistic_member(starts)):
        expected = listed_confidence_set(candidates, data, trial, 0.8)
        assert 0 < len(expected) < len(members)
        assert {member for member in members if learner.contains(member)[trial]} == expected
        promises = candidates[0][:, starts[trial]].max(axis=1)
        assert tuple(chosen) in expected
        assert promises[chosen[0]] == max(promises[member[0]] for member in expected)


def test_disc_golf_with_no_data_is_golf():
    mdp, _, candidates = small_lock()
    expected = regrets(mdp, golf(candidates, 2), 30)
    assert_array_equal(regrets(mdp, golf(candidates, 2, []), 30), expected)
    data = mdp.collect(uniform(mdp), episodes=30, trials=TRIALS, rng=rng())
    hybrid = regrets(mdp, golf(candidates, 2, data), 30)
    assert_array_equal(regrets(mdp, with_data(golf(candidates, 2), data), 30), hybrid)
    assert hybrid.sum() < expected.sum()


@pytest.mark.parametrize("observations", [1, 2])
@pytest.mark.parametrize(("radius", "stays"), [(8, True), (0, False)])
def test_q_star_stays_in_the_set_with_a_valid_radius(observations, radius, stays):
    mdp, _, candidates = small_lock(observations)
    learner = golf(candidates, radius, mdp.collect(uniform(mdp), episodes=10, trials=TRIALS, rng=rng()))
    q_star = candidates.find(mdp.q_star)
    held = [learner.contains(q_star) for _ in play(mdp, learner, episodes=60, rng=rng(1))]
    assert np.all(held) == stays


def test_golf_learns_unless_its_set_never_shrinks_and_optimal_data_spares_it_the_search():
    mdp, _, candidates = small_lock()
    assert regrets(mdp, golf(candidates, 3), 150)[-30:].mean() < 0.02
    assert regrets(mdp, golf(candidates, 1e9), 150)[-30:].mean() > 0.3
    data = mdp.collect(greedy(mdp.q_star), episodes=200, trials=TRIALS, rng=rng())
    assert_allclose(regrets(mdp, golf(candidates, 3, data), 10), 0, atol=1e-12)


@pytest.mark.parametrize("observations", [1, 2])
def test_the_locks_class_is_bellman_complete(observations):
    mdp, _, candidates = small_lock(observations)
    for stage, tables in enumerate(candidates.candidates):
        for value in candidates.next_values[stage]:
            backup = mdp.rewards[stage] + mdp.transitions[stage] @ value
            assert abs(tables - backup).max(axis=(1, 2)).min() < 1e-8


def test_observations_of_one_latent_state_behave_alike():
    mdp, latent, _ = small_lock(2)
    assert np.bincount(latent).tolist() == [2, 2, 2]
    for state in range(3):
        first, second = np.flatnonzero(latent == state)
        assert_array_equal(mdp.transitions[:, first], mdp.transitions[:, second])
        assert_array_equal(mdp.transitions[..., first], mdp.transitions[..., second])
    assert_allclose(mdp.q_star[0].max(axis=1), (latent < 2) * (1 + 0.8 + 0.64))


@pytest.mark.parametrize(
    "build",
    [
        lambda: small_lock(500),
        lambda: small_lock(horizon=30, enumeration_limit=10_000),
        lambda: golf(small_lock().function_class, 1, trials=10**9),
    ],
)
def test_a_class_too_large_to_enumerate_is_refused(build):
    with pytest.raises(O2OError, match="too large to enumerate"):
        build()
