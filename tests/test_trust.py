import numpy as np
import pytest
import torch

import o2o
from tests.datasets import write_flat
from tests.support import (
    MADE_UP,
    SHORT,
    TINY,
    make_agent,
    make_batch,
    read_metrics,
    refusal,
    same,
    set_constant,
    snapshot,
)

GATES = ["target", "actor", "both"]
AROUND_MINUS_100 = [-102.0, -100.0, -98.0]
STRIDED_FULL_PENALTY = ("algo.online.penalty.weight=5", "algo.penalty.stride=4", "algo.penalty.backward=full")


def fine_tuner(*overrides):
    pretrained = make_agent(phase="offline", seed=1)
    for seed in range(5):
        pretrained.update([make_batch(seed=seed)])
    agent = make_agent(*overrides)
    agent.take_over(pretrained.state_dict())
    return agent, pretrained


@pytest.mark.parametrize("check", ["independent", "online", "self"])
@pytest.mark.parametrize("gate", GATES)
@pytest.mark.parametrize(("beta", "fraction"), [("0", 0), ("1e9", 1), ("inf", 1)])
def test_zero_beta_trusts_nothing_and_a_huge_one_everything(check, gate, beta, fraction):
    agent, _ = fine_tuner(f"algo.beta={beta}", f"algo.gate={gate}", f"algo.check={check}")
    for seed in range(3):
        assert agent.update([make_batch(seed=seed)])["trust/fraction"] == fraction


@pytest.mark.parametrize("gate", GATES)
def test_the_reference_is_the_pretrained_critic_and_never_changes(gate):
    agent, pretrained = fine_tuner(f"algo.gate={gate}")
    frozen, batch = snapshot(agent.reference), make_batch()
    for seed in range(10):
        agent.update([make_batch(seed=seed)])
    assert same(snapshot(agent.reference), frozen)
    assert not same(snapshot(agent.critic), frozen)
    torch.testing.assert_close(
        agent.reference.values(batch.observation, batch.action),
        pretrained.critic.values(batch.observation, batch.action),
    )


@pytest.mark.parametrize(
    ("gate", "reference", "next_value", "actor_value"),
    [
        ("target", -110, -110, -102),
        ("target", -130, -98, -102),
        ("actor", -110, -102, -110),
        ("actor", -130, -102, -98),
        ("both", -110, -110, -110),
        ("both", -130, -98, -98),
    ],
)
def test_the_gate_picks_the_reference_or_optimism_where_it_acts(gate, reference, next_value, actor_value):
    agent, batch = make_agent(f"algo.gate={gate}", "algo.critic.members=3", "algo.beta=50"), make_batch()
    set_constant(agent.critic, AROUND_MINUS_100)
    set_constant(agent.target_critic, AROUND_MINUS_100)
    set_constant(agent.reference, [reference - 30.0, reference + 10.0, reference + 20.0])
    assert agent.critic_loss(batch)[1]["critic/target"].item() == pytest.approx(-5 + 0.99 * next_value)
    assert agent.actor_value(batch.observation, batch.action)[0][0].item() == pytest.approx(actor_value)


@pytest.mark.parametrize(("optimism", "untrusted"), [("one_step", -39), ("compounding", -98)])
def test_the_checked_output_decides_and_never_sees_the_reference(optimism, untrusted):
    agent, batch = make_agent("algo.critic.members=3", f"algo.optimism={optimism}"), make_batch()
    set_constant(agent.reference, [-100.0] * 3)
    set_constant(agent.target_critic, [[-102.0, -41.0], [-100.0, -40.0], [-98.0, -39.0]])
    values, metrics = agent.next_values(batch, batch.action[None])
    assert values[:, 0, 0].tolist() == [untrusted, -41]
    assert (metrics["trust/fraction"], metrics["trust/std"]) == (0, 1)


@pytest.mark.parametrize(("optimism", "value"), [("one_step", -17.2), ("compounding", -1)])
def test_only_compounding_optimism_adds_sigma_at_every_backup(optimism, value):
    """A loop that pays −1 at γ = 0.9, with members held at −1, 0 and +1 of their target, so σ = 1.

    The checked output settles at (−1 − 0.9)/0.1 = −19, and one step of optimism gives −1 + 0.9·(−18).
    Compounded, the value is (−1 + 0.9)/0.1.
    """
    settings = ("algo.critic.members=3", "algo.gamma=0.9", "algo.beta=0", f"algo.optimism={optimism}")
    agent, batch, means = make_agent(*settings), make_batch(1), torch.zeros(2)
    for _ in range(150):
        set_constant(agent.target_critic, [(means + offset).tolist() for offset in (-1, 0, 1)])
        means = -1 + 0.9 * agent.next_values(batch, batch.action[None])[0].flatten()
    assert means.tolist() == pytest.approx([value, -19], abs=1e-3)


def test_the_gated_actor_gets_a_gradient_through_the_reference():
    agent, _ = fine_tuner("algo.gate=actor", "algo.beta=1e9")
    batch = make_batch()
    action = batch.action.requires_grad_()
    (gradient,) = torch.autograd.grad(agent.actor_value(batch.observation, action)[0].sum(), action)
    (expected,) = torch.autograd.grad(agent.reference.values(batch.observation, action).mean(0).sum(), action)
    assert gradient.any()
    torch.testing.assert_close(gradient, expected)


@pytest.mark.parametrize(("check", "lets_go"), [("independent", True), ("self", False)])
def test_only_the_independent_check_lets_go_of_a_wrong_reference(check, lets_go):
    """One state that loops, paying −1 at γ = 0.9: it is worth −10, and the reference says −30.

    The reference's one-step error of 2 is inside the band, so a check that learns from it confirms it.
    """
    settings = ("algo.gamma=0.9", "algo.beta=10", "algo.penalty.weight=0", "algo.critic.polyak=0.2")
    agent = make_agent(
        *settings, f"algo.check={check}", "algo.critic.learning_rate=0.02", value_range=(-50.0, 0.0)
    )
    for ensemble in (agent.critic, agent.target_critic, agent.reference):
        set_constant(ensemble, [-30.0] * 5)
    batch = make_batch(reward=-1, gamma=0.9)._replace(
        observation=torch.ones(32, 3), next_observation=torch.ones(32, 3)
    )
    for _ in range(400):
        metrics = agent.update([batch])
    assert metrics["trust/fraction"].item() == (0 if lets_go else 1)
    assert metrics["critic/q"].item() == pytest.approx(-10 if lets_go else -28, abs=2.5)


@pytest.mark.parametrize("penalty", [(), ("algo.online.penalty.weight=5",), STRIDED_FULL_PENALTY])
@pytest.mark.parametrize(
    ("setting", "from_dataset", "learns"),
    [
        ("algo.check=online", 1, False),
        ("algo.check=online", 0, True),
        ("algo.check=independent", 1, True),
        ("algo.beta=0", 1, True),
    ],
)
def test_the_online_check_learns_nothing_from_the_dataset(penalty, setting, from_dataset, learns):
    agent = make_agent(setting, *penalty)
    loss, _ = agent.critic_loss(make_batch(from_dataset=from_dataset))
    gated, checked = torch.autograd.grad(loss, agent.critic.weights[-1])[0].unbind(-1)
    assert gated.any() and checked.any() == learns


def test_disc_golf_bootstraps_from_clipped_optimism():
    agent = make_agent("algo=disc_golf", "algo.critic.members=3")
    set_constant(agent.target_critic, AROUND_MINUS_100)
    assert agent.critic_loss(make_batch())[1]["critic/target"].item() == pytest.approx(-5 - 0.99 * 98)
    set_constant(agent.target_critic, [0.0, 10.0, 20.0])
    assert agent.critic_loss(make_batch())[1]["critic/target"].item() == pytest.approx(
        -5 + 0.99 * 5, abs=1e-6
    )


def test_disc_golf_takes_its_optimism_from_the_output_that_holds_none():
    agent, batch = make_agent("algo=disc_golf", "algo.critic.members=3"), make_batch()
    set_constant(agent.target_critic, [[-102.0, -41.0], [-100.0, -40.0], [-98.0, -39.0]])
    assert agent.next_values(batch, batch.action[None])[0][:, 0, 0].tolist() == [-39, -41]


def test_a_reward_beyond_the_datasets_widens_the_range_of_values():
    agent = make_agent("algo=disc_golf")
    agent.update([make_batch(reward=5, terminal=1), make_batch(reward=-5)])
    assert agent.value_range.tolist() == pytest.approx([-500, 5])
    agent.update([make_batch(reward=2)])
    assert agent.value_range.tolist() == pytest.approx([-500, 200])


@pytest.mark.parametrize("scale", [1, 1000])
def test_a_custom_tasks_beta_is_a_tenth_of_the_span_of_its_returns(scale):
    """Episodes of four steps at −1 with γ = 0.5 have returns down to −1.875."""
    write_flat(rewards=np.full(8, -scale), terminals=np.arange(8) % 4 == 3)
    data = ("task=custom", "task.dataset=flat.hdf5", "task.env_id=Pendulum-v1", "task.max_episode_steps=6")
    raw = ("algo.beta=auto", "task.reward.span=null")
    summary = o2o.train(*data, *raw, *SHORT, MADE_UP, "algo.gamma=0.5", "offline.steps=1", "online.steps=0")
    assert summary["derived"] == {"beta": pytest.approx(0.1875 * scale)}


def test_an_untrained_reference_is_never_trusted(capsys):
    o2o.train(*TINY, "offline.steps=0", "online.steps=8", "run_dir=run")
    assert read_metrics("run")[-1]["trust/fraction"] == 0 and "so algo.beta=0" in capsys.readouterr().out
    assert o2o.read_report("run").rows[0].method == "o2o beta=0 offline.steps=0"
    assert "must be 0" in refusal("train", *TINY, "offline.steps=0", "algo.trusted_anchor_weight=5")
    for key in ("algo.beta", "algo.online.beta"):
        assert "algo.beta must be 0" in refusal("train", *TINY, "offline.steps=0", f"{key}=10")
