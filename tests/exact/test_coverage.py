import numpy as np
import pytest

from o2o.exact.coverage import concentrability, linear_concentrability, offline_partition, visits
from tests.exact.problems import episode

DATA = np.array([[0.65, 0.25], [0.1, 0.0]])


def test_the_offline_partition_holds_the_pairs_with_an_even_share():
    assert offline_partition(DATA).tolist() == [[True, True], [False, False]]


def test_full_and_partial_concentrability():
    offline = offline_partition(DATA)
    covered, uncovered = np.array([[0, 0.5], [0.5, 0]]), np.array([[0, 0.5], [0, 0.5]])
    assert [concentrability(covered, DATA, part) for part in (True, offline, ~offline)] == [5, 2, 5]
    assert [concentrability(uncovered, DATA, part) for part in (True, offline)] == [np.inf, 2]


def test_visits_count_the_steps_in_a_partition():
    played = episode([0, 1, 0, 1], [1, 0, 0], [0, 0, 0])
    offline = offline_partition(DATA)
    assert (visits(played, offline).item(), visits(played, ~offline).item()) == (2, 1)


def test_linear_concentrability_is_one_over_the_smallest_eigenvalue():
    covariance = np.array([[4.0, 0, 0], [0, 2, 1.5], [0, 1.5, 2]])
    measured = [linear_concentrability(covariance, part) for part in (slice(None), slice(1), slice(2, None))]
    assert measured == pytest.approx([2, 0.25, 0.5])
