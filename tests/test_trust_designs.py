"""The rejected designs do what docs/results.md says that they do."""

import pytest
import torch

from o2o import losses
from scripts.trust_study import DESIGNS, PRETRAININGS
from tests.support import make_agent, make_batch, set_constant


def design(name, *overrides):
    return make_agent(*DESIGNS[name].overrides, *overrides)


def test_a_mask_hides_the_same_half_of_the_rows_from_a_member_in_both_phases():
    offline = make_agent(*PRETRAININGS["masks"], phase="offline", seed=1)
    online, batch, weights = design("masks"), make_batch(400), []
    online.take_over(offline.state_dict())
    for agent in (offline, online):
        batch.observation.requires_grad_()
        q, _, _ = agent.values_and_penalty(batch, agent.sample_actions(batch.next_observation))
        gradients = [torch.autograd.grad(own.sum(), batch.observation, retain_graph=True)[0] for own in q[0]]
        weights.append(torch.stack(gradients).any(-1))
    assert torch.equal(*weights)
    assert weights[0].float().mean(1).tolist() == pytest.approx([0.5] * 5, abs=0.1)
    assert (weights[0][0] == weights[0][1]).float().mean() == pytest.approx(0.5, abs=0.1)


def test_priors_make_untrained_members_disagree():
    batch = make_batch(400)
    plain, with_priors = (
        losses.mean_and_std(agent.target_critic.values(batch.observation, batch.action))[1].mean()
        for agent in (make_agent(), design("priors"))
    )
    assert plain < 2 and 18 < with_priors < 32


@pytest.mark.parametrize(
    ("gated", "checked", "value"), [(-90, -110, -100), (-70, -100, -70), (-90, -130, -90)]
)
def test_two_chains_trust_only_where_both_ends_are_inside_the_band(gated, checked, value):
    q = torch.tensor([gated, checked]).float().reshape(2, 1, 1, 1).expand(2, 5, 1, 1)
    chosen, _ = design("two-chains").gated_value(q, lambda: torch.full_like(q, -100))
    assert chosen.item() == pytest.approx(value)


@pytest.mark.parametrize(("checked", "loss"), [(-110.0, 30), (-130.0, 0)])
def test_cloning_stops_where_the_reference_is_not_trusted(checked, loss):
    agent, batch = design("trusted-cloning"), make_batch()
    set_constant(agent.reference, [-100.0] * 5)
    set_constant(agent.critic, [checked] * 5)
    assert agent.with_cloning(torch.zeros(()), batch.action + 1, batch)[0].item() == pytest.approx(loss)
