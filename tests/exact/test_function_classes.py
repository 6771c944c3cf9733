import numpy as np
import pytest
from numpy.testing import assert_allclose

from o2o.exact.function_classes import LinearClass, TabularClass
from tests.exact.problems import episode, rng, small_linear, uniform

TRIALS = 2


def solve_directly(features, data, trial, stages, next_values, ridge):
    """The ridge fit and the widths, [S, A] each."""
    steps = [(each, stage) for each in data for stage in stages]
    rows = np.array([features[e.states[trial, h], e.actions[trial, h]] for e, h in steps])
    targets = np.array([e.rewards[trial, h] + next_values[e.states[trial, h + 1]] for e, h in steps])
    covariance = ridge * np.eye(rows.shape[1]) + rows.T @ rows
    squared_widths = np.einsum("sad,de,sae->sa", features, np.linalg.inv(covariance), features)
    return features @ np.linalg.solve(covariance, rows.T @ targets), np.sqrt(squared_widths)


@pytest.mark.parametrize("ridge", [1e-4, 1.0])
@pytest.mark.parametrize("kind", ["linear", "tabular", "pooled"])
def test_incremental_regression_agrees_with_a_direct_solve(kind, ridge):
    mdp = small_linear()
    if kind == "linear":
        features = mdp.features
        fitted = LinearClass(trials=TRIALS, horizon=3, features=features, ridge=ridge)
    else:
        features = np.eye(20).reshape(5, 4, 20)
        fitted = TabularClass(trials=TRIALS, shape=mdp.shape, ridge=ridge, pool_stages=kind == "pooled")
    data = mdp.collect(uniform(mdp), episodes=60, trials=TRIALS, rng=rng())
    for each in data:
        fitted.add(each)
    next_values = rng().random((TRIALS, 5))
    for trial, stage in np.ndindex(TRIALS, 3):
        stages = range(3) if kind == "pooled" else [stage]
        fit, widths = solve_directly(features, data, trial, stages, next_values[trial], ridge)
        assert_allclose(fitted.regress(stage, next_values)[trial], fit, atol=1e-8)
        assert_allclose(fitted.widths()[trial, stage], widths, atol=1e-8)


def test_without_a_ridge_a_table_holds_means_and_unseen_pairs_are_infinitely_uncertain():
    table = TabularClass(trials=1, shape=(1, 2, 2), ridge=0)
    table.add(episode([0, 0], [1], [0.2]))
    table.add(episode([0, 1], [1], [0.4]))
    assert_allclose(table.regress(0, np.array([[1.0, 3.0]]))[0], [[0, 2.3], [0, 0]])
    assert_allclose(table.widths()[0, 0], [[np.inf, 0.5**0.5], [np.inf, np.inf]])
