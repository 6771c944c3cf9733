"""Holding the fine-tuned actor near the pretrained one."""

import pytest
import torch

import o2o
from tests.support import TINY_ONLINE, make_agent, make_batch, read_metrics, refusal, same, snapshot


def fine_tuning(*overrides):
    agent = make_agent(*overrides, seed=1)
    agent.take_over(make_agent(*overrides, phase="offline").state_dict())
    return agent


def test_dataset_rows_clone_the_data_and_online_rows_the_pretrained_actor():
    agent = fine_tuning("algo.actor.cloning_weight=10", "algo.anchor_weight=100")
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
        agent = fine_tuning(f"algo={algo}", f"algo.anchor_weight={weight}", "algo.actor.learning_rate=0.003")
        start, probe = snapshot(agent.actor), make_batch(seed=99).observation
        before = agent.policy()(probe)
        for seed in range(60):
            batch = make_batch(seed=seed, terminal=1, from_dataset=0)
            agent.update([batch._replace(reward=500 * batch.action.sum(-1))])
        drifts.append((agent.policy()(probe) - before).abs().mean().item())
    assert same(snapshot(agent.anchor), start)
    assert drifts[1] < drifts[0] / 5


def test_without_pretraining_a_default_anchor_gives_way_and_one_asked_for_is_refused(capsys):
    ant = ("task=antmaze-umaze", "task.dataset=generated", "preset=cpu", "algo.gait.steps=2")
    o2o.train(*TINY_ONLINE, *ant, "algo=disc_golf", "eval.episodes=1", "run_dir=run")
    assert "so algo.anchor_weight=0" in capsys.readouterr().out
    assert not any("actor/anchor_error" in line for line in read_metrics("run"))
    assert "must be 0 with offline.steps=0" in refusal("train", "algo=sac", "algo.anchor_weight=1")
