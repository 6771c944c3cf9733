from dataclasses import replace

import numpy as np
import pytest
from mdptoolbox import example
from mdptoolbox.mdp import FiniteHorizon
from numpy.testing import assert_allclose

from o2o.errors import O2OError
from o2o.exact.environments import FOREST_REWARD_SCALE, forest, hard_instance
from o2o.exact.mdp import greedy
from tests.exact.problems import rng, small_linear, two_steps, uniform


def test_planning_on_the_forest_agrees_with_pymdptoolbox():
    transitions, rewards = example.forest(S=4)
    oracle = FiniteHorizon(transitions, rewards, 1, 20)
    oracle.run()
    mdp = forest(horizon=20)
    assert_allclose(mdp.transitions[0], transitions.swapaxes(0, 1))
    assert_allclose(FOREST_REWARD_SCALE * mdp.rewards[0], rewards)
    assert_allclose(FOREST_REWARD_SCALE * mdp.q_star.max(axis=2), oracle.V[:, :-1].T)
    assert_allclose(mdp.regret(np.eye(2)[oracle.policy.T]), 0, atol=1e-12)


def test_values_regret_and_occupancy_on_worked_numbers():
    mdp = two_steps()
    assert_allclose(mdp.q_star, [[[0.7, 0.84], [1, 1]], [[0.2, 0], [1, 0.4]]])
    # Uniform play is in state 1 at the second stage with chance 0.4: 0.25 + 0.6 × 0.1 + 0.4 × 0.7.
    assert mdp.value(uniform(mdp))[0] == pytest.approx(0.59)
    assert mdp.regret(uniform(mdp))[0] == pytest.approx(0.25)
    assert_allclose(mdp.occupancy(uniform(mdp)), [[[0.5, 0.5], [0, 0]], [[0.3, 0.3], [0.2, 0.2]]])


def test_rollouts_follow_the_exact_occupancy_and_value():
    mdp, trials = small_linear(), 20_000
    policy = rng().dirichlet(np.ones(4), (3, 5))
    (played,) = mdp.collect(policy, episodes=1, trials=trials, rng=rng())
    counts = np.zeros(mdp.shape)
    np.add.at(counts, (np.arange(3), played.states[:, :-1], played.actions), 1)
    assert_allclose(counts / trials, mdp.occupancy(policy), atol=0.01)
    assert played.rewards.sum(axis=1).mean() == pytest.approx(mdp.start @ mdp.value(policy), abs=0.01)


def test_ties_are_shared():
    assert_allclose(greedy(np.array([0.3, 0.1 + 0.2, 0.2])), [0.5, 0.5, 0])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"rewards": np.full((2, 2, 2), 2.0)}, "scaled to"),
        ({"rewards": np.full((2, 2, 2), np.nan)}, "scaled to"),
        ({"transitions": np.full((2, 2, 2, 2), 0.4)}, "sum to 1"),
        ({"start": np.ones(3) / 3}, "needs transitions"),
    ],
)
def test_a_malformed_mdp_is_refused(change, cause):
    with pytest.raises(O2OError, match=cause):
        replace(two_steps(), **change)


@pytest.mark.parametrize("mdp", [small_linear(), hard_instance(dimension=4, horizon=3, gamma=1, rng=rng())])
def test_linear_mdps_are_linear_in_their_features(mdp):
    features = mdp.features.reshape(-1, mdp.features.shape[-1])
    assert np.linalg.matrix_rank(features) < len(features)
    assert np.linalg.norm(features, axis=1).max() <= 1 + 1e-12
    for transitions, rewards in zip(mdp.transitions, mdp.rewards, strict=True):
        targets = np.column_stack([transitions.reshape(len(features), -1), rewards.ravel()])
        assert_allclose(features @ np.linalg.lstsq(features, targets)[0], targets, atol=1e-12)


def test_the_hard_instance_on_worked_numbers():
    """With H = 2 and d = 3, Δ is 1/48, and only a jump at the first stage pays."""
    mdp = hard_instance(dimension=3, horizon=2, gamma=1, rng=rng())
    assert_allclose(np.sort(mdp.q_star[0, 0]), 1 / 4 + np.array([-2, 0, 0, 2]) / 48)
    assert_allclose(hard_instance(dimension=3, horizon=2, gamma=0, rng=rng()).q_star[0, 0], 1 / 4)
