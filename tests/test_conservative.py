"""CQL and Cal-QL."""

import math

import pytest
import torch

from tests.support import make_agent, make_batch, same, set_constant, snapshot

AS_CQL = ("algo.offline._target_=o2o.agents.cql.CQL", "~algo.offline.calibrate_online")


def trained(agent, **batch):
    for seed in range(5):
        agent.update([make_batch(seed=seed, **batch)])
    return snapshot(agent)


@pytest.mark.parametrize("backward", ["sampled", "full"])
def test_calql_with_no_floor_is_cql(backward):
    settings = ("algo=calql", f"algo.penalty.backward={backward}", "algo.penalty.target_gap=0.8")
    cql = trained(make_agent(*settings, *AS_CQL, phase="offline"))
    assert same(trained(make_agent(*settings, phase="offline"), return_to_go=-math.inf), cql)
    assert not same(trained(make_agent(*settings, phase="offline")), cql)


def test_the_floor_covers_the_policy_groups_only():
    agent, batch = make_agent("algo=calql", "algo.sampled_actions=10"), make_batch()
    at_next = agent.sample_actions(batch.next_observation)
    candidates = agent.candidates(batch, at_next)
    assert (candidates.floor[:10] == -math.inf).all()
    assert (candidates.floor[10:] == batch.return_to_go).all()
    assert (candidates.log_density[:10] == -2 * math.log(2)).all()
    assert torch.equal(candidates.actions[20:], at_next.actions)


def test_online_rows_lose_their_floor_without_online_calibration():
    agent = make_agent("algo=calql", "algo.calibrate_online=false")
    assert (agent.policy_floor(make_batch(from_dataset=0)) == -math.inf).all()
    assert (agent.policy_floor(make_batch(return_to_go=-7)) == -7).all()


@pytest.mark.parametrize("algo", ["calql", "o2o"])
def test_the_sampled_backward_agrees_with_the_full_one_in_expectation(algo):
    agent, batch = make_agent(f"algo={algo}", "algo.critic.members=2"), make_batch(8)
    with torch.no_grad():
        agent.critic.weights[-1].normal_(std=0.02, generator=agent.generator)
    # A floor in the midst of the values, so that it holds for some candidates and not for others.
    batch = batch._replace(return_to_go=agent.critic.values(batch.observation, batch.action).detach().mean(0))
    candidates = agent.candidates(batch, agent.sample_actions(batch.next_observation))

    def value_and_gradient(backward, floor=candidates.floor):
        soft_max = backward(batch, candidates._replace(floor=floor))[1]
        gradients = torch.autograd.grad(soft_max.sum(), list(agent.critic.parameters()))
        return soft_max.detach(), torch.cat([gradient.flatten() for gradient in gradients])

    def error(gradient):
        return ((gradient - exact).norm() / exact.norm()).item()

    value, exact = value_and_gradient(agent.full_backward)
    values, gradients = zip(*(value_and_gradient(agent.sampled_backward) for _ in range(1000)), strict=True)
    torch.testing.assert_close(values[0], value)
    assert error(torch.stack(gradients).mean(0)) < 0.01
    assert error(gradients[0]) > 0.03
    assert error(value_and_gradient(agent.full_backward, torch.tensor(-math.inf))[1]) > 0.1


def test_the_backup_takes_the_minimum_member_and_stops_at_a_terminal():
    agent = make_agent("algo=calql", "algo.critic.members=3")
    set_constant(agent.target_critic, [-100.0, -120.0, -90.0])
    assert agent.critic_loss(make_batch())[1]["critic/target"].item() == pytest.approx(-5 - 0.99 * 120)
    assert agent.critic_loss(make_batch(terminal=1))[1]["critic/target"].item() == -5


def test_the_backup_takes_the_best_of_the_sampled_actions():
    agent, batch = make_agent("algo=calql", "algo.gamma=0.5"), make_batch(gamma=0.5)
    agent.next_values = lambda batch, actions: (torch.tensor([1.0, 8.0, 2.0, 4.0])[None, :, None], {})
    assert agent.critic_loss(batch)[1]["critic/target"].item() == -1


def test_the_critic_loss_adds_the_dual_weighted_gap_to_each_members_error():
    agent = make_agent("algo=calql", "algo.critic.members=2", "algo.penalty.target_gap=0.8")
    set_constant(agent.critic, [-2.0, -1.0])
    loss, metrics = agent.critic_loss(make_batch(terminal=1, return_to_go=-math.inf))
    assert loss.item() == pytest.approx(3**2 + 4**2 + 2 * math.e * 5 * (metrics["penalty/gap"].item() - 0.8))


@pytest.mark.parametrize(("target_gap", "direction"), [(-1000, 1), (1000, -1)])
def test_the_dual_rises_while_the_gap_exceeds_its_target(target_gap, direction):
    agent = make_agent("algo=calql", f"algo.penalty.target_gap={target_gap}")
    agent.update([make_batch()])
    assert agent.log_dual.item() == pytest.approx(1 + direction * 3e-4)


@pytest.mark.parametrize(("target", "direction"), [(5, 1), (-5, -1)])
def test_the_entropy_weight_rises_while_entropy_is_below_its_target(target, direction):
    agent = make_agent("algo=calql", f"algo.entropy.target_per_dimension={target}")
    agent.update([make_batch()])
    assert agent.log_alpha.item() * direction > 0


def test_the_target_moves_by_the_polyak_share():
    agent = make_agent("algo=calql", "algo.critic.polyak=0.25")
    before = agent.target_critic.weights[0].clone()
    agent.update([make_batch()])
    torch.testing.assert_close(agent.target_critic.weights[0], 0.75 * before + 0.25 * agent.critic.weights[0])


def test_cloning_follows_the_dataset_rows_only():
    agent = make_agent("algo=calql", "algo.actor.cloning_weight=10")
    assert agent.actor_loss(make_batch(from_dataset=0))[1]["actor/cloning_error"] == 0
    assert agent.actor_loss(make_batch())[1]["actor/cloning_error"].item() == pytest.approx(1 / 3, abs=0.08)
