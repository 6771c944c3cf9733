"""Holding the fine-tuned actor near the pretrained one."""

import pytest
import torch

import o2o
from tests.support import (
    TINY_ONLINE,
    make_agent,
    make_batch,
    read_metrics,
    refusal,
    same,
    set_constant,
    snapshot,
)


def fine_tuning(*overrides):
    agent = make_agent(*overrides, seed=1)
    agent.take_over(make_agent(*overrides, phase="offline").state_dict())
    return agent


def test_dataset_rows_clone_the_data_and_online_rows_the_pretrained_actor():
    agent = fine_tuning("algo=calql", "algo.actor.cloning_weight=10", "algo.anchor_weight=100")
    agent.anchor.weights[-1].zero_()
    batch = make_batch(2)._replace(action=torch.ones(2, 2), from_dataset=torch.tensor([1.0, 0]))
    loss, metrics = agent.with_cloning(torch.tensor(3.0), torch.tensor([[0.0, 1], [0.2, 0.4]]), batch)
    assert metrics["actor/cloning_error"].item() == pytest.approx(0.5 / 2)
    assert metrics["actor/anchor_error"].item() == pytest.approx(0.1 / 2)
    assert loss.item() == pytest.approx(3 + 2.5 + 5)


@pytest.mark.parametrize("algo", ["o2o", "iql"])
def test_the_anchor_stays_as_pretrained_and_holds_the_actor(algo):
    drifts = []
    for weight in (0, 10_000):
        agent = fine_tuning(f"algo={algo}", f"algo.anchor_weight={weight}", "algo.trusted_anchor_weight=0")
        start, probe = snapshot(agent.actor), make_batch(seed=99).observation
        before = agent.policy()(probe)
        for seed in range(60):
            batch = make_batch(seed=seed, terminal=1, from_dataset=0)
            agent.update([batch._replace(reward=500 * batch.action.sum(-1))])
        drifts.append((agent.policy()(probe) - before).abs().mean().item())
    assert same(snapshot(agent.anchor), start)
    assert drifts[1] < drifts[0] / 5


@pytest.mark.parametrize(("checked", "weight"), [(-140.0, 23), (-160.0, 3), (-40.0, 3)])
def test_the_trusted_anchor_adds_its_weight_inside_the_band(checked, weight):
    agent = fine_tuning("algo.beta=100", "algo.trusted_anchor_weight=20", "algo.anchor_weight=3")
    agent.anchor.weights[-1].zero_()
    set_constant(agent.reference, [-100.0] * 5)
    set_constant(agent.critic, [[-100.0, checked]] * 5)
    loss, _ = agent.with_cloning(torch.zeros(()), torch.full((2, 2), 0.5), make_batch(2, from_dataset=0))
    assert loss.item() == pytest.approx(weight * 0.25)


def test_the_actor_keeps_its_way_where_the_reference_holds_and_learns_where_it_does_not():
    """Every step ends its episode, and larger actions pay more: around the reference on one side only."""

    def actions_on_each_side(beta):
        agent = fine_tuning(f"algo.beta={beta}", "algo.trusted_anchor_weight=500")
        for seed in range(300):
            batch = make_batch(seed=seed, terminal=1, from_dataset=0)
            side = batch.observation[:, :1].sign()
            reward = -247.5 + 150 * (side[:, 0] > 0) + 10 * batch.action.sum(-1)
            agent.update([batch._replace(observation=side.expand(-1, 3), reward=reward)])
        return agent.policy()(torch.tensor([[-1.0] * 3, [1.0] * 3])).mean(-1).tolist()

    as_before, changed = actions_on_each_side(100)
    assert abs(as_before) < 0.1 and changed > 0.7
    assert min(actions_on_each_side(0)) > 0.7
    assert max(actions_on_each_side("inf")) < 0.1


def test_without_pretraining_a_default_anchor_gives_way_and_one_asked_for_is_refused(capsys):
    ant = ("task=antmaze-umaze", "task.dataset=generated", "preset=cpu", "algo.gait.steps=2")
    o2o.train(*TINY_ONLINE, *ant, "algo=disc_golf", "eval.episodes=1", "run_dir=run")
    assert "so algo.anchor_weight=0" in capsys.readouterr().out
    assert not any("actor/anchor_error" in line for line in read_metrics("run"))
    assert "must be 0 with offline.steps=0" in refusal("train", "algo=sac", "algo.anchor_weight=1")
