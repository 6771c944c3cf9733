import math

import numpy as np
import pytest
import torch

from o2o import losses
from o2o.tasks.returns import returns_to_go, value_range

tensor = torch.tensor


def test_std_is_the_sample_standard_deviation():
    mean, std = losses.mean_and_std(tensor([[1.0], [3.0], [5.0]]))
    assert (mean.item(), std.item()) == (3, 2)


def test_std_has_a_finite_gradient_where_members_agree():
    q = torch.ones(3, 1, requires_grad=True)
    losses.mean_and_std(q)[1].sum().backward()
    assert q.grad.isfinite().all()


def test_optimism_is_mean_plus_std_within_the_range_of_returns():
    q = tensor([[-12.0, 2.0, -900.0], [-10.0, 4.0, -800.0], [-8.0, 6.0, -700.0]])
    assert losses.optimistic_value(q, tensor([-500.0, 5.0])).tolist() == [-8, 5, -500]


@pytest.mark.parametrize(
    ("reference", "trusted"), [(-100, True), (-123, True), (-77, True), (-123.5, False), (-76.5, False)]
)
def test_trust_needs_the_whole_interval_inside_the_band(reference, trusted):
    q = tensor([[-102.0], [-100.0], [-98.0]])  # μ = −100, σ = 2
    assert losses.is_trusted(q, tensor([float(reference)]), beta=50).item() is trusted


def test_zero_beta_trusts_not_even_perfect_agreement():
    assert not losses.is_trusted(torch.ones(3, 1), torch.ones(1), beta=0).item()


def test_gap_of_a_constant_q_under_uniform_candidates():
    q, log_density = torch.full((10, 4), -30.0), torch.full((10, 4), -8 * math.log(2))
    logits = losses.candidate_logits(q, tensor(-math.inf), log_density, 1.0)
    gap = losses.conservative_gap(losses.soft_maximum(logits, 1.0), q[0], -200)
    assert gap.item() == pytest.approx(7.848, abs=1e-3)


def test_the_floor_comes_before_the_density_and_the_temperature_after():
    logits = losses.candidate_logits(tensor([[-10.0], [4.0]]), tensor([0.0]), tensor([[2.0], [-2.0]]), 2.0)
    assert logits.flatten().tolist() == [-1, 3]
    assert losses.soft_maximum(logits, 2.0).item() == pytest.approx(2 * math.log(math.exp(-1) + math.exp(3)))


def test_the_gap_is_clipped_row_by_row():
    assert losses.conservative_gap(tensor([-900.0, 10.0]), torch.zeros(2), -200).item() == -95


def test_candidates_are_drawn_by_their_unfloored_softmax_weights():
    logits = tensor([0.1, 0.2, 0.3, 0.4]).log()[:, None].expand(4, 1000)
    unfloored = tensor([False, True, False, True])[:, None]
    index, weight = losses.draw_candidate(logits, unfloored, torch.arange(1000) / 1000)
    assert weight[0].item() == pytest.approx(0.6)
    assert index.bincount(minlength=4).tolist() == [0, 334, 0, 666]


def test_a_row_with_every_candidate_floored_has_no_gradient():
    index, weight = losses.draw_candidate(
        torch.zeros(3, 1), torch.zeros(3, 1, dtype=torch.bool), tensor([0.5])
    )
    assert weight.item() == 0
    assert 0 <= index.item() < 3


def test_returns_of_a_successful_episode():
    assert returns_to_go(np.array([-5, -5, 5]), True, 0.9).tolist() == pytest.approx([-5.45, -0.5, 5])


@pytest.mark.parametrize(("reward", "expected"), [(-1, -100), (-5, -500)])
def test_a_failed_episode_fails_for_ever(reward, expected):
    assert returns_to_go(np.full(3, reward), False, 0.99).tolist() == pytest.approx([expected] * 3)


def test_a_dense_episode_cut_by_the_limit_goes_on_at_its_recent_pace():
    # With γ = 0.5 the last two rewards count: 3 a step for ever is worth 6.
    assert returns_to_go(np.array([0, 2, 4]), False, 0.5).tolist() == [2.75, 5.5, 7]


def test_value_range_of_a_maze():
    assert value_range(np.array([-5.0, 5.0]), np.array([False, True]), 0.99) == pytest.approx((-500, 5))
