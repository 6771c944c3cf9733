"""The estimates, against hand-worked numbers and against how often their intervals hold the truth."""

import numpy as np
import pytest
from scipy.stats import mannwhitneyu, trim_mean

from o2o.report.intervals import (
    interquartile_mean,
    mean,
    mean_difference,
    probability_of_improvement,
    share_above,
)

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


def test_an_interval_is_cut_at_its_limits_and_printed_by_its_ends():
    cut = mean([70, 80, 90], (0, 100))
    assert (cut.low, cut.high) == pytest.approx((80 - 24.84138, 100)) and cut.text(1) == "80.0 [55.2, 100.0]"
    assert mean([40, 50, 60], (0, 100)).text(1) == "50.0 ± 24.8"
    assert mean([99.99, 99.98], (0, 100), "sem").text(1) == "100.0 [100.0, 100.0]"  # not 100.0 ± 0.1


def test_the_probability_of_improvement_is_mann_whitneys_on_each_task():
    ours, theirs = [[1, 5, 9], [7, 7]], [[0, 5, 6], [7, 8, 2]]
    chance = probability_of_improvement(by_seed(*ours), by_seed(*theirs)).value
    first, second = (mannwhitneyu(*pair).statistic for pair in zip(ours, theirs, strict=True))
    assert chance == pytest.approx((5.5 / 9 + 3 / 6) / 2) == (first / 9 + second / 6) / 2
    # Without one seed, 4, 3 and 3 of four pairs are won: a variance of 2/3 × 1/24.
    estimate = probability_of_improvement(by_seed([1, 4, 5]), by_seed([2, 0, 0.5]), "sem")
    assert (estimate.value, estimate.half_width) == pytest.approx((8 / 9, 1 / 6))


def test_a_profile_weighs_tasks_alike_and_counts_scores_strictly_above():
    tasks = by_seed([0, 50], [50, 60, 70, 80])
    assert [share_above(tasks, score).value for score in (-1, 0, 50, 75, 80)] == [1, 0.75, 0.375, 0.125, 0]


def test_the_probability_of_improvement_is_covered_at_three_seeds():
    """The methods are alike, so the truth is a half."""
    draws = np.random.default_rng(0).normal(size=(400, 2, 3, 3))
    estimates = [probability_of_improvement(by_seed(*ours), by_seed(*theirs)) for ours, theirs in draws]
    assert np.mean([e.low <= 0.5 <= e.high for e in estimates]) > 0.93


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


def test_a_standard_deviation_is_printed_whole_and_its_band_is_cut():
    estimate = mean([0, 50], (0, 100), "std")
    assert (estimate.text(1), estimate.low) == ("25.0 ± 35.4", 0)
