"""The estimates, against hand-worked numbers and against how often their intervals hold the truth."""

import numpy as np
import pytest
from scipy.stats import trim_mean

from o2o.report.intervals import interquartile_mean, mean, mean_difference

T_WITH_3_SEEDS, T_WITH_5_SEEDS = 4.302653, 2.776445  # from a table of Student's t


def by_seed(*tasks):
    return [dict(enumerate(values)) for values in tasks]


def test_the_interval_of_a_mean_is_students():
    three, five = mean([70, 80, 90]), mean([0, 0, 0, 0, 100])
    assert (three.value, three.half_width) == pytest.approx((80, T_WITH_3_SEEDS * 10 / 3**0.5))
    assert (five.value, five.half_width) == pytest.approx((20, T_WITH_5_SEEDS * 20))


def test_pairing_cancels_what_seeds_share():
    paired = mean_difference([11, 52, 93], [10, 50, 90])
    assert (paired.value, paired.half_width) == pytest.approx((2, T_WITH_3_SEEDS / 3**0.5))


def test_one_seed_and_tied_seeds_claim_no_interval():
    assert mean([5]).half_width is None and not mean([5]).is_tied
    assert mean([100, 100, 100]).is_tied and mean([0.3, 0.1 + 0.2, 0.3]).is_tied
    assert interquartile_mean(by_seed([100] * 3, [100] * 3)).is_tied
    assert interquartile_mean(by_seed([1, 2, 3], [5])).half_width is None


def test_the_interquartile_mean_is_that_of_the_middle_half():
    tasks = [[0, 10, 20, 1000], [30, 40, 50, -500]]
    assert interquartile_mean(by_seed(*tasks)).value == pytest.approx(25) == trim_mean(np.ravel(tasks), 0.25)
    # Of six runs, the second and the fifth are half inside: (5 + 20 + 60 + 45) / 3.
    assert interquartile_mean(by_seed([0, 10, 20], [60, 90, 100])).value == pytest.approx(130 / 3)


def test_a_task_with_more_seeds_weighs_no_more():
    assert interquartile_mean(by_seed([0] * 2, [100] * 10)).value == pytest.approx(50)


def test_tasks_that_repeat_each_other_do_not_narrow_the_interval():
    # Without one seed the estimates are 85, 80 and 75: a variance of 2/3 × 50, as for a single task.
    estimate = interquartile_mean(by_seed(*[[70, 80, 90]] * 4))
    assert estimate.half_width == pytest.approx(T_WITH_3_SEEDS * (100 / 3) ** 0.5)


def test_a_tied_middle_half_does_not_hide_a_seed_that_failed():
    estimate = interquartile_mean(by_seed([100, 100, 100], [100, 100, 100], [100, 100, 10]))
    assert (estimate.value, estimate.half_width) == pytest.approx((100, T_WITH_3_SEEDS * 10))


def test_the_mean_of_three_seeds_is_covered_95_times_in_100():
    estimates = [mean(seeds) for seeds in np.random.default_rng(0).normal(size=(4000, 3)).tolist()]
    assert np.mean([abs(e.value) <= e.half_width for e in estimates]) == pytest.approx(0.95, abs=0.012)


@pytest.mark.parametrize(("centres", "shared"), [([0, 0, 0], 0), ([-5, 5], 0), ([-1, 0, 1], 0.9)])
def test_the_interquartile_mean_of_three_seeds_is_covered(centres, shared):
    """By symmetry the truth is 0. `shared` is the part of a seed's variance that tasks have in common."""
    rng, covered = np.random.default_rng(0), []
    for _ in range(600):
        noise = shared**0.5 * rng.normal(size=3) + (1 - shared) ** 0.5 * rng.normal(size=(len(centres), 3))
        estimate = interquartile_mean(by_seed(*(np.c_[centres] + noise)))
        covered.append(abs(estimate.value) <= estimate.half_width)
    assert 0.935 < np.mean(covered) < 0.99
