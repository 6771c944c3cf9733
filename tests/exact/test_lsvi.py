import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from o2o.errors import O2OError
from o2o.exact.environments import forest
from o2o.exact.function_classes import LinearClass, TabularClass
from o2o.exact.lsvi import LSVIUCB, O2OLSVI, UCBVI
from o2o.exact.online import play, with_data
from o2o.exact.references import separable_reference
from o2o.studies.measures import audited_rounds
from tests.exact.problems import episode, regrets, rng, small_linear, uniform

TRIALS = 6
MDP = small_linear()


def function_class(kind="linear"):
    if kind == "tabular":
        return TabularClass(trials=TRIALS, shape=MDP.shape, ridge=0)
    return LinearClass(trials=TRIALS, horizon=MDP.horizon, features=MDP.features, ridge=0.01)


def adapter(reference, *, beta, radius=1.0, kind="linear"):
    return O2OLSVI(function_class=function_class(kind), radius=radius, reference=reference, beta=beta)


def worked_plan(reference, beta):
    """One state and action, and four episodes that pay 0.5 and then 0.75, so that the bonus is 0.25."""
    table = TabularClass(trials=1, shape=(2, 1, 1), ridge=0)
    learner = O2OLSVI(function_class=table, radius=0.5, reference=np.reshape(reference, (2, 1, 1)), beta=beta)
    plan = with_data(learner, [episode([0, 0, 0], [0, 0], [0.5, 0.75])] * 4).plan
    return {name: values.ravel().tolist() for name, values in plan._asdict().items()}


def test_a_trusted_value_feeds_the_upper_chain_and_never_the_lower():
    assert worked_plan([0.0, 0.625], beta=0.75) == {
        "trusted": [False, True],  # [0.5, 1] just fits in 0.625 ± 0.375
        "lower": [0.5 + 0.5 - 0.25, 0.5],
        "upper": [0.5 + 0.625 + 0.25, 1.0],
        "q": [1.375, 0.625],
    }


@pytest.mark.parametrize("reference", [0.6, 0.9])
def test_an_interval_that_sticks_out_at_either_end_is_not_trusted(reference):
    plan = worked_plan([0.0, reference], beta=0.75)
    assert plan["trusted"] == [False, False] and plan["q"] == [1.75, 1.0]


def test_without_data_the_bounds_are_the_whole_range():
    plan = UCBVI(trials=1, shape=(3, 2, 2), radius=0.1).plan
    assert (plan.upper == 3).all() and (plan.lower == 0).all()


def audit(learner):
    rounds = list(audited_rounds(MDP, learner, 200, rng()))
    return {name: np.array([each[name] for each in rounds]) for name in rounds[0]}


@pytest.mark.parametrize("kind", ["linear", "tabular"])
def test_with_a_valid_radius_the_bounds_hold_and_no_wrong_entry_is_trusted(kind):
    reference = separable_reference(MDP, beta=1.5, rho=0.5, rng=rng())
    wrong = reference != MDP.q_star
    learner = adapter(reference, beta=1.5, kind=kind)
    for _ in play(MDP, learner, episodes=200, rng=rng()):
        q, lower, upper, trusted = learner.plan
        assert (lower <= MDP.q_star).all() and (MDP.q_star <= upper).all() and (MDP.q_star <= q).all()
        assert not (trusted & wrong).any()
    assert wrong.any() and trusted.any(axis=(1, 2, 3)).all()


def test_the_audit_reports_the_failures_of_too_small_a_radius_only():
    reference = separable_reference(MDP, beta=0.5, rho=0.5, rng=rng())
    narrow, valid = (audit(adapter(reference, beta=0.5, radius=radius)) for radius in (0.001, 1.0))
    for name in ("bounds_failed", "optimism_failed", "wrong_trusted_failed"):
        assert narrow[name].any() and not valid[name].any()


@pytest.mark.parametrize("kind", ["linear", "tabular"])
def test_beta_zero_is_lsvi_ucb(kind):
    plain = LSVIUCB(function_class=function_class(kind), radius=1.0)
    closed, opened = (adapter(MDP.q_star, beta=beta, kind=kind) for beta in (0, 2))
    expected = regrets(MDP, plain, 60)
    assert_array_equal(regrets(MDP, closed, 60), expected)
    assert_array_equal(closed.plan.q, plain.plan.q)
    assert not np.array_equal(regrets(MDP, opened, 60), expected)


def test_regret_stops_with_a_right_reference_and_not_with_a_wrong_one():
    right, wrong = (regrets(MDP, adapter(MDP.q_star + shift, beta=2), 200) for shift in (0, 2))
    assert_allclose(right[100:], 0, atol=1e-12)
    assert (wrong[100:].sum(axis=0) > 0.01).all()


def test_ucbvi_learns_the_forest_sooner_with_data_and_never_if_blind():
    mdp = forest(horizon=6)
    data = mdp.collect(uniform(mdp), episodes=200, trials=TRIALS, rng=rng())
    online, hybrid, blind = (UCBVI(trials=TRIALS, shape=mdp.shape, radius=0.5) for _ in range(3))
    blind.observe = lambda _: None
    online, hybrid, blind = (regrets(mdp, each, 150) for each in (online, with_data(hybrid, data), blind))
    assert online[-30:].mean() < 0.1 * blind[-30:].mean()
    assert hybrid.sum() < 0.5 * online.sum()


@pytest.mark.parametrize("reference", [np.zeros((3, 5)), np.full(MDP.shape, np.nan)])
def test_a_malformed_reference_is_refused(reference):
    with pytest.raises(O2OError, match="reference must be finite, of shape"):
        adapter(reference, beta=1)
