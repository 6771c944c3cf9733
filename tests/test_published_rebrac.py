"""What `preset=paper` adds to ReBRAC's losses: its turns, its schedule and its networks."""

import pytest
import torch

import o2o
from o2o.training.learner import Learner
from tests.support import (
    TINY,
    drawing,
    final_state,
    make_agent,
    make_batch,
    make_replay,
    read_metrics,
    same,
    snapshot,
)

PAPER = ("algo=rebrac", "preset=paper")


def test_the_actor_and_both_targets_move_at_every_second_update():
    agent = make_agent(*PAPER)
    learner, moved = Learner(agent=agent, replay=make_replay(64), drawing=drawing(), seed=0), []
    for _ in range(5):
        before = snapshot(agent)
        learner.step()
        parts = ("critic", "actor", "target_critic", "target_actor")
        moved.append([p for p in parts if not before[f"{p}.bias0"].equal(agent.state_dict()[f"{p}.bias0"])])
    # The target actor follows the actor from before its step, so at first it has nowhere to go.
    assert moved == [list(parts[:3]), ["critic"], list(parts), ["critic"], list(parts)]
    target = torch.lerp(before["target_critic.weight1"], agent.critic.weights[1], 0.005)
    torch.testing.assert_close(agent.target_critic.weights[1], target)


def test_the_actors_penalty_falls_to_half_online_and_only_there():
    agent, found = make_agent(*PAPER, "algo.actor_penalty=8", "algo.online.penalty_halving_updates=4"), []
    for _ in range(6):
        found.append(float(agent.current_actor_penalty()))
        agent.update_critic_alone([make_batch()])
    assert found == [8, 7, 6, 5, 4, 4]
    assert make_agent(*PAPER).penalty_halving_updates == 500_000
    assert make_agent(*PAPER, phase="offline").penalty_halving_updates == 0


def test_the_networks_are_the_authors():
    agent, batch = make_agent(*PAPER), make_batch()
    for network, bound in ((agent.critic, 3e-3), (agent.actor, 1e-3)):
        assert 0.24 < network.weights[1].abs().max() <= 0.25 and (network.biases[1] == 0.1).all()
        assert bound / 2 < network.weights[-1].abs().max() <= bound
    assert same(snapshot(agent.target_critic), snapshot(agent.critic))
    assert same(snapshot(agent.target_actor), snapshot(agent.actor))
    x = torch.cat([batch.observation, batch.action], -1)
    for weight, bias in zip(agent.critic.weights[:-1], agent.critic.biases, strict=False):
        x = torch.nn.functional.layer_norm((x @ weight + bias).relu(), (16,))
    expected = (x @ agent.critic.weights[-1] + agent.critic.biases[-1]).squeeze(-1)
    torch.testing.assert_close(agent.critic.values(batch.observation, batch.action), expected)


@pytest.mark.parametrize("stop", [10, 11])
def test_it_resumes_exactly_on_either_turn(stop):
    settings = (*TINY, *PAPER, "offline.steps=5")
    o2o.train(*settings, "online.steps=16", "run_dir=whole")
    o2o.train(*settings, f"online.steps={stop}", "run_dir=parts")
    o2o.resume("parts", "online.steps=16")
    assert same(final_state("parts"), final_state("whole"))
    assert read_metrics("parts") == read_metrics("whole")
